import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { type IncomingHttpHeaders, request } from 'node:http';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { type Browser, chromium } from 'playwright-core';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { need, pathOf } from '../support/needs.js';
import { CLI } from '../support/stack.js';

/** Runs `countersign dashboard` until the test ends. */
export async function startDashboard(env: NodeJS.ProcessEnv, cwd: string, ...args: string[]) {
  const child = spawn(process.execPath, [CLI, 'dashboard', '--json', ...args], {
    cwd,
    env,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exited = once(child, 'exit');
  const stop = async () => (child.kill('SIGTERM'), (await exited)[0]);
  onTestFinished(stop);
  const [line] = await Promise.race([once(createInterface(child.stdout), 'line'), exited]);
  const url = new URL(JSON.parse(line).url);
  return { url, token: url.searchParams.get('token')!, stop };
}

/** Unlike `fetch`, it lets a test set Host. A body makes it a POST. */
export function ask(url: URL, path: string, headers: Record<string, string> = {}, body?: object) {
  return new Promise<{ status?: number; headers: IncomingHttpHeaders; body: string }>((resolve, reject) => {
    request(new URL(path, url), { method: body ? 'POST' : 'GET', headers, agent: false }, (response) => {
      text(response).then((body) => resolve({ status: response.statusCode, headers: response.headers, body }), reject);
    })
      .on('error', reject)
      .end(body && JSON.stringify(body));
  });
}

/** One Chromium for the tests of a file. Gives a way to open a page, which closes with its test. */
export function useBrowser() {
  let browser: Browser;
  beforeAll(async () => {
    const executablePath = pathOf('chromium');
    if (executablePath) browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
  });
  afterAll(() => browser?.close());

  return async (url: URL, place = '/') => {
    need('chromium');
    const page = await browser.newPage();
    onTestFinished(() => page.close());
    page.setDefaultTimeout(60_000);
    /** Errors of the page's script, and whatever the page's own policy had to block. */
    const problems: string[] = [];
    page.on('pageerror', (error) => problems.push(error.message));
    page.on('console', (message) => /Content Security Policy/.test(message.text()) && problems.push(message.text()));
    await page.goto(`${url.href}#${place}`);
    const button = (name: string) => page.getByRole('button', { name, exact: true });
    const heading = (name: string) => page.getByRole('heading', { name, exact: true });
    return { page, problems, button, heading };
  };
}
