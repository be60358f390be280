import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { LIMITS } from '../common/limits.js';
import { shellQuote, stoppingAtFailure } from '../common/shell.js';
import { readPlainFile } from '../disk/scan.js';
import type { Server } from '../types/rubric.js';

/** Files in the temp folder. Without a server's `ready`, the command never ran. */
const fileOf = (nth: number, what: 'ready' | 'failed' | 'log'): string => `.countersign-serve-${nth}.${what}`;

// Runs beside the server, since the sandbox's loopback cannot be reached from outside.
// Not with fetch, which refuses ports such as 6000, and the certificate that a local server signs for itself.
const PROBE = `
const [url, failed] = process.argv.slice(1);
const { protocol, hostname, port } = new URL(url);
const status = () => new Promise((resolve) => {
  const options = { agent: false, rejectUnauthorized: false, autoSelectFamily: true, signal: AbortSignal.timeout(5000) };
  const asked = protocol === 'tcp:'
    ? require('net').connect({ ...options, host: hostname.replace(/[[\\]]/g, ''), port }, () => resolve(200))
    : require(protocol.slice(0, -1)).get(url, options, (response) => resolve(response.resume().statusCode));
  asked.on('error', () => resolve(0));
});
(async () => {
  if (!failed) process.exit((await status()) ? 1 : 0);
  for (;;) {
    const seen = await status();
    if (seen && seen < 500) process.exit(0);
    if (require('fs').existsSync(failed)) process.exit(1);
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
})();`;
const BASH = 'bash --norc --noprofile -o pipefail -c';

/** One script that starts each server in turn and then the command, so that all share a sandbox and an end. */
export function withServers(run: string, servers: Server[], ownLoopback: boolean): string {
  if (servers.length === 0) return stoppingAtFailure(run);
  const starts = servers.flatMap((server, nth) => {
    const probe = `${shellQuote(process.execPath)} -e ${shellQuote(PROBE)} ${shellQuote(server.ready)}`;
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

/** What the script left in its temp folder: the first server that never answered, and the output of all. */
export async function afterServers(tmp: string, servers: Server[]): Promise<{ neverReady?: Server; output: string }> {
  let output = '';
  for (const [nth, { ready }] of servers.entries()) {
    const said = (await readPlainFile(join(tmp, fileOf(nth, 'log')), LIMITS.logBytes))?.toString();
    if (said) output += `\nThe server's output${servers.length > 1 ? ` (${ready})` : ''}:\n${said}`;
  }
  return { neverReady: servers.find((_server, nth) => !existsSync(join(tmp, fileOf(nth, 'ready')))), output };
}
