import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { AGENTS } from '../../agents/registry.js';
import { isWithin } from '../../common/paths.js';
import { inSystem } from '../sandbox/sandbox.js';

// The variables and the toolchains that a command gets.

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

/** The language and the time zone, which every command gets. */
export function localeOf(env: NodeJS.ProcessEnv): string[] {
  const names = Object.keys(env).filter((name) => /^(LANG|LANGUAGE|LC_\w+|TZ)$/.test(name));
  return names.toSorted().map((name) => `${name}=${env[name]}`);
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
  // A relative or empty entry would lead into the draft, whose writer could then replace any program.
  const path = (env.PATH ?? '')
    .split(':')
    .filter((dir) => isAbsolute(dir) && (purpose === 'agent' || !isCallersOwn(dir)));
  return {
    ...miseFolders(env),
    ...(purpose === 'check' ? { CI: 'true' } : {}),
    ...Object.fromEntries(Object.entries(env).filter(([name]) => passes(name))),
    PATH: path.join(':'),
  };
}

const TOOLCHAINS = [
  '.nvm',
  '.volta',
  '.asdf',
  '.asdfrc',
  '.tool-versions',
  '.pyenv',
  '.rbenv',
  '.nodenv',
  '.goenv',
  '.jenv',
  '.rustup',
  '.sdkman',
  '.cache/ms-playwright',
  '.local/share/fnm',
  '.local/share/mise',
  '.local/share/uv/python',
  '.local/share/fonts',
  '.fonts',
];
/** Without a `setup` to fetch them, a check reads the packages that the user has already fetched. */
const PACKAGES = [
  '.cargo/registry',
  '.cargo/git',
  'go/pkg/mod',
  '.m2/repository',
  '.local/lib',
  '.cache/node/corepack',
];
/** These may hold registry tokens, so only `setup` reads them. */
const SETTINGS = [
  '.npmrc',
  '.yarnrc',
  '.yarnrc.yml',
  '.config/pnpm/rc',
  '.config/pip',
  '.pip',
  '.config/uv',
  '.config/go/env',
  '.netrc',
  '.cargo/config.toml',
  '.cargo/credentials.toml',
  '.m2/settings.xml',
  '.gradle/gradle.properties',
];
const AGENT_SETTINGS = [
  ...Object.values(AGENTS).flatMap(({ settingsFiles }) => settingsFiles),
  '.gemini/settings.json',
  '.config/opencode/opencode.json',
  '.config/opencode/opencode.jsonc',
  '.aider.conf.yml',
];
/** Writable, because a refreshed token that is not saved back logs the user out. */
const AGENT_LOGINS = [
  ...Object.values(AGENTS).flatMap(({ loginFiles }) => loginFiles),
  '.gemini/oauth_creds.json',
  '.local/share/opencode/auth.json',
];

/** A command agent may be any program, so it gets the settings and logins of all that are known. */
export function loginsFor(purpose: Purpose, home: string): { readable: string[]; writable: string[] } {
  const inHome = (paths: string[]): string[] => (purpose === 'agent' ? paths.map((path) => join(home, path)) : []);
  return { readable: inHome(AGENT_SETTINGS), writable: inHome(AGENT_LOGINS) };
}

const PATH_VARIABLE =
  /^(\w+_(HOME|ROOT|DIR|PREFIX|BUNDLE|CERTS?|CAINFO)|GOROOT|VIRTUAL_ENV|SSL_CERT_FILE|PIP_CONFIG_FILE|PLAYWRIGHT_BROWSERS_PATH|npm_config_(userconfig|cafile))$/i;
const AGENT_PATH_VARIABLE =
  /^(NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|\w+_CA_BUNDLE|VIRTUAL_ENV|JAVA_HOME|GOROOT|MISE_(DATA|CONFIG)_DIR)$/;

/** The paths outside the system's folders that a command needs to read. Some may not exist. */
export function toolchainPaths(env: NodeJS.ProcessEnv, home: string, purpose: Purpose, hasSetup: boolean): string[] {
  const inHome = [...TOOLCHAINS];
  if (purpose === 'setup') inHome.push(...SETTINGS);
  else if (!hasSetup) inHome.push(...PACKAGES);
  const variable = purpose === 'agent' ? AGENT_PATH_VARIABLE : PATH_VARIABLE;
  const named = Object.entries(env).flatMap(([name, value = '']) => (variable.test(name) ? [value] : []));
  const bins = [...(env.PATH ?? '').split(':'), dirname(process.execPath)];
  const all = [
    ...inHome.map((path) => join(home, path)),
    ...named,
    ...bins.flatMap((bin) => installationsOf(bin, home)),
  ];
  return all.filter((path) => isAbsolute(path) && !isWithin(home, path) && path !== '/tmp');
}

const reaches = new Map<string, { changedMs: number; paths: string[] }>();

/** A folder on PATH, the installation that it belongs to, and those that its links lead into. */
function installationsOf(bin: string, home: string): string[] {
  if (!isAbsolute(bin) || inSystem(bin) || !existsSync(bin)) return [];
  const changedMs = statSync(bin).mtimeMs;
  if (reaches.get(bin)?.changedMs !== changedMs) {
    const links = readdirSync(bin, { withFileTypes: true }).filter((entry) => entry.isSymbolicLink());
    const targets = links.map(({ name }) => join(bin, name)).filter((link) => existsSync(link));
    const folders = [bin, ...targets.map((link) => dirname(realpathSync(link)))];
    reaches.set(bin, { changedMs, paths: [...new Set(folders.map((folder) => installationOf(folder, home)))] });
  }
  return reaches.get(bin)?.paths ?? [];
}

function installationOf(folder: string, home: string): string {
  const modules = /^.*?\/node_modules(?=\/)/.exec(folder)?.[0];
  if (modules) return modules;
  const parent = dirname(folder);
  const isPrefix = ['lib', 'libexec', 'pkg'].some((name) => existsSync(join(parent, name)));
  // Such a parent is not mounted whole: it holds far more than programs, or must stay writable.
  const isShared = isWithin(home, parent) || ['.local', '.cargo', 'go'].some((name) => parent === join(home, name));
  return ['bin', 'shims'].includes(basename(folder)) && isPrefix && !isShared ? parent : folder;
}

const SCRIPT =
  /(?:^|[;&|(]\s*)(?:exec\s+)?(?:(?:\S*\/)?(?:bash|sh|node|tsx|python[\d.]*|ruby|perl)\s+(?:-\S+\s+)*)?(?:'(\/[^']+)'|"(\/[^"$`]+)"|(\/[^\s;&|)]+))/g;

/** Scripts that a command runs by absolute path, as in `node /home/me/agent.js`. */
export function scriptsOf(shell: string): string[] {
  // Quotes around simple paths are removed, so that the pattern also matches an interpreter whose path is quoted.
  const plain = shell.replace(/(['"])(\/[^'"\s]+)\1/g, '$2');
  const paths = [...plain.matchAll(SCRIPT)].map((match) => match[1] ?? match[2] ?? match[3] ?? '');
  return paths.filter((path) => existsSync(path) && statSync(path).isFile());
}
