import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readFile, realpath, rm, writeFile } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { messageOf, StepError } from '../common/errors.js';
import { isWithin } from '../common/paths.js';
import { shellQuote } from '../common/shell.js';
import { firstLine } from '../common/text.js';
import { onPath } from '../stack/tools.js';
import { runCommand } from './command.js';
import { inSystem, type Mount, type Sandbox } from './sandbox.js';

const PLANTED = 'planted';
const TIMEOUT_MS = 60_000;

/** Runs a command that tries to escape. Resolves to what is wrong with the sandbox, or to null if it holds. */
export async function probe(sandbox: Sandbox, env: NodeJS.ProcessEnv): Promise<string | null> {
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
