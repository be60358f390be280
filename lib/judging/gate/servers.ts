import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { LIMITS } from '../../common/limits.js';
import { packagePath } from '../../common/package.js';
import { shellQuote } from '../../common/text.js';
import { queuedFor } from '../../common/waits.js';
import type { Server } from '../../rubric/rubric.js';
import { stoppingAtFailure } from '../../workspace/commands/shell.js';
import { readPlainFile } from '../../workspace/disk/scan.js';
import type { Harness } from './harness.js';

// Starts the servers that a command needs, within its sandbox.

/** Locks each port while `work` runs on the machine's own loopback. Locking in sorted order prevents deadlock. */
export function withPorts<T>(harness: Harness, ports: string[], work: () => Promise<T>): Promise<T> {
  const [first, ...rest] = [...new Set(ports)].toSorted();
  if (first === undefined) return work();
  const { disk, waits } = harness;
  return queuedFor(
    waits,
    'port',
    (next) => disk.inTurn(`port:${first}`, next),
    () => withPorts(harness, rest, work),
  );
}

/** Marker and log files in the temp folder. If a server's `ready` file is missing, the command never ran. */
const fileOf = (nth: number, what: 'ready' | 'failed' | 'log'): string => `.countersign-serve-${nth}.${what}`;

const BASH = 'bash --norc --noprofile -o pipefail -c';

/** One script that starts each server and then the command, so that they share a sandbox and stop together. */
export function withServers(run: string, servers: Server[], ownLoopback: boolean): string {
  if (servers.length === 0) return stoppingAtFailure(run);
  const starts = servers.flatMap((server, nth) => {
    const probe = probeCommand(server.ready);
    const [ready, failed, log] = (['ready', 'failed', 'log'] as const).map((what) => `"$TMPDIR/${fileOf(nth, what)}"`);
    // Somebody else's server on that port would be judged in place of the draft's.
    const portIsFree = `${probe} || { echo 'Something else already answers at' ${shellQuote(server.ready)}; exit 1; }`;
    return [
      ...(ownLoopback ? [] : [portIsFree]),
      `( ${BASH} ${shellQuote(stoppingAtFailure(server.run))} || : >${failed} ) >${log} 2>&1 </dev/null &`,
      `${probe} ${failed} || exit 1`,
      `: >${ready}`,
    ];
  });
  return [...starts, `exec ${BASH} ${shellQuote(stoppingAtFailure(run))}`].join('\n');
}

function probeCommand(url: string): string {
  const program = readFileSync(packagePath('dist/lib/judging/gate/probe-server-main.js'), 'utf8');
  return [process.execPath, '--input-type=module', '-e', program, url].map(shellQuote).join(' ');
}

/** What the script left in its temp folder: the first server that never answered, and the output of all. */
export async function afterServers(tmp: string, servers: Server[]): Promise<{ neverReady?: Server; output: string }> {
  let output = '';
  for (const [nth, { ready }] of servers.entries()) {
    const said = (await readPlainFile(join(tmp, fileOf(nth, 'log')), LIMITS.logBytes))?.toString();
    if (said) output += `\nThe server's output${servers.length > 1 ? ` (${ready})` : ''}:\n${said}`;
  }
  return { neverReady: servers.find((_server, nth) => !existsSync(join(tmp, fileOf(nth, 'ready')))), output };
}
