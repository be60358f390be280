import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { isWithin } from '../common/paths.js';
import { inSystem } from '../sandbox/sandbox.js';
import { AGENTS } from '../types/agents.js';
import type { Purpose } from './environment.js';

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
