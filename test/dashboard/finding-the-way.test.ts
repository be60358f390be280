import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { inTurns, run, verdict } from '../../examples/model/replies.js';
import { ANSWER_CHECK, answerRepository, folder, rubric, SOLVE, writerOf } from '../support/files.js';
import { latch } from '../support/holds.js';
import { useStack } from '../support/stack.js';
import { soon, useDashboard, widthOf } from './support.js';

const stack = useStack();
const visit = useDashboard(stack);

test('search finds each of its words anywhere in a task, and the counts follow it', async () => {
  const repo = answerRepository();
  const start = (last: string, more = {}) =>
    stack.run({ task: `${'Make it so. '.repeat(20)}\n\n${last}`, repo, writer: writerOf(SOLVE), ...more });
  const [wanted] = await Promise.all([
    start('A Quokka, 100% of a zebra.'),
    start('A quokka, 100 of them.', { shipIt: 'required' }),
  ]);
  const { page, heading } = await visit(repo);
  const filters = () => soon(() => page.locator('.filters a').allTextContents());
  await page.getByRole('searchbox').fill('100 quokka');
  await filters().toEqual(['All 2', 'Needs a person 1', 'Waiting 1', 'Approved 1']);
  await page.getByRole('searchbox').fill('100%  QUOKKA');
  await filters().toEqual(['All 1', 'Needs a person 0', 'Approved 1']);
  expect(await page.locator('.row').textContent()).toContain(wanted.id);
  await page.getByRole('searchbox').fill('quokka okapi');
  await heading('No loop matches').waitFor();
});

test('search keeps every letter that is typed at about the pace at which it searches', async () => {
  const { page } = await visit(folder());
  for (const delay of [150, 160, 170]) {
    await page.getByRole('searchbox').fill('');
    await page.getByRole('searchbox').pressSequentially('clamp page', { delay });
    await soon(() => page.url()).toContain('search=clamp+page');
    expect(await page.getByRole('searchbox').inputValue()).toBe('clamp page');
  }
});

test('back and reload return to the scroll position and the selected row', async () => {
  const repo = answerRepository();
  const { id } = await stack.run({ repo, writer: writerOf(SOLVE) });
  await stack.sql(
    `INSERT INTO loops (id, input_hash, spec, title, source, base_key, max_rounds, task_queue, rubric_version, status, open)
     SELECT 'copy-' || n, '', spec, 'Copy', source, base_key, 3, task_queue, rubric_version, 'cancelled', false
     FROM loops, generate_series(10, 59) n WHERE id = $1`,
    [id],
  );
  const { page, region } = await visit(repo, '/?filter=cancelled');
  const row = page.locator('.row', { hasText: 'copy-45' });
  const place = () =>
    page.evaluate('[scrollY, document.activeElement.getAttribute("href")]') as Promise<[number, string]>;
  await row.focus();
  const before = await place();
  expect(before).toEqual([expect.toSatisfy((top) => top > 1000), '#/loops/copy-45']);

  await page.keyboard.press('Enter');
  await region('Status').waitFor();
  expect((await place())[0]).toBe(0);
  await page.goBack();
  await soon(place).toEqual(before);
  await page.reload();
  await soon(place).toEqual(before);
  await page.keyboard.press('j');
  expect((await place())[1]).toBe('#/loops/copy-46');
});

test("a verdict's link goes to the very file that it cites", async () => {
  const evidence = { run: 'for n in a b c d; do seq 100 > "$COUNTERSIGN_EVIDENCE/$n.txt"; done' };
  const repo = answerRepository({ evidence }, ['It is right.']);
  const task = stack.script((request) => verdict(request, { 1: ['PASS', 'Seen.', ['a.txt', 'c.txt']] }));
  const { id } = await stack.run({ task, repo, writer: writerOf(SOLVE) });
  const { page, link } = await visit(repo, `/loops/${id}?tab=verdicts`);
  await link('c.txt').click();
  await soon(() => page.locator('.evidence pre').count()).toBe(4);
  await soon(async () =>
    Math.abs((await page.locator('.evidence', { hasText: 'c.txt' }).boundingBox())!.y),
  ).toBeLessThan(1);
});

