import { lstatSync, readlinkSync } from 'node:fs';
import { type Access, BASH_FLAGS, type Mount, type Sandbox, SYSTEM_FOLDERS } from './sandbox.js';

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
