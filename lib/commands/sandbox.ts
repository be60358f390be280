import { lstatSync, readlinkSync } from 'node:fs';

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
