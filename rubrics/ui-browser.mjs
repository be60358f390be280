// Drives headless Chromium over the DevTools protocol, so that a capture needs no package installed.
import { spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export function findBrowser() {
  const names = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable'];
  return [
    process.env.CHROME_BIN ?? '',
    ...names.flatMap((name) => (process.env.PATH ?? '').split(':').map((dir) => join(dir, name))),
    '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome',
    '/Applications/Chromium.app/Contents/MacOS/Chromium',
  ].find((path) => existsSync(path));
}

/** Opens one tab. `send` calls a protocol method in it, and `events` emits its protocol events. */
export async function openTab() {
  const program = findBrowser();
  if (!program) {
    throw new Error('No Chromium or Chrome was found. Install one, or set CHROME_BIN and list it in `evidence.env`.');
  }
  const profile = mkdtempSync(join(tmpdir(), 'chromium-'));
  // Chromium's own sandbox cannot start inside the one that the capture runs in.
  const flags = ['--headless', '--no-sandbox', '--disable-gpu', '--disable-dev-shm-usage', '--hide-scrollbars'];
  const quiet = ['--no-first-run', '--disable-background-networking', '--disable-component-update'];
  const browser = spawn(program, [...flags, ...quiet, '--remote-debugging-pipe', `--user-data-dir=${profile}`], {
    stdio: ['ignore', 'ignore', 'pipe', 'pipe', 'pipe'],
  });
  const [, , errors, requests, replies] = browser.stdio;
  let said = '';
  errors.on('data', (chunk) => (said = (said + chunk).slice(-2000)));
  // A broken pipe means that the browser has exited, which each call reports.
  for (const pipe of [requests, replies]) pipe.on('error', () => {});
  const exited = once(browser, 'exit').then(() => [{ error: { message: `the browser exited.\n${said}` } }]);

  const events = new EventEmitter();
  let unfinished = '';
  replies.setEncoding('utf8').on('data', (chunk) => {
    const messages = (unfinished + chunk).split('\0');
    unfinished = messages.pop();
    for (const message of messages.map((text) => JSON.parse(text))) {
      events.emit(message.method ?? `reply ${message.id}`, message.params ?? message);
    }
  });

  let lastId = 0;
  async function call(method, params, sessionId) {
    const id = ++lastId;
    requests.write(`${JSON.stringify({ id, method, params, sessionId })}\0`);
    const [{ result, error }] = await Promise.race([once(events, `reply ${id}`), exited]);
    if (error) throw new Error(`${method} failed: ${error.message}`);
    return result;
  }

  const { targetId } = await call('Target.createTarget', { url: 'about:blank' });
  const { sessionId } = await call('Target.attachToTarget', { targetId, flatten: true });
  return {
    events,
    send: (method, params = {}) => call(method, params, sessionId),
    async close() {
      await call('Browser.close').catch(() => {});
      await exited;
      rmSync(profile, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
