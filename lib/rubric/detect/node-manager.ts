import * as z from 'zod';
import { shellQuote } from '../../common/text.js';
import { inOrder, type Project } from './project.js';

const names = z.record(z.string(), z.string()).catch({});

/** A field of the wrong type is taken as absent: judging package.json is the package manager's job. */
export const packageJson = z.looseObject({
  name: z.string().catch(''),
  packageManager: z.string().catch(''),
  scripts: names,
  dependencies: names,
  devDependencies: names,
  optionalDependencies: names,
  peerDependencies: names,
});

export type PackageJson = z.output<typeof packageJson>;

export interface Manager {
  name: 'npm' | 'pnpm' | 'yarn';
  install: string | null;
  /** Goes before a command that calls the manager. */
  prefix: string;
}

const TOOLS = 'PATH="$PWD/.tools/bin:$PATH" ';

function dependenciesOf(manifest: PackageJson): Record<string, string> {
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
  const [, pinned, version] = /^(npm|pnpm|yarn)@(\d[\w.-]*)/.exec(manifest.packageManager) ?? [];
  const looksLikePnpm = has('pnpm-workspace.yaml') || versions.some((range) => /^(workspace|catalog):/.test(range));
  const name = pinned ?? managerByLockfile(project) ?? (looksLikePnpm ? 'pnpm' : 'npm');

  if (versions.length === 0 && !isMonorepo(project, manifest)) {
    const callsManager = name !== 'npm' && Object.values(manifest.scripts).some((script) => script.includes(name));
    if (!callsManager) return { name: 'npm', install: null, prefix: '' };
  }
  if (name === 'pnpm') {
    const lock = await project.read('pnpm-lock.yaml');
    return installedInWorkspace(
      name,
      `pnpm@${version ?? pnpmMajorFor(lock)}`,
      lock === null ? '--no-lockfile' : '--no-frozen-lockfile',
    );
  }
  if (name === 'yarn') {
    const lock = await project.read('yarn.lock');
    const isBerry = version ? !version.startsWith('1.') : has('.yarnrc.yml') || /^__metadata:/m.test(lock ?? '');
    if (isBerry) return installedInWorkspace(name, `@yarnpkg/cli-dist@${version ?? '4'}`, '--no-immutable');
    return installedInWorkspace(name, `yarn@${version ?? '1'}`, lock === null ? '--no-lockfile' : '--non-interactive');
  }
  const lockFlag = hasNpmLockfile(project) ? '' : ' --no-package-lock';
  return { name: 'npm', install: `npm install --no-audit --no-fund${lockFlag}`, prefix: '' };
}

function managerByLockfile(project: Project): Manager['name'] | undefined {
  if (project.files.includes('pnpm-lock.yaml')) return 'pnpm';
  if (project.files.includes('yarn.lock')) return 'yarn';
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
function installedInWorkspace(name: 'pnpm' | 'yarn', spec: string, flag: string): Manager {
  const install = inOrder(
    `npm install --global --prefix .tools ${shellQuote(spec)}`,
    `${TOOLS}${name} install ${flag}`,
  );
  return { name, install, prefix: TOOLS };
}
