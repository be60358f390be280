import { beforeAll, expect, test } from 'vitest';
import type { Loop } from '../../client/index.js';
import { verdict } from '../../examples/model/replies.js';
import { ANSWER_CHECK, answerRepository, SOLVE, writerOf } from '../support/files.js';
import { useStack } from '../support/stack.js';
import { ask, startDashboard, useBrowser } from './support.js';

const stack = useStack();
const open = useBrowser();

const MARKUP = '<img id=injected src=x onerror=window.ran=1><script>window.ran=1</script>';
const FILES = {
  'markup.txt': `${MARKUP} \u202Edesrever\n`,
  'shots/page.html': `<!doctype html>${MARKUP}`,
  'shots/image.svg': '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><script>window.ran=1</script></svg>',
  'shots/dot.gif': Buffer.from('R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7', 'base64'),
};
let repo: string;
let loop: Loop;

beforeAll(async () => {
  const checks = [{ ...ANSWER_CHECK, run: `cat markup.txt; ${ANSWER_CHECK.run}` }];
  repo = answerRepository(
    { checks, evidence: { run: 'cp shots/* "$COUNTERSIGN_EVIDENCE"' } },
    [`Item \`${MARKUP}\``],
    FILES,
  );
  const task = stack.script((request) => verdict(request, { 1: ['PASS', `Reason ${MARKUP}`, ['dot.gif']] }));
  const writer = writerOf(`${SOLVE}; cp markup.txt '<i id=injected>.txt'`);
  loop = await stack.run({ task: `${MARKUP} ${task}`, repo, writer, shipIt: 'required' });
});

test('what a task, a draft, a check and a reviewer wrote stays text', async () => {
  const { url } = await startDashboard(stack.env, repo, '--as', `"><i id=injected>`);
  const { page, problems } = await open(url);
  const staysText = async (where: string, text: string) => {
    await page.locator(where, { hasText: text }).first().waitFor();
    expect(await page.locator('#injected').count()).toBe(0);
  };
  await staysText('.row', MARKUP);
  await page.locator('.row').click();
  await staysText('.diff', `${MARKUP} \\u{202e}desrever`);
  await page.getByRole('link', { name: 'Verdicts' }).click();
  await staysText('.verdicts', `Reason ${MARKUP}`);
  await page.getByRole('link', { name: 'Output' }).click();
  await page.getByText('check:test').click();
  await staysText('pre', MARKUP);
  await page.getByRole('link', { name: 'Evidence' }).click();
  await staysText('.evidence pre', `<!doctype html>${MARKUP}`);
  await staysText('.evidence:has(img)', `Reason ${MARKUP}`);
  expect(await page.locator('.evidence img').evaluate((img: any) => img.decode().then(() => img.naturalWidth))).toBe(1);
  expect(await page.evaluate('window.ran')).toBeUndefined();
  expect(problems).toEqual([]);
});

test('evidence that is HTML or SVG cannot run, whatever type the ledger gives it', async () => {
  const { url, token } = await startDashboard(stack.env, repo);
  const { page } = await open(url);
  for (const [name, type] of Object.entries({ 'page.html': 'text/html', 'image.svg': 'image/svg+xml' })) {
    await stack.sql('UPDATE evidence SET media_type = $2 WHERE name = $1', [name, type]);
    const response = await page.goto(
      `${url.origin}/api/loops/${loop.id}/rounds/1/evidence?name=${name}&token=${token}`,
    );
    expect(response!.headers()).toMatchObject({
      'content-type': 'text/plain; charset=utf-8',
      'x-content-type-options': 'nosniff',
      'content-security-policy': expect.stringMatching(/^sandbox;/),
    });
    expect(await page.evaluate('[window.ran, window.origin, document.body.textContent]')).toEqual([
      undefined,
      'null',
      FILES[`shots/${name}`],
    ]);
  }
});

test('a request without the token, or from another host or origin, reads and does nothing', async () => {
  const { url, token } = await startDashboard(stack.env, repo);
  const bearer = { Authorization: `Bearer ${token}` };
  const [read, ship] = [`/api/loops/${loop.id}`, `/api/loops/${loop.id}/ship`];
  const draft = { draft: loop.rounds[0].draft };
  const cases: [number, string, Record<string, string>, object?][] = [
    [200, read, bearer],
    [200, read, { ...bearer, Host: `localhost:${url.port}` }],
    [401, '/', {}],
    [401, '/main.js', {}],
    [401, read, {}],
    [401, `${read}/rounds/1/evidence?name=dot.gif`, {}],
    [401, `${read}?token=${token.slice(0, -1)}`, {}],
    [401, `${ship}?token=${token}`, {}, draft],
    [403, read, { ...bearer, Host: `rebound.example:${url.port}` }],
    [403, read, { ...bearer, Host: `localhost.rebound.example:${url.port}` }],
    [403, ship, { ...bearer, Origin: 'https://elsewhere.example' }, draft],
    [403, ship, { ...bearer, Origin: 'http://127.0.0.1:1' }, draft],
    [403, ship, { ...bearer, Origin: 'null' }, draft],
    [400, ship, bearer, {}],
    [400, ship, bearer, { ...draft, as: 'another@example.com' }],
    [400, '/api/loops/no-such-loop', bearer],
    [400, '/api/loops?page=-1', bearer],
  ];
  for (const [status, ...request] of cases)
    expect([(await ask(url, ...request)).status, ...request]).toEqual([status, ...request]);
  expect(await stack.countersign.get(loop.id).status()).toMatchObject({ status: 'waiting', acts: [] });

  const { headers } = await ask(url, url.href);
  expect(url.hostname).toBe('127.0.0.1');
  expect(headers['set-cookie']).toBeUndefined();
  expect(headers['content-security-policy']).toMatch(/^default-src 'none'; script-src 'self';/);
  const taken = await stack.cli(['dashboard', '--port', url.port]);
  expect(taken).toMatchObject({ code: 2, stderr: expect.stringContaining('cannot be used') });
});

test('among 10,000 loops the inbox puts the one that waits first, and pages, filters and searches', async () => {
  await stack.sql(
    `INSERT INTO loops (id, input_hash, spec, title, source, base_key, max_rounds, task_queue, rubric_version, status, open, created_at)
     SELECT 'bulk-' || n, '', spec, 'Task ' || n, source, base_key, 3, task_queue, rubric_version,
            CASE WHEN n % 1000 = 0 THEN 'failed' ELSE 'approved' END, false, now() + n * interval '1 ms'
     FROM loops, generate_series(1, 10000) n`,
  );
  const { page } = await open((await startDashboard(stack.env, repo)).url);
  const titles = () => expect.poll(() => page.locator('.row b').allTextContents(), { timeout: 60_000 });
  const tasks = (from: number, length: number, step = 1) => Array.from({ length }, (_, i) => `Task ${from - i * step}`);
  await titles().toEqual([loop.title, ...tasks(10_000, 49)]);
  await page.getByRole('link', { name: 'Next' }).click();
  await titles().toEqual(tasks(9951, 50));
  await page.getByRole('link', { name: 'Failed 10', exact: true }).click();
  await titles().toEqual(tasks(10_000, 10, 1000));
  await page.keyboard.press('/');
  await page.keyboard.type('-7000 task');
  await titles().toEqual(['Task 7000']);
});
