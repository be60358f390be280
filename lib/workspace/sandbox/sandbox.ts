import { randomUUID } from 'node:crypto';
import { existsSync, lstatSync, readlinkSync, realpathSync, statSync } from 'node:fs';
import { dirname, relative, resolve } from 'node:path';
import { isWithin } from '../../common/paths.js';
import type { SandboxKind } from '../../spec/spec.js';

/** Later mounts lie over earlier ones. */
export type Mount =
  { kind: 'read' | 'write'; from: string; to: string } | { kind: 'hide-folder' | 'hide-file'; to: string };

/** All that a command may reach, besides the system's folders. */
export interface Access {
  mounts: Mount[];
  network: boolean;
  /** Whether the command has to reach servers that are started beside it. */
  hasServers?: boolean;
}

export interface Shell {
  shell: string;
  /** As the command sees it. */
  cwd: string;
  /** The whole environment. */
  env: NodeJS.ProcessEnv;
}

/** A process to start. Its descriptor 3 is a socket to the worker. */
export interface Launch {
  file: string;
  args: string[];
  cwd: string;
  /** How its whole tree is ended: by killing it, or by closing that socket. */
  endedBy: 'kill' | 'hang-up';
  /**
   * Text that arrives on the socket if the command really ran.
   * If it does not arrive, the exit code is the sandbox's own.
   */
  hasRunMark: string;
}

export interface Sandbox {
  kind: SandboxKind;
  /** Whether a command gets paths and a loopback of its own. Otherwise a mount's `to` has to be its `from`. */
  isolates: boolean;
  launch(access: Access, command: Shell): Promise<Launch>;
}

/** Mounting all of `/` read-only would not be safe, because a Unix socket stays reachable through a read-only mount. */
export const SYSTEM_FOLDERS = [
  '/usr',
  '/bin',
  '/sbin',
  '/lib',
  '/lib32',
  '/lib64',
  '/etc',
  '/opt',
  '/nix/store',
  '/var/cache/fontconfig',
  '/sys/devices/system/cpu',
  '/sys/fs/cgroup',
];

export function inSystem(path: string): boolean {
  return SYSTEM_FOLDERS.some((folder) => isWithin(path, folder));
}

// Without --norc, bash reads ~/.bashrc when its input is a socket, with whatever secrets that exports.
export const BASH_FLAGS = ['--norc', '--noprofile', '-o', 'pipefail', '-c'];

// Without a PID namespace, a watchdog kills a command's descendants once descriptor 3 closes. It also closes if the
// worker is killed. On Linux, a marker in the environment finds the processes that left the process group.
const WATCHDOG = `
( trap '' HUP INT TERM; read -r _ <&3
  for found in $(grep -lsaF "COUNTERSIGN_COMMAND=$1" /proc/[0-9]*/environ); do
    found=\${found#/proc/}; kill -9 "\${found%/environ}"
  done
  kill -9 0 ) </dev/null >/dev/null 2>&1 &
export COUNTERSIGN_COMMAND=$1; shift`;

/** Runs `script`, with `args` as its arguments, so that nothing which it starts outlives the worker's socket. */
export function withWatchdog(script: string, args: string[], cwd: string): Omit<Launch, 'hasRunMark'> {
  const all = [...BASH_FLAGS, `${WATCHDOG}\n${script}`, 'bash', randomUUID(), ...args];
  return { file: 'bash', args: all, cwd, endedBy: 'hang-up' };
}

export function unconfined({ shell, cwd }: Shell): Launch {
  return { ...withWatchdog('exec bash "$@" 3<&-', [...BASH_FLAGS, shell], cwd), hasRunMark: '' };
}

export function bubblewrap(program: string): Sandbox {
  return {
    kind: 'bubblewrap',
    isolates: true,
    async launch(access, { shell, cwd }) {
      const command = ['--json-status-fd', '3', '--chdir', cwd, '--', 'bash', ...BASH_FLAGS, shell];
      const args = [...bubblewrapArgs(access), ...command];
      return { file: program, args, cwd: '/', endedBy: 'kill', hasRunMark: '"exit-code"' };
    },
  };
}

/** Network managers keep these elsewhere, often under /run, and replace them as the network changes. */
const NAME_FILES = ['/etc/resolv.conf', '/etc/hosts', '/etc/nsswitch.conf'];

/** Shows the one file that a link leads to, at the first place on its way that a command cannot see. */
export function linkedFile(path: string, isShown = inSystem): Mount[] {
  if (!existsSync(path) || !statSync(path).isFile()) return [];
  if (!isShown(path)) return [{ kind: 'read', from: realpathSync(path), to: path }];
  // A folder on the way may be the link, as /etc/resolvconf/run is.
  const names = path.split('/');
  const link = names
    .map((_, i) => resolve('/', ...names.slice(0, i + 1)))
    .find((one) => lstatSync(one).isSymbolicLink());
  return link ? linkedFile(resolve(dirname(link), readlinkSync(link), relative(link, path)), isShown) : [];
}

let systemArgs: string[] | undefined;

export function bubblewrapArgs({ mounts, network }: Access): string[] {
  systemArgs ??= SYSTEM_FOLDERS.flatMap((path) => {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (!stats) return [];
    return stats.isSymbolicLink() ? ['--symlink', readlinkSync(path), path] : ['--ro-bind', path, path];
  });
  // Root would otherwise keep the capability to unmount what hides a path.
  const isolation = ['--unshare-all', '--die-with-parent', '--new-session', '--cap-drop', 'ALL'];
  const kernel = ['--proc', '/proc', '--ro-bind-try', '/proc/sys', '/proc/sys', '--dev', '/dev'];
  const own = [...NAME_FILES.flatMap((path) => linkedFile(path)), ...mounts].flatMap(mountArgs);
  return [...isolation, ...(network ? ['--share-net'] : []), ...systemArgs, ...kernel, ...own, '--remount-ro', '/'];
}

function mountArgs(mount: Mount): string[] {
  switch (mount.kind) {
    case 'read':
      return ['--ro-bind', mount.from, mount.to];
    case 'write':
      return ['--bind', mount.from, mount.to];
    case 'hide-folder':
      return ['--tmpfs', mount.to];
    case 'hide-file':
      return ['--ro-bind', '/dev/null', mount.to];
  }
}
