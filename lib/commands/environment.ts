import { existsSync, realpathSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';

/** What a command is run for. This decides which variables and files it gets. */
export type Purpose = 'setup' | 'check' | 'agent';

export const BASIC = /^(PATH|HOME|USER|LOGNAME|SHELL|LANG|LANGUAGE|LC_\w+|TZ|TERM)$/;
const TOOLCHAIN_VARIABLES =
  /^(NVM_DIR|VOLTA_HOME|ASDF_(DATA_)?DIR|MISE_((DATA|CONFIG)_DIR|GLOBAL_CONFIG_FILE|ENV)|(ASDF|MISE)_\w+_VERSION|(PY|RB|NOD|GO|J)ENV_(ROOT|VERSION)|VIRTUAL_ENV|CONDA_PREFIX|RUSTUP_(HOME|TOOLCHAIN)|GOROOT|GOTOOLCHAIN|JAVA_HOME|MAVEN_HOME|GRADLE_HOME|PLAYWRIGHT_BROWSERS_PATH)$/;
// In a sandbox these would point at read-only folders; there the private home takes their place.
const CACHES =
  /^(CARGO_HOME|GOPATH|GOMODCACHE|GOCACHE|GRADLE_USER_HOME|(UV|PIP|POETRY)_CACHE_DIR|YARN_(CACHE|GLOBAL)_FOLDER|COREPACK_HOME)$/;
export const PACKAGE_MANAGERS =
  /^(npm_config_(registry|userconfig|cafile|strict_ssl|(https_|no)?proxy|@.+|\/\/.+|_auth.*)|NPM_TOKEN|NODE_AUTH_TOKEN|(YARN|COREPACK|PIP|UV|POETRY)_\w+|CARGO_(REGISTR|HTTP|NET)\w+|GO(PROXY|PRIVATE|NOSUMDB|NOPROXY|SUMDB|FLAGS)|(https?|all|no)_proxy|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|\w+_CA_BUNDLE|GIT_SSL_CAINFO)$/i;
// An agent needs its own login, whatever that is called, so it gets all but the keys to the stack and to SSH.
// Claude Code's own markers are dropped too: in a stack that its hook started, they would make it think that it is
// nested.
export const NOT_FOR_AGENTS =
  /^((COUNTERSIGN|TEMPORAL|GIT|SSH|XDG|npm)_|PG[A-Z]+$|(OLD)?PWD$|INIT_CWD$|BASH_ENV$|NODE_CHANNEL_|CLAUDE(CODE|_PROJECT_DIR)$)/;

export const choosesTools = (name: string): boolean => name === 'PATH' || TOOLCHAIN_VARIABLES.test(name);
/** `npm run` and `npx` add the caller's own tools, which must not stand in for the project's. */
const isCallersOwn = (dir: string): boolean => dir.endsWith('/node_modules/.bin');

/** The variables that choose which version of a tool runs. */
export function toolchainOf(env: NodeJS.ProcessEnv): Record<string, string> {
  // fnm puts a link on PATH that lasts only as long as its shell.
  const lasting = (dir: string): string =>
    dir.includes('/fnm_multishells/') && existsSync(dir) ? realpathSync(dir) : dir;
  const chosen = Object.entries(env).flatMap(([name, value]) =>
    value && choosesTools(name) ? [[name, value] as const] : [],
  );
  return {
    ...miseFolders(env),
    ...Object.fromEntries(chosen),
    PATH: (env.PATH ?? '').split(':').map(lasting).join(':'),
  };
}

/** Replaces the variables that choose tools by those of the user's shell. */
export function withToolchain(
  env: NodeJS.ProcessEnv,
  toolchain: Record<string, string> | undefined,
): NodeJS.ProcessEnv {
  if (!toolchain) return env;
  return { ...Object.fromEntries(Object.entries(env).filter(([name]) => !choosesTools(name))), ...toolchain };
}

/** Names mise's folders outright. It would find them by the XDG variables, which no command gets. */
export function miseFolders({
  XDG_CONFIG_HOME: config,
  XDG_DATA_HOME: data,
}: NodeJS.ProcessEnv): Record<string, string> {
  const folders = Object.entries({ MISE_CONFIG_DIR: config, MISE_DATA_DIR: data });
  const named = folders.map(([name, parent = '']) => [name, join(parent, 'mise')] as const);
  return Object.fromEntries(named.filter(([, folder]) => isAbsolute(folder) && existsSync(folder)));
}

/** A cache key. It is the same for two environments in which a project's commands run the same tools. */
export function toolchainKey(env: NodeJS.ProcessEnv): unknown {
  const { PATH = '', ...rest } = toolchainOf(env);
  const folders = PATH.split(':').filter((dir) => !isCallersOwn(dir));
  return [[...new Set(folders)], Object.entries(rest).toSorted(([a], [b]) => (a < b ? -1 : 1))];
}

export function commandEnvironment(
  env: NodeJS.ProcessEnv,
  { purpose, sandboxed, names }: { purpose: Purpose; sandboxed: boolean; names: string[] },
): NodeJS.ProcessEnv {
  const passes = (name: string): boolean => {
    if (names.includes(name)) return true;
    if (CACHES.test(name)) return !sandboxed;
    if (purpose === 'agent') return !NOT_FOR_AGENTS.test(name);
    return BASIC.test(name) || TOOLCHAIN_VARIABLES.test(name) || (purpose === 'setup' && PACKAGE_MANAGERS.test(name));
  };
  const path = (env.PATH ?? '').split(':').filter((dir) => purpose === 'agent' || !isCallersOwn(dir));
  return {
    ...miseFolders(env),
    ...(purpose === 'check' ? { CI: 'true' } : {}),
    ...Object.fromEntries(Object.entries(env).filter(([name]) => passes(name))),
    PATH: path.join(':'),
  };
}
