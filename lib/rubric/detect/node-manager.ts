import * as z from 'zod';
import { shellQuote } from '../../common/text.js';
import { inOrder, type Project } from './project.js';

const engine = z.object({ name: z.string(), version: z.string().optional() });
const names = z.record(z.string(), z.string()).catch({});

/** A field of the wrong type is taken as absent: judging package.json is the package manager's job. */
const packageJson = z.looseObject({
  name: z.string().catch(''),
  packageManager: z.string().catch(''),
  devEngines: z
    .object({ packageManager: z.union([engine, z.array(engine).transform(([first]) => first)]) })
    .optional()
    .catch(undefined),
  scripts: names,
  dependencies: names,
  devDependencies: names,
  optionalDependencies: names,
  peerDependencies: names,
});

export type PackageJson = z.output<typeof packageJson>;

/** Null where it is not a JSON object. */
export function parseManifest(text: string): PackageJson | null {
  try {
    return packageJson.parse(JSON.parse(text.replace(/^\uFEFF/, '')));
  } catch {
    return null;
  }
}

const MANAGERS = ['npm', 'pnpm', 'yarn', 'bun'] as const;

export interface Manager {
  name: (typeof MANAGERS)[number];
  /** Whether it runs `pretest` and its like. Yarn has not since version 2. */
  runsHooks: boolean;
  /** Takes shell text, and runs it with the PATH that a script has. */
  exec: string;
  install: string | null;
  /** Goes before a command that calls the manager. */
  prefix: string;
}

const NPM = { name: 'npm', runsHooks: true, exec: 'npm exec --call', prefix: '' } as const;
const TOOLS = 'PATH="$PWD/.tools/bin:$PATH" ';

export function call({ name }: Manager, script: string): string {
  // `pnpm test` takes a runner's flags for its own, and `bun test` is a runner.
  return script === 'test' && (name === 'npm' || name === 'yarn') ? `${name} test` : `${name} run ${script}`;
}

export function inEnvironment({ prefix, exec }: Manager, shell: string): string {
  return `${prefix}${exec} ${shellQuote(shell)}`;
}

export function dependenciesOf(manifest: PackageJson): Record<string, string> {
  const { dependencies, devDependencies, optionalDependencies, peerDependencies } = manifest;
  return { ...peerDependencies, ...optionalDependencies, ...devDependencies, ...dependencies };
}

export function isMonorepo({ files }: Project, manifest: PackageJson): boolean {
  return manifest.workspaces !== undefined || files.includes('pnpm-workspace.yaml');
}

/** No install is frozen: when a draft adds a dependency to package.json, the set-up has to update the lockfile. */
export async function managerOf(project: Project, manifest: PackageJson): Promise<Manager> {
  const has = (file: string): boolean => project.files.includes(file);
  const versions = Object.values(dependenciesOf(manifest));
  const { name: pinned, version } = namedManager(manifest);
  const looksLikePnpm = has('pnpm-workspace.yaml') || versions.some((range) => /^(workspace|catalog):/.test(range));
  const name = pinned ?? managerByLockfile(project) ?? (looksLikePnpm ? 'pnpm' : 'npm');

  if (versions.length === 0 && !isMonorepo(project, manifest)) {
    const callsManager = Object.values(manifest.scripts).some((script) => script.includes(name));
    // npm refuses to run where `devEngines` names another.
    if (name === 'npm' || !(callsManager || manifest.devEngines)) return { ...NPM, install: null };
  }
  if (name === 'bun') {
    const hasLock = has('bun.lock') || has('bun.lockb');
    const bun = { name, runsHooks: true, exec: 'bun run sh -c' };
    return installedInWorkspace(bun, `bun@${version ?? '1'}`, hasLock ? '' : '--no-save');
  }
  if (name === 'pnpm') {
    const lock = await project.read('pnpm-lock.yaml');
    return installedInWorkspace(
      { name, runsHooks: true, exec: 'pnpm exec sh -c' },
      `pnpm@${version ?? pnpmMajorFor(lock)}`,
      lock === null ? '--no-lockfile' : '--no-frozen-lockfile',
    );
  }
  if (name === 'yarn') {
    const lock = await project.read('yarn.lock');
    const isBerry = version ? !/^[\^~]?1(\.|$)/.test(version) : has('.yarnrc.yml') || /^__metadata:/m.test(lock ?? '');
    const yarn = { name, runsHooks: !isBerry, exec: isBerry ? 'yarn exec sh -c' : 'yarn exec -- sh -c' };
    if (isBerry) return installedInWorkspace(yarn, `@yarnpkg/cli-dist@${version ?? '4'}`, '--no-immutable');
    return installedInWorkspace(yarn, `yarn@${version ?? '1'}`, lock === null ? '--no-lockfile' : '--non-interactive');
  }
  const lockFlag = hasNpmLockfile(project) ? '' : ' --no-package-lock';
  return { ...NPM, install: `npm install --no-audit --no-fund${lockFlag}` };
}

function namedManager({ packageManager, devEngines }: PackageJson): { name?: Manager['name']; version?: string } {
  const [, name, version] = /^\^?(\w+)(?:@(\d[\w.-]*))?/.exec(packageManager) ?? [];
  const named = name === undefined ? devEngines?.packageManager : { name, version };
  const known = MANAGERS.find((one) => one === named?.name);
  return known ? { name: known, version: named?.version?.replace(/\+.*/, '') } : {};
}

function managerByLockfile(project: Project): Manager['name'] | undefined {
  if (project.files.includes('pnpm-lock.yaml')) return 'pnpm';
  if (project.files.includes('yarn.lock')) return 'yarn';
  if (project.files.some((file) => /^bun\.lockb?$/.test(file))) return 'bun';
  return hasNpmLockfile(project) ? 'npm' : undefined;
}

function hasNpmLockfile({ files }: Project): boolean {
  return files.includes('package-lock.json') || files.includes('npm-shrinkwrap.json');
}

/** The major version of pnpm that writes this lockfile's format. */
function pnpmMajorFor(lockfile: string | null): string {
  const format = /^lockfileVersion: '?(\d+)/.exec(lockfile ?? '')?.[1];
  if (format === '5') return '7';
  return format === '6' ? '8' : '10';
}

/**
 * The worker may lack the manager. npx would need the network in each check, and corepack ignores .npmrc and is no
 * longer part of Node, so the set-up installs the right version into the workspace.
 */
function installedInWorkspace(manager: Omit<Manager, 'install' | 'prefix'>, spec: string, flag: string): Manager {
  // bun's own install script puts its program in place, and newer npm runs none unless it is told to.
  const scripts = manager.name === 'bun' ? ' --allow-scripts=bun' : '';
  const install = inOrder(
    `npm install --global --prefix .tools${scripts} ${shellQuote(spec)}`,
    `${TOOLS}${manager.name} install ${flag}`.trim(),
  );
  return { ...manager, install, prefix: TOOLS };
}
