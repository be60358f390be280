import { existsSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { ancestors, isWithin } from '../common/paths.js';
import type { Workspace } from '../disk/workspace.js';
import { type Command, type CommandResult, runCommand } from './command.js';
import { commandEnvironment, type Purpose } from './environment.js';
import { type Mount, SYSTEM_FOLDERS } from './sandbox.js';
import { redactor } from './secrets.js';
import { AGENT_LOGINS, inSystem, scriptsOf, toolchainPaths } from './toolchains.js';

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
  signal: AbortSignal;
}

export interface ConfinedCommand extends Pick<Command, 'shell' | 'timeoutMs' | 'input' | 'onLine' | 'onAnyLine'> {
  purpose: Purpose;
  network: boolean;
  /** More of the worker's variables to pass on, by name. */
  names?: string[];
  env?: Record<string, string>;
  /** Files of the workspace that the command may not change. */
  readOnly?: string[];
  /** The user's own commands, where `shell` wraps them. */
  parts?: string[];
}

/** One path for every workspace, so that what `setup` wrote with absolute paths works in all of them. */
export const WORKSPACE = '/workspace';
/** Each mount costs time. Past this many, protected files are still verified after the command. */
const MAX_READ_ONLY = 300;

/** The workspace's private temp folder, as a command sees it. */
export function tempPath(workspace: Workspace, { sandboxed }: Confinement): string {
  return sandboxed ? '/tmp' : workspace.tmp;
}

/** Runs a command in a workspace, with no more variables, folders or network than its purpose calls for. */
export async function runConfined(
  workspace: Workspace,
  confinement: Confinement,
  command: ConfinedCommand,
): Promise<CommandResult> {
  const { sandboxed, dir, signal } = confinement;
  const { purpose, network, names = [] } = command;
  const env = {
    ...commandEnvironment(confinement.env, { purpose, sandboxed, names }),
    TMPDIR: tempPath(workspace, confinement),
    ...command.env,
  };
  const sandbox = sandboxed ? { network, mounts: mountsFor(workspace, confinement, command, env) } : null;
  // An agent is told of paths from the root, whichever folder its work is in.
  const cwd = join(sandboxed ? WORKSPACE : workspace.root, purpose === 'agent' ? '' : dir);
  const result = await runCommand({ ...command, cwd, env, sandbox, signal });
  const redact = redactor(confinement.env);
  return { ...result, output: redact(result.output), stdout: redact(result.stdout) };
}

function mountsFor(
  workspace: Workspace,
  rules: Confinement,
  command: ConfinedCommand,
  env: NodeJS.ProcessEnv,
): Mount[] {
  const home = env.HOME ?? homedir();
  const present = (paths: string[]): string[] => [...new Set(paths)].filter((path) => existsSync(path));
  const system = ['/etc/ssh', '/etc/ssl/private', '/etc/shadow', '/etc/gshadow'];
  const secrets = present([...rules.secret, join(home, '.ssh'), rules.env.SSH_AUTH_SOCK ?? '', ...system]).map((path) =>
    realpathSync(path),
  );
  const isSecret = (path: string): boolean => secrets.some((secret) => isWithin(realpathSync(path), secret));
  // An active virtualenv often lives in the source repository, and holds none of it.
  const toolchains = present(toolchainPaths(env, home, command.purpose, rules.hasSetup)).filter(
    (path) => !isSecret(path) || existsSync(join(path, 'pyvenv.cfg')),
  );
  const asked = present([...rules.readable, ...(command.parts ?? [command.shell]).flatMap(scriptsOf)]).filter(
    (path) => !secrets.includes(realpathSync(path)),
  );
  const wanted = [...new Set([...toolchains, ...asked])].filter((path) => !inSystem(path));
  const readable = wanted.filter((path) => !wanted.some((other) => other !== path && isWithin(path, other)));
  const logins = command.purpose === 'agent' ? present(AGENT_LOGINS.map((path) => join(home, path))) : [];

  return [
    { kind: 'write', from: workspace.tmp, to: '/tmp' },
    ...(home === '/' || (inSystem(home) && !existsSync(home)) ? [] : [write(workspace.home, home)]),
    ...readable.map((path): Mount => ({ kind: 'read', from: path, to: path })),
    ...logins.map((path) => write(path, path)),
    ...hide(secrets, [...present(SYSTEM_FOLDERS), ...readable]),
    write(workspace.root, WORKSPACE),
    ...pin(workspace, (command.readOnly ?? []).slice(0, MAX_READ_ONLY)),
  ];
}

/** Covers each secret wherever a mounted folder would show it. */
function hide(secrets: string[], mounted: string[]): Mount[] {
  const outermost = secrets.filter((path) => !secrets.some((other) => other !== path && isWithin(path, other)));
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