test('Escape keeps a typed note, and after an act the focus is on the status', async () => {
  const repo = answerRepository();
  const { id } = await stack.run({ repo, writer: writerOf(SOLVE, 'touch more'), shipIt: 'required' });
  const { page, button, dialog } = await visit(repo, `/loops/${id}`);
  await button('Revise').click();
  await page.keyboard.type('A long note.');
  await page.keyboard.press('Escape');
  await dialog.waitFor({ state: 'detached' });
  await button('Revise').click();
  expect(await dialog.getByRole('textbox').inputValue()).toBe('A long note.');
  await button('Send back').click();

  await button('Ship round 2').waitFor();
  expect(await page.evaluate('document.activeElement.ariaLabel')).toBe('Status');
  await button('Revise').click();
  expect(await dialog.getByRole('textbox').inputValue()).toBe('');
});

test("the end of a limit is given in the reader's time", async () => {
  const repo = answerRepository();
  const handle = await stack.start({ repo, writer: `command:echo 'retry-after: 3600'; exit 75` });
  const { region } = await visit(repo, `/loops/${handle.id}`);
  await soon(() => region('Status').textContent()).toMatch(/It goes on at \w+ \d+, \d{4}, \d+:\d\d/);
  await handle.cancel();
});

test("a writer's output is followed as it comes, and each entry says what it is", async () => {
  const repo = answerRepository({
    checks: [{ name: 'test', run: 'echo "it is $(cat answer.txt)"; false', retries: 1 }],
  });
  const held = [latch(), latch()];
  const turns = [[run('seq 200; echo first')], [run(`${SOLVE}; seq 200; echo second`)]];
  const task = stack.script(async (request) => {
    await held[request.turn - 1]?.opened;
    return inTurns(request, turns, 'I have <b>tried</b>.');
  });
  const { id } = await stack.start({ task, repo, maxRounds: 1, sandbox: 'off', reviewer: 'command:false' });
  const { page, link, region } = await visit(repo, `/loops/${id}`);
  await region('Status').getByText('Writing').waitFor();
  await link('Watch its output').click();
  const live = page.locator('.output pre');
  await live.getByText(/200\nfirst/).waitFor();
  held[0].open();
  await live.getByText(/200\nsecond/).waitFor();
  expect(await live.evaluate((box) => box.scrollHeight - box.scrollTop - box.clientHeight)).toBeLessThan(20);
  held[1].open();

  await soon(async () => (await page.locator('.output summary').allTextContents()).slice(0, 3)).toEqual([
    '1. writerI have <b>tried</b>.',
    expect.stringMatching(/^2. check:test.*it is 42/),
    expect.stringMatching(/^3. check:test \(retry 1\).*it is 42/),
  ]);
});

test('a delivered document can be downloaded', async () => {
  const dir = folder({ 'bar.md': rubric({ checks: [{ name: 'test', run: 'grep -q Hello letter.txt' }] }) });
  const writer = `command:echo '<b>Hello</b>, é' > letter.txt`;
  const { id } = await stack.run({ document: join(dir, 'letter.txt'), rubric: join(dir, 'bar.md'), writer });
  const { page, link, region } = await visit(dir, `/loops/${id}`);
  await region('Status').getByText(`countersign export ${id} DIR`).waitFor();
  const [download] = await Promise.all([page.waitForEvent('download'), link('Download the document').click()]);
  expect([download.suggestedFilename(), readFileSync(await download.path(), 'utf8')]).toEqual([
    'letter.txt',
    '<b>Hello</b>, é\n',
  ]);
});

test('on a phone the rounds come before the diff, a picked one comes into view, and no page scrolls sideways', async () => {
  const repo = answerRepository({ checks: [ANSWER_CHECK], protect: ['kept.txt'] });
  const { id } = await stack.run({ repo, writer: writerOf(`${SOLVE}; seq 300 > long.txt; touch kept.txt`) });
  const { page, region, heading } = await visit(repo, `/loops/${id}`);
  await page.setViewportSize({ width: 390, height: 800 });
  await page.locator('.diff').first().waitFor();
  const tops = [];
  for (const name of ['Rounds', 'Warnings', 'The round on the screen', 'Details'])
    tops.push((await region(name).boundingBox())!.y);
  expect(tops).toEqual(tops.toSorted((a, b) => a - b));

  await page.setViewportSize({ width: 320, height: 560 });
  await region('Rounds').getByText('Base').click();
  await soon(async () => (await heading('Base').boundingBox())!.y).toSatisfy((top) => top >= 0 && top < 520);
  for (const place of [`/loops/${id}`, '/', '/landings', '/rubrics', '/spend?days=90']) {
    await page.evaluate(`location.hash = '${place}'`);
    await page
      .locator(place.includes(id) ? '.diff' : place.includes('spend') ? '.bars' : '.rows')
      .first()
      .waitFor();
    expect([place, await widthOf(page)]).toEqual([place, 320]);
  }
});
