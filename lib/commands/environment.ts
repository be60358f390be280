/** What a command is for decides what it may see. */
export type Purpose = 'setup' | 'check' | 'agent';

const BASIC = /^(PATH|HOME|USER|LOGNAME|SHELL|LANG|LANGUAGE|LC_\w+|TZ|TERM)$/;
const TOOLCHAINS =
  /^(NVM_DIR|VOLTA_HOME|ASDF_(DATA_)?DIR|PYENV_(ROOT|VERSION)|VIRTUAL_ENV|CONDA_PREFIX|RUSTUP_(HOME|TOOLCHAIN)|GOROOT|GOTOOLCHAIN|JAVA_HOME|MAVEN_HOME|GRADLE_HOME|PLAYWRIGHT_BROWSERS_PATH)$/;
// In a sandbox these would point at read-only folders; there the private home takes their place.
const CACHES =
  /^(CARGO_HOME|GOPATH|GOMODCACHE|GOCACHE|GRADLE_USER_HOME|(UV|PIP|POETRY)_CACHE_DIR|YARN_(CACHE|GLOBAL)_FOLDER|COREPACK_HOME)$/;
const PACKAGE_MANAGERS =
  /^(npm_config_(registry|userconfig|cafile|strict_ssl|(https_|no)?proxy|@.+|\/\/.+|_auth.*)|NPM_TOKEN|NODE_AUTH_TOKEN|(YARN|COREPACK|PIP|UV|POETRY)_\w+|CARGO_(REGISTR|HTTP|NET)\w+|GO(PROXY|PRIVATE|NOSUMDB|NOPROXY|SUMDB|FLAGS)|(https?|all|no)_proxy|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|\w+_CA_BUNDLE|GIT_SSL_CAINFO)$/i;
// An agent needs its own login, whatever that is called, so it gets all but the keys to the stack and to SSH.
const NOT_FOR_AGENTS =
  /^((COUNTERSIGN|TEMPORAL|GIT|SSH|XDG|npm)_|PG[A-Z]+$|(OLD)?PWD$|INIT_CWD$|BASH_ENV$|NODE_CHANNEL_)/;

export function commandEnvironment(
  env: NodeJS.ProcessEnv,
  { purpose, sandboxed, names }: { purpose: Purpose; sandboxed: boolean; names: string[] },
): NodeJS.ProcessEnv {
  const passes = (name: string): boolean => {
    if (names.includes(name)) return true;
    if (CACHES.test(name)) return !sandboxed;
    if (purpose === 'agent') return !NOT_FOR_AGENTS.test(name);
    return BASIC.test(name) || TOOLCHAINS.test(name) || (purpose === 'setup' && PACKAGE_MANAGERS.test(name));
  };
  // `npm run` and `npx` add the caller's own tools, which must not stand in for the project's.
  const path = (env.PATH ?? '').split(':').filter((dir) => purpose === 'agent' || !dir.endsWith('/node_modules/.bin'));
  return {
    ...(purpose === 'check' ? { CI: 'true' } : {}),
    ...Object.fromEntries(Object.entries(env).filter(([name]) => passes(name))),
    PATH: path.join(':'),
  };
}
