import { shellQuote, stoppingAtFailure } from '../common/shell.js';

/** Left in the temp folder once the server answers. Without it the command never ran. */
export const READY_MARK = '.countersign-ready';

// Runs beside the server, since the sandbox's loopback cannot be reached from outside.
// Not with fetch, which refuses ports such as 6000, and the certificate that a local server signs for itself.
const PROBE = `
const [url, pid] = process.argv.slice(1);
const status = () => new Promise((resolve) => {
  const options = { agent: false, rejectUnauthorized: false, signal: AbortSignal.timeout(5000) };
  const { get } = require(new URL(url).protocol.slice(0, -1));
  get(url, options, (response) => resolve(response.resume().statusCode)).on('error', () => resolve(0));
});
(async () => {
  if (!pid) process.exit((await status()) ? 1 : 0);
  for (;;) {
    const seen = await status();
    if (seen && seen < 500) process.exit(0);
    if (require('fs').existsSync(process.env.TMPDIR + '/.countersign-serve-failed')) process.exit(1);
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
})();`;

/** One script that starts the server, waits for it and runs the command, so that all share a sandbox and an end. */
export function withServer(run: string, serve: { run: string; ready: string }, ownLoopback: boolean): string {
  const probe = `${shellQuote(process.execPath)} -e ${shellQuote(PROBE)} ${shellQuote(serve.ready)}`;
  const bash = 'bash --norc --noprofile -o pipefail -c';
  const log = '"$TMPDIR/.countersign-serve.log"';
  // Somebody else's server on that port would be judged in place of the draft's.
  const portIsFree = `${probe} || { echo 'Something else already answers at' ${shellQuote(serve.ready)}; exit 1; }`;
  return [
    ...(ownLoopback ? [] : [portIsFree]),
    `( ${bash} ${shellQuote(stoppingAtFailure(serve.run))} || : >"$TMPDIR/.countersign-serve-failed" ) >${log} 2>&1 </dev/null &`,
    `${probe} $! || exit 1`,
    `: >"$TMPDIR/${READY_MARK}"`,
    `exec ${bash} ${shellQuote(stoppingAtFailure(run))}`,
  ].join('\n');
}

export const SERVER_LOG = '.countersign-serve.log';
