import * as z from 'zod';
import { shellQuote } from '../common/shell.js';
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
  const [, pinned, version] = /^(npm|pnpm|yarn)@(\d[\w.-]*)/.exec(manifest.packageManager) ?? [];
  const npmLock = has('package-lock.json') || has('npm-shrinkwrap.json');
  const looksLikePnpm = has('pnpm-workspace.yaml') || versions.some((range) => /^(workspace|catalog):/.test(range));
  const locked = has('pnpm-lock.yaml') ? 'pnpm' : has('yarn.lock') ? 'yarn' : npmLock ? 'npm' : undefined;
  const name = pinned ?? locked ?? (looksLikePnpm ? 'pnpm' : 'npm');

  if (versions.length === 0 && !isMonorepo(project, manifest)) {
    const callsManager = name !== 'npm' && Object.values(manifest.scripts).some((script) => script.includes(name));
    if (!callsManager) return { name: 'npm', install: null, prefix: '' };
  }
  if (name === 'pnpm') {
    const lock = await project.read('pnpm-lock.yaml');
    const major = { '5': '7', '6': '8' }[/^lockfileVersion: '?(\d+)/.exec(lock ?? '')?.[1] ?? ''] ?? '10';
    return own(name, `pnpm@${version ?? major}`, lock === null ? '--no-lockfile' : '--no-frozen-lockfile');
  }
  if (name === 'yarn') {
    const lock = await project.read('yarn.lock');
    const isBerry = version ? !version.startsWith('1.') : has('.yarnrc.yml') || /^__metadata:/m.test(lock ?? '');
    if (isBerry) return own(name, `@yarnpkg/cli-dist@${version ?? '4'}`, '--no-immutable');
    return own(name, `yarn@${version ?? '1'}`, lock === null ? '--no-lockfile' : '--non-interactive');
  }
  return { name: 'npm', install: `npm install --no-audit --no-fund${npmLock ? '' : ' --no-package-lock'}`, prefix: '' };
}

/**
 * The worker may lack the manager. npx would need the network in each check, and corepack ignores .npmrc and is no
 * longer part of Node, so the set-up installs the right version into the workspace.
 */
function own(name: 'pnpm' | 'yarn', spec: string, flag: string): Manager {
  const install = inOrder(
    `npm install --global --prefix .tools ${shellQuote(spec)}`,
    `${TOOLS}${name} install ${flag}`,
  );
  return { name, install, prefix: TOOLS };
}
