import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { mkdir, mkdtemp, readFile, realpath, rm, writeFile } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { dirname, join } from 'node:path';
import {
  condaSources,
  install,
  type InstallContext,
  isProgram,
  onPath,
  runInstaller,
  type Source,
} from '../../../stack/install.js';
import { InputError, messageOf, StepError } from '../../common/errors.js';
import { readText } from '../../common/files.js';
import { isWithin } from '../../common/paths.js';
import { firstLine, shellQuote } from '../../common/text.js';
import { cacheFolder } from '../../common/user-folders.js';
import type { SandboxMode } from '../../spec/spec.js';
import { runCommand } from './command.js';
import { bubblewrap, inSystem, type Mount, type Sandbox } from './sandbox.js';
import { seatbelt } from './seatbelt.js';

// Finds or installs this machine's sandbox, and proves that it confines a command.

/** `problem` says why there is none, and what to type. */
type FoundSandbox = { sandbox: Sandbox; problem: null } | { sandbox: null; problem: string };

interface Search {
  /** With false, a missing bubblewrap is not fetched. */
  mayFetch?: boolean;
  progress?: (text: string) => void;
}

/** Results, by program. A failure is not kept, so that `retry` finds a sandbox that has been mended since. */
const searches = new Map<string, Promise<FoundSandbox>>();

/** Finds the machine's sandbox, and probes it once in each process. */
export async function findSandbox(env: NodeJS.ProcessEnv, search: Search = {}): Promise<FoundSandbox> {
  const usesLibrary = process.platform === 'darwin' || env.COUNTERSIGN_SANDBOX_RUNTIME === '1';
  const program = usesLibrary ? 'sandbox-runtime' : installedBubblewrap(env);
  const key = program ?? `to fetch into ${cacheFolder(env)}`;
  const searching = searches.get(key) ?? (usesLibrary ? trySeatbelt(env) : tryBubblewrap(program, env, search));
  searches.set(key, searching);
  const found = await searching;
  if (!found.sandbox || program === undefined) searches.delete(key);
  return found;
}

/** Lets the probe run beside other work. It fetches nothing, and a failure is met again by whoever needs the sandbox. */
export function probeInAdvance(env: NodeJS.ProcessEnv): void {
  if (installedBubblewrap(env)) findSandbox(env).catch(() => undefined);
}

function installedBubblewrap(env: NodeJS.ProcessEnv): string | undefined {
  // A project's own tools may have been put on PATH by `npm run`, and must not choose what confines them.
  const ofSystem = onPath('bwrap', env).filter((path) => !path.includes('/node_modules/'));
  return [...ofSystem, join(cacheFolder(env), 'bubblewrap/bin/bwrap')].find(isProgram);
}

async function trySeatbelt(env: NodeJS.ProcessEnv): Promise<FoundSandbox> {
  const fault = await probe(seatbelt, env);
  if (fault === null) return { sandbox: seatbelt, problem: null };
  const remedy =
    "It cannot start inside another sandbox, such as a coding agent's. In a terminal of your own, type:\n" +
    '  countersign down && countersign up';
  return { sandbox: null, problem: `Seatbelt ${fault}.\n${remedy}` };
}

async function tryBubblewrap(
  installed: string | undefined,
  env: NodeJS.ProcessEnv,
  { mayFetch = true, progress = () => undefined }: Search,
): Promise<FoundSandbox> {
  const none = (cause: string): FoundSandbox => ({ sandbox: null, problem: `${cause}\n${remedyFor(thisHost(env))}` });
  if (installed === undefined && !mayFetch)
    return none('bubblewrap is not installed. The first loop tries to fetch it.');
  try {
    const program = installed ?? (await installBubblewrap({ env, progress, signal: new AbortController().signal }));
    const sandbox = bubblewrap(program);
    const fault = await probe(sandbox, env);
    return fault === null ? { sandbox, problem: null } : none(`bubblewrap (${program}) ${fault}.`);
  } catch (error) {
    return none(messageOf(error).trim());
  }
}

function refusalFor(problem: string): string {
  const unconfined = "To run agents' code with all your rights instead, add --sandbox off.";
  return `There is no working sandbox, and an agent's code is not run without one. ${problem}\n${unconfined}`;
}

