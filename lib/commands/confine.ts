import { mkdir } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, relative } from 'node:path';
import { isWithin } from '../common/paths.js';
import { entryWithoutContent, restoreEntries } from '../disk/saved-files.js';
import { withShortTemp } from '../disk/short-paths.js';
import type { Workspace } from '../disk/workspace.js';
import { type Command, type CommandResult, runCommand } from '../sandbox/command.js';
import type { Mount } from '../sandbox/sandbox.js';
import type { SavedFile } from '../types/checkpoint.js';
import { cargoWithoutSecrets } from './cargo.js';
import type { ConfinedCommand, Confinement, OwnFolders } from './confinement.js';
import { commandEnvironment } from './environment.js';
import { type CommandFolders, mountsFor, outermostOf } from './mounts.js';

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

  const run = (temp: string): Promise<CommandResult> => {
    const env = {
      ...commandEnvironment(confinement.env, { purpose, sandboxed: sandbox !== null, names }),
      ...mise?.variables,
      TMPDIR: temp,
      // mise trusts a project's settings by their path, and a workspace has another than the checkout.
      ...(!programAccess && { MISE_TRUSTED_CONFIG_PATHS: root }),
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
