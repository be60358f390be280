// A program that asks whether a check's server is up. It runs in the check's sandbox, whose loopback cannot be reached
// from outside. This package is not mounted there, so the compiled text is given to "node -e": import only from Node.
//
//   URL              exits with 0 if nothing answers there
//   URL FAILED_FILE  exits with 0 once the server answers, or with 1 once that file exists
import { existsSync } from 'node:fs';
import * as http from 'node:http';
import * as https from 'node:https';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

const TIMEOUT_MS = 5000;
const POLL_MS = 100;

const [url = '', failedFile] = process.argv.slice(1);
if (failedFile) process.exit((await comesUp(failedFile)) ? 0 : 1);
else process.exit((await status()) === null ? 0 : 1);

async function comesUp(failed: string): Promise<boolean> {
  for (;;) {
    const code = await status();
    if (code !== null && code < 500) return true;
    if (existsSync(failed)) return false;
    await sleep(POLL_MS);
  }
}

/** The HTTP status, or null if nothing answers. An open TCP port counts as 200. */
function status(): Promise<number | null> {
  const { protocol, hostname, port } = new URL(url);
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const options = { agent: false, rejectUnauthorized: false, autoSelectFamily: true, signal };
  // Not fetch: it refuses ports such as 6000, and self-signed certificates.
  const client = protocol === 'https:' ? https : http;
  return new Promise((resolve) => {
    const request =
      protocol === 'tcp:'
        ? connect({ ...options, host: hostname.replace(/[[\]]/g, ''), port: Number(port) }, () => resolve(200))
        : client.get(url, options, (response) => resolve(response.resume().statusCode ?? null));
    request.on('error', () => resolve(null));
  });
}
