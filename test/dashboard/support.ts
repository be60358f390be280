import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { type IncomingHttpHeaders, request } from 'node:http';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { type Browser, chromium, type Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { need, pathOf } from '../support/needs.js';
import { CLI, type TestStack } from '../support/stack.js';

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
    const region = (name: string | RegExp) => page.getByRole('region', { name, exact: true });
    const link = (name: string | RegExp) => page.getByRole('link', { name, exact: true });
    return { page, problems, button, heading, region, link, dialog: page.getByRole('dialog') };
  };
}

/** Gives a way to start a dashboard in a repository, and open one of its pages. */
export function useDashboard(stack: TestStack) {
  const open = useBrowser();
  return async (repo: string, place = '/', ...args: string[]) =>
    open((await startDashboard(stack.env, repo, ...args)).url, place);
}

/** As `expect.poll`, with the patience that a busy machine needs. */
export const soon = <T>(probe: () => T | Promise<T>) => expect.poll(probe, { timeout: 60_000 });

/** Has the page take its tab for hidden, or shown again. Headless Chromium has no tabs to switch between. */
export const setHidden = (page: Page, hidden: boolean) =>
  page.evaluate(`Object.defineProperty(document, 'hidden', { value: ${hidden}, configurable: true });
                 document.dispatchEvent(new Event('visibilitychange'))`);

/** More than the window's, where the page or an open dialog scrolls sideways. */
export const widthOf = (page: Page) =>
  page.evaluate(`Math.max(document.documentElement.scrollWidth,
    ...[...document.querySelectorAll('dialog')].map((one) => innerWidth + one.scrollWidth - one.clientWidth))`);