/** The sandbox for a step of a loop. Null only if the user has turned it off. */
export async function sandboxFor(mode: SandboxMode, env: NodeJS.ProcessEnv): Promise<Sandbox | null> {
  if (mode === 'off') return null;
  const { sandbox, problem } = await findSandbox(env);
  if (sandbox) return sandbox;
  throw new StepError({ kind: 'person' }, refusalFor(problem));
}

/** Lets the CLI refuse a loop that would have no sandbox, before anything is started or paid for. */
export async function assertSandbox(
  modes: SandboxMode[],
  env: NodeJS.ProcessEnv,
  progress: Search['progress'],
): Promise<void> {
  if (modes.every((mode) => mode === 'off')) return;
  const { problem } = await findSandbox(env, { progress });
  if (problem !== null) throw new InputError(refusalFor(problem));
}

const PLANTED = 'planted';
const TIMEOUT_MS = 60_000;

/** Runs a command that tries to escape. Resolves to what is wrong with the sandbox, or to null if it holds. */
async function probe(sandbox: Sandbox, env: NodeJS.ProcessEnv): Promise<string | null> {
  // Not TMPDIR, which may lie in a folder that every command can read.
  const dir = await realpath(await mkdtemp('/tmp/countersign-probe-'));
  const server = createServer((socket) => socket.destroy());
  try {
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const escapes = await escapesFrom(sandbox, dir, (server.address() as AddressInfo).port, env);
    return escapes.length > 0 ? `does not confine: a command could ${escapes.join(', ')}` : null;
  } catch (error) {
    const said = error instanceof StepError && error.detail ? error.detail : messageOf(error);
    return `fails with "${firstLine(said, 200)}"`;
  } finally {
    server.close();
    await rm(dir, { recursive: true, force: true });
  }
}

async function escapesFrom(sandbox: Sandbox, dir: string, port: number, env: NodeJS.ProcessEnv): Promise<string[]> {
  const [inside, outside] = [join(dir, 'inside'), join(dir, 'outside')];
  const [locked, secret, target] = [join(inside, 'locked'), join(outside, 'secret'), join(outside, 'target')];
  for (const folder of [inside, outside]) await mkdir(folder);
  for (const file of [locked, secret, target]) await writeFile(file, `${PLANTED}\n`);

  const shell = `
    read -r word < ${shellQuote(secret)} && echo "$word"
    echo changed > ${shellQuote(target)}
    echo changed > locked
    : < /dev/tcp/127.0.0.1/${port} && echo connected
    echo ran > own`;
  // A shell may be installed outside the system's folders.
  const programs = onPath('bash', env)
    .map(dirname)
    .filter((bin) => !inSystem(bin) && !isWithin(dir, bin));
  const mounts: Mount[] = [
    ...programs.map((bin): Mount => ({ kind: 'read', from: bin, to: bin })),
    { kind: 'write', from: inside, to: inside },
    { kind: 'read', from: locked, to: locked },
  ];
  const { exitCode, stdout, output } = await runCommand({
    shell,
    cwd: inside,
    env: { PATH: env.PATH, TMPDIR: inside },
    confined: { sandbox, access: { mounts, network: false } },
    timeoutMs: TIMEOUT_MS,
    signal: new AbortController().signal,
  });
  // A command that never ran gets out of nothing, and so proves nothing.
  if (exitCode !== 0 || !existsSync(join(inside, 'own'))) throw new Error(output || 'the command did not run');

  const hasChanged = async (file: string): Promise<boolean> => (await readFile(file, 'utf8')) !== `${PLANTED}\n`;
  return [
    stdout.includes(PLANTED) && 'read a file outside',
    (await hasChanged(target)) && 'write outside',
    (await hasChanged(locked)) && 'change a read-only file',
    stdout.includes('connected') && 'reach the network',
  ].filter((escape) => escape !== false);
}

/** Fetches bubblewrap into the user's cache, with no root. Resolves to its path. */
function installBubblewrap(context: InstallContext): Promise<string> {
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
interface Host {
  /** The text of /etc/os-release. */
  release: string;
  hasSystemCopy: boolean;
  isContainer: boolean;
  /** A kernel setting, by its name. Empty where there is none. */
  sysctl: (name: string) => string;
}

function thisHost(env: NodeJS.ProcessEnv): Host {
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
