// macOS's sandbox, through @anthropic-ai/sandbox-runtime. That library also has a back end for Linux, where the tests
// run this file. Its manager keeps one network policy for a whole process, so its wrappers are called directly.
import { readdirSync, realpathSync } from 'node:fs';
import type { MacOSSandboxParams } from '@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js';
import { isWithin } from '../../common/paths.js';
import { shellQuote } from '../../common/text.js';
import { type Access, BASH_FLAGS, inSystem, type Mount, type Sandbox, withWatchdog } from './sandbox.js';

const IS_MAC = process.platform === 'darwin';
const MARK = 'started';

/** Folders at the root that programs need, besides the system's. */
const OPEN = ['/dev', '/proc', '/sys', '/nix', '/System', '/Library', '/Applications', '/private'];
/** Where macOS keeps users' files under one of those. */
const CLOSED_ON_MAC = ['/private/tmp', '/private/var/tmp', '/private/var/folders', '/private/var/root'];
const DEVICES = ['/dev/null', '/dev/stdout', '/dev/stderr', '/dev/fd', '/dev/dtracehelper'];

export const seatbelt: Sandbox = {
  kind: IS_MAC ? 'seatbelt' : 'bubblewrap',
  isolates: false,
  async launch(access, { shell, cwd, env }) {
    // The library names a temp folder of its own, which all commands would share.
    const inner = ['env', `TMPDIR=${env.TMPDIR}`, 'bash', ...BASH_FLAGS, shell].map(shellQuote).join(' ');
    const wrapped = await wrap(policyOf(access, `echo ${MARK} >&3 && exec ${inner} 3<&-`));
    return { ...withWatchdog(wrapped, [], cwd), hasRunMark: MARK };
  },
};

/** Seatbelt allows every read that is not denied, so the policy denies all folders except the system's. */
export function policyOf({ mounts, network, hasServers }: Access, command: string): MacOSSandboxParams {
  const pathsOf = (...kinds: Mount['kind'][]): string[] =>
    mounts.filter(({ kind }) => kinds.includes(kind)).map(({ to }) => realpathSync(to));
  const writable = pathsOf('write');
  const readable = pathsOf('read');
  return {
    command,
    readConfig: {
      denyOnly: [...closedFolders(), ...pathsOf('hide-folder', 'hide-file')],
      allowWithinDeny: [...writable, ...readable],
    },
    writeConfig: {
      allowOnly: [...DEVICES, ...writable],
      denyWithinAllow: readable.filter((path) => writable.some((folder) => isWithin(path, folder))),
    },
    needsNetworkRestriction: !network,
    // It opens every port of this machine, so only a check with `serve` gets it.
    allowLocalBinding: hasServers,
    allowUnixSockets: writable,
    // Go asks a service of the system to verify a certificate.
    enableWeakerNetworkIsolation: network,
    allowGitConfig: true,
    allowPty: true,
  };
}

function closedFolders(): string[] {
  const atRoot = readdirSync('/', { withFileTypes: true }).filter((entry) => entry.isDirectory());
  const closed = atRoot.map(({ name }) => `/${name}`).filter((path) => !inSystem(path) && !OPEN.includes(path));
  return IS_MAC ? [...closed, ...CLOSED_ON_MAC] : closed;
}

async function wrap(policy: MacOSSandboxParams): Promise<string> {
  if (IS_MAC) {
    const mac = await import('@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js');
    return mac.wrapCommandWithSandboxMacOS(policy);
  }
  const linux = await import('@anthropic-ai/sandbox-runtime/dist/sandbox/linux-sandbox-utils.js');
  // Its filter for sockets is a program in this package, which a command cannot read.
  return linux.wrapCommandWithSandboxLinux({ ...policy, allowAllUnixSockets: true });
}
