import { existsSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { ancestors, isWithin } from '../common/paths.js';
import type { Workspace } from '../disk/workspace.js';
import { inSystem, type Mount, SYSTEM_FOLDERS } from '../sandbox/sandbox.js';
import type { CargoSettings } from './cargo.js';
import type { ConfinedCommand, Confinement, OwnFolders, ProgramAccess } from './confinement.js';
import { loginsFor, scriptsOf, toolchainPaths } from './toolchains.js';

/** Each mount costs time. Past this many, protected files are still verified after the command. */
const MAX_READ_ONLY = 300;

/** A command's own folders, and the paths at which it sees them. */
export interface CommandFolders {
  workspace: Workspace;
  root: string;
  own: OwnFolders;
  temp: string;
  isolates: boolean;
  cargo: CargoSettings | null;
}

/** All that a sandboxed command may read and write. */
export function mountsFor(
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

export function outermostOf(paths: string[]): string[] {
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
