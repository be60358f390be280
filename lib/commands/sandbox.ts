import { execFile } from 'node:child_process';
import { lstatSync, readlinkSync } from 'node:fs';
import { promisify } from 'node:util';
import { StepError } from '../common/errors.js';
import type { SandboxMode } from '../types/options.js';

/** Later mounts lie over earlier ones. */
export type Mount =
  { kind: 'read' | 'write'; from: string; to: string } | { kind: 'hide-folder' | 'hide-file'; to: string };

export interface Sandbox {
  mounts: Mount[];
  /** Without it a command still has a loopback of its own. */
  network: boolean;
}

/** A list, and not `/`: a Unix socket stays reachable through a read-only mount. */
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
  '/run/systemd/resolve/stub-resolv.conf',
  '/mnt/wsl/resolv.conf',
];

export const NO_SANDBOX_WARNING =
  'No sandbox: checks, captures and command agents run with all the rights of the worker. They can read the ' +
  "source repository and its history, the rubric's hidden files, the ledger's password and your SSH keys, write " +
  'outside their workspace, and use the network. Install bubblewrap to close these.';

let systemArgs: string[] | undefined;

export function bubblewrapArgs({ mounts, network }: Sandbox): string[] {
  systemArgs ??= SYSTEM_FOLDERS.flatMap((path) => {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (!stats) return [];
    return stats.isSymbolicLink() ? ['--symlink', readlinkSync(path), path] : ['--ro-bind', path, path];
  });
  // Root would otherwise keep the capability to unmount what hides a path.
  const isolation = ['--unshare-all', '--die-with-parent', '--new-session', '--cap-drop', 'ALL'];
  const kernel = ['--proc', '/proc', '--ro-bind-try', '/proc/sys', '/proc/sys', '--dev', '/dev'];
  const own = mounts.flatMap(mountArgs);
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

let probe: Promise<boolean> | undefined;

/** Being installed is not enough: some systems forbid user namespaces. */
export function sandboxWorks(): Promise<boolean> {
  probe ??= promisify(execFile)('bwrap', [...bubblewrapArgs({ mounts: [], network: false }), '--', 'true']).then(
    () => true,
    () => false,
  );
  return probe;
}

export const SANDBOX_MISSING =
  'A sandbox is required, but bubblewrap (bwrap) is missing or may not run on this machine.';

export async function useSandbox(mode: SandboxMode): Promise<boolean> {
  const works = mode !== 'off' && (await sandboxWorks());
  if (mode === 'required' && !works) throw new StepError({ kind: 'person' }, SANDBOX_MISSING);
  return works;
}
