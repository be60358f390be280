import { existsSync, realpathSync, statSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { ancestors, isWithin } from '../common/paths.js';
import { withShortTemp } from '../disk/short-paths.js';
import type { Workspace } from '../disk/workspace.js';
import { type Command, type CommandResult, runCommand } from './command.js';
import { commandEnvironment, type Purpose } from './environment.js';
import { type Mount, SYSTEM_FOLDERS } from './sandbox.js';
import { inSystem, loginsFor, scriptsOf, toolchainPaths } from './toolchains.js';

/** What holds for every command of one loop. */
export interface Confinement {
  sandboxed: boolean;
  /** The worker's variables. */
  env: NodeJS.ProcessEnv;
  /** Where commands run, relative to the workspace's root. */
  dir: string;
  /** The rubric's `mount`, as absolute paths. */
  readable: string[];
  /** Never readable, even under a folder that is. */
  secret: string[];
  hasSetup: boolean;
  /** Takes the worker's keys, and the values of the rubric's `copy`, out of what a command has said. */
  redact: (text: string) => string;
  signal: AbortSignal;
}

/** What an agent's program sees, where the commands of its model run in the same workspace and must not reach it. */
export interface Quarters {
  /** A folder of its own, at the same path inside the sandbox. It takes the place of the workspace's home and temp. */
  dir: string;
  /** With `none`, it starts in an empty folder. */
  workspace: 'write' | 'read' | 'none';
  /** What its login needs, as absolute paths, in place of every agent's settings and logins. Not all of it exists. */
  readable: string[];
  writable: string[];
}

type Passed = 'shell' | 'timeoutMs' | 'input' | 'stop' | 'onLine' | 'onAnyLine';

export interface ConfinedCommand extends Pick<Command, Passed> {
  purpose: Purpose;
  network: boolean;
  /** More of the worker's variables to pass on, by name. */
  names?: string[];
  env?: Record<string, string>;
  /** Files of the workspace that the command may not change. */
  readOnly?: string[];
  /** The user's own commands, where `shell` wraps them. */
  parts?: string[];
  quarters?: Quarters;
}

type OwnFolders = Pick<Workspace, 'home' | 'tmp'>;

/** One path for every workspace, so that what `setup` wrote with absolute paths works in all of them. */
export const WORKSPACE = '/workspace';
/** Each mount costs time. Past this many, protected files are still verified after the command. */
const MAX_READ_ONLY = 300;

/** The workspace's private temp folder, as a command sees it. */
export function tempPath(workspace: OwnFolders, { sandboxed }: Confinement): string {
  return sandboxed ? '/tmp' : workspace.tmp;
}

/** Runs a command in a workspace, with no more variables, folders or network than its purpose calls for. */
export async function runConfined(
  workspace: Workspace,
  confinement: Confinement,
  command: ConfinedCommand,
): Promise<CommandResult> {
  const { sandboxed, signal, redact } = confinement;
  const { purpose, network, names = [], quarters } = command;
  const own = quarters ? await foldersIn(quarters.dir) : workspace;
  const run = (temp: string): Promise<CommandResult> => {
    const env = {
      ...commandEnvironment(confinement.env, { purpose, sandboxed, names }),
      TMPDIR: temp,
      // mise trusts a project's settings by their path, and a workspace has another than the checkout.
      ...(!quarters && { MISE_TRUSTED_CONFIG_PATHS: sandboxed ? WORKSPACE : workspace.root }),
      ...command.env,
    };
    const sandbox = sandboxed ? { network, mounts: mountsFor(workspace, own, confinement, command, env) } : null;
    return runCommand({ ...command, cwd: cwdOf(workspace, confinement, command), env, sandbox, signal });
  };
  const result = await withShortTemp(tempPath(own, confinement), run);
  return { ...result, output: redact(result.output), stdout: redact(result.stdout) };
}

async function foldersIn(dir: string): Promise<OwnFolders> {
  for (const name of ['home', 'tmp', 'empty']) await mkdir(join(dir, name), { recursive: true });
  return { home: join(dir, 'home'), tmp: join(dir, 'tmp') };
}

function cwdOf(workspace: Workspace, { sandboxed, dir }: Confinement, { purpose, quarters }: ConfinedCommand): string {
  if (quarters?.workspace === 'none') return join(quarters.dir, 'empty');
  // An agent is told of paths from the root, whichever folder its work is in.
  return join(sandboxed ? WORKSPACE : workspace.root, purpose === 'agent' ? '' : dir);
}

function mountsFor(
  workspace: Workspace,
  own: OwnFolders,
  confinement: Confinement,
  command: ConfinedCommand,
  env: NodeJS.ProcessEnv,
): Mount[] {
  const home = env.HOME ?? homedir();
  const secrets = secretPaths(confinement, home);
  const isSecret = (path: string): boolean => secrets.some((secret) => isWithin(realpathSync(path), secret));
  // An active virtualenv often lives in the source repository, and holds none of it.
  const toolchains = present(toolchainPaths(env, home, command.purpose, confinement.hasSetup)).filter(
    (path) => !isSecret(path) || existsSync(join(path, 'pyvenv.cfg')),
  );
  const login = command.quarters ?? loginsFor(command.purpose, home);
  const scripts = (command.parts ?? [command.shell]).flatMap(scriptsOf);
  const asked = present([...confinement.readable, ...login.readable, ...scripts]).filter(
    (path) => !secrets.includes(realpathSync(path)),
  );
  const wanted = [...new Set([...toolchains, ...asked])].filter((path) => !inSystem(path));
  const readable = outermostOf(wanted);
  const writable = present(login.writable);

  return [
    { kind: 'write', from: own.tmp, to: '/tmp' },
    ...(home === '/' || (inSystem(home) && !existsSync(home)) ? [] : [write(own.home, home)]),
    ...readable.map((path): Mount => ({ kind: 'read', from: path, to: path })),
    ...writable.map((path) => write(path, path)),
    ...hide(secrets, [...present(SYSTEM_FOLDERS), ...readable, ...writable]),
    ...placesOf(workspace, command.quarters),
    ...pin(workspace, (command.readOnly ?? []).slice(0, MAX_READ_ONLY)),
  ];
}

/** What no command may read, with links resolved. */
function secretPaths({ secret, env }: Confinement, home: string): string[] {
  const system = ['/etc/ssh', '/etc/ssl/private', '/etc/shadow', '/etc/gshadow'];
  const named = [...secret, join(home, '.ssh'), env.SSH_AUTH_SOCK ?? '', ...system];
  return present(named).map((path) => realpathSync(path));
}

function present(paths: string[]): string[] {
  return [...new Set(paths)].filter((path) => existsSync(path));
}

function outermostOf(paths: string[]): string[] {
  return paths.filter((path) => !paths.some((other) => other !== path && isWithin(path, other)));
}

function placesOf(workspace: Workspace, quarters: Quarters | undefined): Mount[] {
  if (!quarters) return [write(workspace.root, WORKSPACE)];
  const own = write(quarters.dir, quarters.dir);
  if (quarters.workspace === 'none') return [own];
  return [own, { kind: quarters.workspace, from: workspace.root, to: WORKSPACE }];
}

/** Covers each secret wherever a mounted folder would show it. */
function hide(secrets: string[], mounted: string[]): Mount[] {
  const outermost = outermostOf(secrets);
  return mounted.flatMap((folder) => {
    const real = realpathSync(folder);
    const inside = (paths: string[]): string[] => paths.filter((secret) => isWithin(secret, real) && secret !== real);
    // A folder mounted from within one secret can still hold another.
    const shown = outermost.some((secret) => isWithin(real, secret)) ? inside(secrets) : inside(outermost);
    return shown.map((secret): Mount => {
      return {
        kind: statSync(secret).isDirectory() ? 'hide-folder' : 'hide-file',
        to: folder + secret.slice(real.length),
      };
    });
  });
}

/** The folders above a read-only file become mount points too, or one could be renamed and replaced. */
function pin(workspace: Workspace, files: string[]): Mount[] {
  const folders = [...new Set(files.flatMap(ancestors))];
  return [
    ...folders.map((path) => write(join(workspace.root, path), join(WORKSPACE, path))),
    ...files.map((path): Mount => ({ kind: 'read', from: join(workspace.root, path), to: join(WORKSPACE, path) })),
  ];
}

function write(from: string, to: string): Mount {
  return { kind: 'write', from, to };
}
