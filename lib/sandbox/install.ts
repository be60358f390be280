import { existsSync, mkdirSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { readText } from '../stack/files.js';
import { condaSources, install, type InstallContext, runInstaller, type Source } from '../stack/install.js';
import { onPath } from '../stack/tools.js';

/** Fetches bubblewrap into the user's cache, with no root. Resolves to its path. */
export function installBubblewrap(context: InstallContext): Promise<string> {
  const fromApt = onPath('apt-get', context.env).length > 0 ? [aptSource(context)] : [];
  const sources = [...fromApt, ...condaSources(['bubblewrap'], context)];
  return install({ title: 'bubblewrap', entry: 'bubblewrap', program: 'bwrap', sources, advice: '' }, context);
}

/** Apt only downloads, with package lists of its own, since a fresh system has none. */
function aptSource(context: InstallContext): Source {
  return {
    name: "the system's packages",
    async install(folder) {
      const apt = join(folder, 'apt');
      mkdirSync(join(apt, 'lists/partial'), { recursive: true });
      const settings = [`Dir::State::Lists=${apt}/lists`, `Dir::Cache=${apt}`, 'Acquire::Retries=0'];
      const options = ['-qq', ...settings.flatMap((setting) => ['-o', setting])];
      await runInstaller('apt-get', [...options, 'update'], context);
      await runInstaller('apt-get', [...options, 'download', 'bubblewrap'], context, apt);
      const archive = readdirSync(apt).find((name) => name.endsWith('.deb')) ?? '';
      await runInstaller('dpkg-deb', ['-x', join(apt, archive), folder], context);
      symlinkSync('usr/bin', join(folder, 'bin'));
      rmSync(apt, { recursive: true });
    },
  };
}

/** What this machine's settings say about the user namespaces that bubblewrap needs. */
export interface Host {
  /** The text of /etc/os-release. */
  release: string;
  hasSystemCopy: boolean;
  isContainer: boolean;
  /** A kernel setting, by its name. Empty where there is none. */
  sysctl: (name: string) => string;
}

export function thisHost(env: NodeJS.ProcessEnv): Host {
  return {
    release: readText('/etc/os-release'),
    hasSystemCopy: onPath('bwrap', env).length > 0,
    isContainer: ['/.dockerenv', '/run/.containerenv'].some((mark) => existsSync(mark)),
    sysctl: (name) => readText(`/proc/sys/${name.replace('.', '/')}`).trim(),
  };
}

const INSTALLERS: [family: RegExp, command: string][] = [
  [/debian|ubuntu/, 'sudo apt-get update && sudo apt-get install bubblewrap'],
  [/fedora|rhel/, 'sudo dnf install bubblewrap'],
  [/arch/, 'sudo pacman -S bubblewrap'],
  [/suse/, 'sudo zypper install bubblewrap'],
  [/alpine/, 'sudo apk add bubblewrap'],
];

const PERMIT_IN_APPARMOR = [
  'sudo apt-get update && sudo apt-get install bubblewrap apparmor-profiles',
  'sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/',
  'sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict',
];
const CONTAINER_OPTIONS = ['seccomp', 'apparmor', 'systempaths'].map((name) => `--security-opt ${name}=unconfined`);

/** What to type so that bubblewrap works on a machine. */
export function remedyFor({ release, hasSystemCopy, isContainer, sysctl }: Host): string {
  const toType = (lead: string, commands: string[]): string => [lead, ...commands].join('\n  ');
  if (!isContainer && sysctl('kernel.apparmor_restrict_unprivileged_userns') === '1')
    return toType('AppArmor forbids the namespaces that it needs. To permit them, once:', PERMIT_IN_APPARMOR);

  const family = (release.match(/^ID(_LIKE)?=.*/gm) ?? []).join();
  const installer = INSTALLERS.find(([pattern]) => pattern.test(family))?.[1];
  const commands = [
    !hasSystemCopy && (installer ?? "# Install bubblewrap with this system's package manager."),
    sysctl('kernel.unprivileged_userns_clone') === '0' && 'sudo sysctl -w kernel.unprivileged_userns_clone=1',
    sysctl('user.max_user_namespaces') === '0' && 'sudo sysctl -w user.max_user_namespaces=15000',
    isContainer && `# Start this container with: docker run ${CONTAINER_OPTIONS.join(' ')} …`,
  ].filter((command) => command !== false);
  const reinstall = ['# Remove that program, so that a working one is used or fetched. Or:', installer ?? []].flat();
  return toType('To get one:', commands.length > 0 ? commands : reinstall);
}
