import { existsSync, realpathSync, statSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { ancestors, isWithin } from '../../common/paths.js';
import { entryWithoutContent, restoreEntries, type SavedFile } from '../disk/saved-files.js';
import { makeFoldersAbove } from '../disk/scan.js';
import { withShortTemp } from '../disk/short-paths.js';
import type { Workspace } from '../disk/workspace.js';
import { type Command, type CommandResult, runCommand } from '../sandbox/command.js';
import { inSystem, type Mount, type Sandbox, SYSTEM_FOLDERS } from '../sandbox/sandbox.js';
import { commandEnvironment, loginsFor, type Purpose, scriptsOf, toolchainPaths } from './environment.js';
import { type CargoSettings, cargoWithoutSecrets, type MiseSettings } from './tool-settings.js';

// Runs a command in a workspace, and decides which folders it may read and write.

/** The limits and settings that every command of one loop runs under. */
export interface Confinement {
  sandbox: Sandbox | null;
  /** The loop's variables. */
  env: NodeJS.ProcessEnv;
  /** Where commands run, relative to the workspace's root. */
  dir: string;
  /** The rubric's `mount`, as absolute paths. */
  readable: string[];
  /** Never readable, even under a folder that is. */
  secret: string[];
  mise: MiseSettings | null;
  hasSetup: boolean;
  /** Takes the loop's keys, and the values of the rubric's `copy`, out of a command's output. */
  redact: (text: string) => string;
  signal: AbortSignal;
}

/**
 * What a program such as Claude Code may reach.
 * It is kept apart from its model's commands, which must not get its login.
 */
export interface ProgramAccess {
  /** A folder of its own, at the same path inside the sandbox. It takes the place of the workspace's home and temp. */
  dir: string;
  /** With `none`, it starts in an empty folder. */
  workspace: 'write' | 'read' | 'none';
  /** What its login needs, as absolute paths, in place of every agent's settings and logins. Not all of it exists. */
  readable: string[];
  writable: string[];
}

type Passed = 'shell' | 'timeoutMs' | 'input' | 'stdoutBytes' | 'stop' | 'onLine' | 'onAnyLine';

export interface ConfinedCommand extends Pick<Command, Passed> {
  purpose: Purpose;
  network: boolean;
  /** Whether servers are started beside the command. */
  hasServers?: boolean;
  /** The names of more of the loop's variables to pass on. */
  names?: string[];
  env?: Record<string, string>;
  /** Files of the workspace that the command may not change. */
  readOnly?: string[];
  /** The user's own commands, where `shell` wraps them. */
  parts?: string[];
  programAccess?: ProgramAccess;
}

type OwnFolders = Pick<Workspace, 'home' | 'tmp'>;

/** One path for every workspace, so that what `setup` wrote with absolute paths works in all of them. */
export const WORKSPACE = '/workspace';
/** The workspace's private temp folder, as a command sees it. */
export function tempPath(workspace: OwnFolders, { sandbox }: Confinement): string {
  return sandbox?.isolates ? '/tmp' : workspace.tmp;
}

/** Runs a command in a workspace, with no more variables, folders or network than its purpose calls for. */
export async function runConfined(
  workspace: Workspace,
  confinement: Confinement,
  command: ConfinedCommand,
): Promise<CommandResult> {
  const { sandbox, mise, signal, redact } = confinement;
  const { purpose, network, hasServers, names = [], programAccess } = command;
  const own = programAccess ? await foldersIn(programAccess.dir) : workspace;
  const root = sandbox?.isolates ? WORKSPACE : workspace.root;
  const cwd = cwdOf(root, confinement, command);
  // A draft may have removed all its files, and with them the folder.
  if (!existsSync(join(workspace.root, confinement.dir)))
    await makeFoldersAbove(workspace.root, `${confinement.dir}/_`);

  const run = (temp: string): Promise<CommandResult> => {
    const env = {
      ...commandEnvironment(confinement.env, { purpose, sandboxed: sandbox !== null, names }),
      ...mise?.variables,
      TMPDIR: temp,
      // mise trusts a project's settings by their path, and a workspace has another than the checkout.
      ...(!programAccess && { MISE_TRUSTED_CONFIG_PATHS: root }),
      ...(sandbox && purpose === 'setup' && { COUNTERSIGN_SANDBOXED: '1' }),
      ...command.env,
    };
    if (!sandbox) return runCommand({ ...command, cwd, env, confined: null, signal });

    const cargo = purpose === 'setup' ? null : cargoWithoutSecrets(confinement.env.HOME ?? homedir(), workspace.dir);
    const shown = { workspace, root, own, temp, isolates: sandbox.isolates, cargo };
    const access = { network, hasServers, mounts: mountsFor(shown, confinement, command, env) };
    const confined = { ...command, cwd, env, confined: { sandbox, access }, signal };
    return sandbox.isolates ? runCommand(confined) : runInOwnHome(confined, access.mounts, shown);
  };
  const result = await withShortTemp(tempPath(own, confinement), run);
  return { ...result, output: redact(result.output), stdout: redact(result.stdout) };
}

/** Seatbelt cannot mount a folder over the user's home. So HOME is a private folder, with links to what may be read. */
async function runInOwnHome(
  command: Command,
  mounts: Mount[],
  { workspace, own, cargo }: CommandFolders,
): Promise<CommandResult> {
  const home = command.env.HOME ?? homedir();
  const open = mounts.flatMap((mount) => ('from' in mount ? mount.from : []));
  if (open.some((path) => isWithin(home, path))) return runCommand(command);

  // The workspace may lie in the user's home too, and needs no link.
  const ofUser = open.filter((path) => isWithin(path, home) && !isWithin(path, workspace.dir));
  const linked = outermostOf(ofUser.filter((path) => !isWithin(own.home, path)));
  const links = linked.map((path) => ({ path, target: path }));
  if (cargo && open.includes(cargo.copy)) links.push({ path: cargo.original, target: cargo.copy });
  const entriesOf = (kind: 'link' | 'removed'): SavedFile[] =>
    links.map(({ path, target }) => ({
      ...entryWithoutContent(relative(home, path), kind),
      content: Buffer.from(target),
    }));
  await restoreEntries(own.home, entriesOf('link'));
  try {
    return await runCommand({ ...command, env: { ...command.env, HOME: own.home } });
  } finally {
    await restoreEntries(own.home, entriesOf('removed'));
  }
}

async function foldersIn(dir: string): Promise<OwnFolders> {
  for (const name of ['home', 'tmp', 'empty']) await mkdir(join(dir, name), { recursive: true });
  return { home: join(dir, 'home'), tmp: join(dir, 'tmp') };
}

function cwdOf(root: string, { dir }: Confinement, { purpose, programAccess }: ConfinedCommand): string {
  if (programAccess?.workspace === 'none') return join(programAccess.dir, 'empty');
  // An agent starts at the root, because the paths in its prompt are relative to the root.
  return join(root, purpose === 'agent' ? '' : dir);
}

/** Each mount costs time. Past this many, protected files are still verified after the command. */
const MAX_READ_ONLY = 300;

/** A command's own folders, and the paths at which it sees them. */
interface CommandFolders {
  workspace: Workspace;
  root: string;
  own: OwnFolders;
  temp: string;
  isolates: boolean;
  cargo: CargoSettings | null;
}

/** All that a sandboxed command may read and write. */
function mountsFor(
  shown: CommandFolders,
  confinement: Confinement,
  command: ConfinedCommand,
  env: NodeJS.ProcessEnv,
): Mount[] {
  const { mise } = confinement;
  const home = env.HOME ?? homedir();
  const secrets = secretPaths(confinement, home);
  const isSecret = (path: string): boolean => secrets.some((secret) => isWithin(realpathSync(path), secret));
  // An active virtualenv often lives in the source repository, and holds none of it.
  const toolchains = present(toolchainPaths(env, home, command.purpose, confinement.hasSetup)).filter(
    (path) => !isSecret(path) || existsSync(join(path, 'pyvenv.cfg')),
  );
  const login = command.programAccess ?? loginsFor(command.purpose, home);
  const scripts = (command.parts ?? [command.shell]).flatMap(scriptsOf);
  const asked = present([...confinement.readable, ...(mise ? [mise.dir] : []), ...login.readable, ...scripts]).filter(
    (path) => !secrets.includes(realpathSync(path)),
  );
  const wanted = [...new Set([...toolchains, ...asked])].filter((path) => !inSystem(path));
  const readable = outermostOf(wanted);
  const writable = present(login.writable);

  return [
    ...homeAndTemp(shown, home),
    ...readable.map((path): Mount => ({ kind: 'read', from: path, to: path })),
    ...writable.map((path) => write(path, path)),
    ...hide(secrets, [...present(SYSTEM_FOLDERS), ...readable, ...writable]),
    ...cargoCopy(shown, readable),
    ...placesOf(shown, command.programAccess),
    ...pin(shown, (command.readOnly ?? []).slice(0, MAX_READ_ONLY)),
  ];
}

function homeAndTemp({ own, temp, isolates }: CommandFolders, home: string): Mount[] {
  if (isolates) {
    const hasNoPlace = home === '/' || (inSystem(home) && !existsSync(home));
    return [write(own.tmp, temp), ...(hasNoPlace ? [] : [write(own.home, home)])];
  }
  // A temp folder with a long path is reached by a short link. Its folder holds only such links, so it is safe to show.
  const links: Mount[] = temp === own.tmp ? [] : [{ kind: 'read', from: dirname(temp), to: dirname(temp) }];
  return [...links, write(own.tmp, own.tmp), write(own.home, own.home)];
}

/** Where the rubric mounts cargo's settings, or a folder that holds them, the command gets the original as asked. */
function cargoCopy({ cargo, isolates }: CommandFolders, readable: string[]): Mount[] {
  if (!cargo || readable.some((path) => isWithin(cargo.original, path))) return [];
  return [{ kind: 'read', from: cargo.copy, to: isolates ? cargo.original : cargo.copy }];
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

function placesOf({ workspace, root }: CommandFolders, programAccess: ProgramAccess | undefined): Mount[] {
  if (!programAccess) return [write(workspace.root, root)];
  const own = write(programAccess.dir, programAccess.dir);
  if (programAccess.workspace === 'none') return [own];
  return [own, { kind: programAccess.workspace, from: workspace.root, to: root }];
}

/** Hides each secret path that lies inside a mounted folder. */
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
function pin({ workspace, root }: CommandFolders, files: string[]): Mount[] {
  const folders = [...new Set(files.flatMap(ancestors))];
  return [
    ...folders.map((path) => write(join(workspace.root, path), join(root, path))),
    ...files.map((path): Mount => ({ kind: 'read', from: join(workspace.root, path), to: join(root, path) })),
  ];
}

function write(from: string, to: string): Mount {
  return { kind: 'write', from, to };
}
