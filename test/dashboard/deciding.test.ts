import { expect, test } from 'vitest';
import { failing, verdict, writeFiles as reply } from '../../examples/model/replies.js';
import { calculator, RENAME } from '../support/calculator.js';
import { ANSWER_CHECK, answerRepository, branch, git, OWNER, printVerdict, SOLVE, writerOf } from '../support/files.js';
import { latch } from '../support/holds.js';
import { until, useStack } from '../support/stack.js';
import { startDashboard, useBrowser } from './support.js';

const stack = useStack();
const open = useBrowser();

test('a waiting loop is found by keyboard, sent back, watched and shipped', async () => {
  const repo = answerRepository();
  const { url } = await startDashboard(stack.env, repo);
  const { page, problems, button, heading } = await open(url);
  await heading('No loops yet').waitFor();

  const writer = writerOf(SOLVE, 'echo "Six sevens." > why.txt');
  const { id } = await stack.start({ repo, writer, shipIt: 'required' });
  await page.getByRole('region', { name: 'Needs a person' }).getByText(id).waitFor();
  await page.keyboard.press('j');
  await page.keyboard.press('Enter');
  await button('Revise').click();
  await page.getByLabel('What should the writer change?').fill('Say why.');
  await button('Send back').click();

  await page.getByRole('link', { name: 'Since round 1' }).click();
  await expect
    .poll(() => page.locator('.diff .added').allTextContents(), { timeout: 60_000 })
    .toEqual(['1+Six sevens.']);
  await button('Ship round 2').click();
  await button('Ship it').click();
  await heading('Approved').waitFor();
  expect(git(repo, 'show', `countersign/${id}:why.txt`)).toBe('Six sevens.');
  expect((await stack.countersign.get(id).status()).acts).toMatchObject([
    { kind: 'revise', by: OWNER, note: 'Say why.', accepted: true },
    { kind: 'ship', by: OWNER, accepted: true },
  ]);
  expect(problems).toEqual([]);
});

test('one finding of two is dismissed, and then the other', async () => {
  const repo = answerRepository({}, ['It is right.']);
  const found = failing('It is wrong.', { title: 'No unit' }, { title: '<i>No reason</i>' });
  const task = stack.script((request) => verdict(request, { 1: found }));
  const { id } = await stack.run({ task, repo, writer: writerOf(SOLVE), maxRounds: 1 });
  const { page, problems, button, heading } = await open((await startDashboard(stack.env, repo)).url, `/loops/${id}`);
  for (const label of ['<i>No reason</i>', 'No unit']) {
    const standing = page.getByRole('region', { name: 'Still against the best draft' });
    await standing.locator('li', { hasText: label }).getByRole('button', { name: 'Dismiss' }).click();
    await page.getByRole('dialog').getByText(label).waitFor();
    await page.getByLabel('Why does it not count?').fill(`Not needed: ${label}`);
    await button('Dismiss it').click();
    await page.getByRole('dialog').waitFor({ state: 'hidden' });
    await page.getByText(`Not needed: ${label}`).first().waitFor();
  }
  await heading('Approved').waitFor();
  expect(await page.getByRole('region', { name: 'Acts' }).textContent()).toMatch(/Dismissed a finding.*No unit.*<i>No/);
  expect(problems).toEqual([]);
});

test("a writer's question is answered, a writer that gave up goes on, and its summary stays text", async () => {
  const repo = answerRepository();
  const cases = [
    `*'It is 42'*) ${SOLVE}; echo '<b>Solved</b>'`,
    `*'Try on'*) printf 'Which number?\\a'; exit 77`,
    `*) echo 'Too hard.'; exit 76`,
  ];
  const { id } = await stack.run({ repo, writer: `command:case $(cat) in ${cases.join(';; ')};; esac` });
  const { page, problems, button, heading } = await open((await startDashboard(stack.env, repo)).url, `/loops/${id}`);
  await button('Go on').click();
  await page.getByRole('dialog').getByText('Too hard.').waitFor();
  await page.getByRole('dialog').getByRole('textbox').fill('Try on');
  await button('Have the writer go on').click();

  await button('Answer').waitFor();
  expect(await page.locator('main').textContent()).not.toMatch(/Allow|permission|Not passed|blocking/);
  await button('Answer').click();
  await page.getByRole('dialog').getByText('Which number?').waitFor();
  await page.getByRole('dialog').getByRole('textbox').fill('It is 42');
  await button('Send the answer').click();
  await heading('Approved').waitFor();
  await page.getByText('in its own words: <b>Solved</b>').waitFor();
  expect(await page.getByRole('region', { name: 'Acts' }).textContent()).toMatch(
    /Answered a question.*Which number\?.*It is 42.*Had the writer go on.*Too hard\..*Try on/,
  );
  expect(problems).toEqual([]);
});

test('a running loop takes a note, and is continued at its cap as one story', async () => {
  const repo = answerRepository();
  const held = latch();
  const task = stack.script(async (request) => {
    await held.opened;
    return reply(request, { 'answer.txt': request.prompt.includes('Six sevens') ? '42\n' : '41\n' });
  });
  const { id } = await stack.start({ task, repo, maxRounds: 1 });
  const { page, problems, button, heading } = await open((await startDashboard(stack.env, repo)).url, `/loops/${id}`);
  await until(() => stack.calls(task).length === 1);
  await button('Send a note').click();
  await page.getByRole('dialog').getByRole('textbox').fill('Be <b>brief</b>');
  await button('Send the note').click();
  await stack.when(id, ({ acts }) => acts[0]?.accepted);
  held.open();

  await button('Continue').click();
  await page.getByRole('dialog').getByRole('textbox').fill('Six sevens');
  await button('Start the new loop').click();
  await heading('Approved').waitFor();
  const story = page.getByRole('region', { name: /The story so far: \$/ });
  expect(await story.textContent()).toMatch(/escalated.*Be <b>brief<\/b>.*This loop.*Six sevens/);
  await story.getByRole('link', { name: id }).click();
  await page.getByRole('link', { name: (await stack.countersign.get(id).status()).continuedBy! }).waitFor();
  await stack.sql('UPDATE calls SET cost_usd = NULL WHERE loop_id = $1', [id]);
  await page.goBack();
  await page.getByRole('region', { name: /^The story so far(: \$[\d.]+ or more in all)?$/ }).waitFor();
  expect(problems).toEqual([]);
});

test('a loop that the evidence could not settle says why, and goes on at a retry', async () => {
  const repo = answerRepository({}, ['It is right.']);
  const task = stack.script((request) =>
    verdict(request, stack.calls(task).length > 1 ? {} : { 1: ['BLOCKED', 'Too dark to see.'] }),
  );
  const { id } = await stack.run({ task, repo, writer: writerOf(SOLVE) });
  const { page, button, heading } = await open((await startDashboard(stack.env, repo)).url, `/loops/${id}`);
  expect(await page.getByRole('region', { name: 'Status' }).textContent()).toContain('Too dark to see.');
  await button('Retry').click();
  await button('Retry now').click();
  await heading('Approved').waitFor();
});

test('an escalated loop shows its regression, repeated finding and split; cancelled and pruned, its verdicts stay', async () => {
  const repo = answerRepository({ checks: [ANSWER_CHECK, { name: 'a', run: 'test -f a' }] });
  const { id } = await stack.run({ repo, writer: writerOf('touch a', 'rm a; touch b'), maxRounds: 2 });
  const dashboard = await startDashboard(stack.env, repo);
  const { page, button, heading } = await open(dashboard.url, `/loops/${id}?tab=output`);
  const lastCells = page.locator('.grid tr:not(.group) td:last-child');
  await page.locator('pre').getByText('the answer is 0').waitFor();
  expect(await lastCells.allTextContents()).toEqual(['repeated', 'regressed']);
  expect(await page.getByRole('img', { name: /^Score/ }).getAttribute('aria-label')).toBe(
    'Score: base 0, round 1 50, round 2 0',
  );
  expect(await page.getByRole('region', { name: 'Proposed split' }).textContent()).toContain(
    'Make the check "test" pass',
  );
  await page.setViewportSize({ width: 360, height: 700 });
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBeLessThanOrEqual(360);

  await button('Cancel loop').click();
  await button('Cancel the loop').click();
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  expect((await stack.countersign.get(id).status()).open).toBe(false);
  await stack.sql('UPDATE loops SET pruned = true WHERE id = $1', [id]);
  await heading('This loop was pruned').waitFor();

  expect(await dashboard.stop()).toBe(0);
  await page.getByRole('alert').getByText('The dashboard does not answer').waitFor();
  expect(await lastCells.count()).toBe(2);
});

test('a guarded change waits with its verdicts and retired tests, is refused, and one Allow then ships it', async () => {
  const repo = calculator();
  const writer = writerOf(`${RENAME}; echo '<b>lib</b>' > requirements.txt; echo 'It needs <i>lib</i>.'`);
  const { id } = await stack.run({ repo, writer });
  const { page, problems, button, heading, region, dialog } = await open(
    (await startDashboard(stack.env, repo)).url,
    `/loops/${id}`,
  );
  await heading('Passed, and asks for permission').waitFor();
  expect(await region('Status').textContent()).toMatch(/1 of 1 check passed[^]*requirements.txt[^]*retires 1 test/);
  expect(await region('Status').getByRole('button').allTextContents()).toEqual([
    'Cancel loop',
    'Refuse',
    'Allow and ship',
  ]);
  await region('Guarded changes').getByText('It needs <i>lib</i>.').waitFor();
  expect(await region('Guarded changes').locator('.added').textContent()).toBe('1+<b>lib</b>');
  const retired = region('Tests that round 1 retires');
  await retired.locator('.diff .removed').getByText('calc.add(2, 3)').waitFor();
  expect(await retired.locator('summary code').allTextContents()).toEqual(['test/calc.test.js']);
  await button('Refuse').click();
  await page.getByLabel('What should the writer change?').fill('Is that needed?');
  await button('Refuse and send back').click();

  await stack.when(id, ({ reason, acts }) => reason === 'permission' && acts[0]?.accepted);
  await button('Allow and ship').click();
  expect(await dialog.textContent()).toMatch(
    /1 of 1 check passed.*It allows 1 guarded.*It retires 1 test.*<b>lib<\/b>/,
  );
  await button('Allow and ship it').click();
  await heading('Approved').waitFor();
  expect(git(repo, 'show', `countersign/${id}:requirements.txt`)).toBe('<b>lib</b>');
  expect(await region('Acts').textContent()).toMatch(
    /Allowed guarded changes.*requirements.txt.*Refused guarded changes.*requirements.txt.*Is that needed\?/,
  );
  expect(problems).toEqual([]);
});

test('a Ship shows the guarded changes that it allows, also as an override, and a manifest for setup asks first', async () => {
  const guarded = `echo '<b>lib</b>' > requirements.txt`;
  const repo = answerRepository();
  const [required, failed, first] = await Promise.all([
    stack.run({ repo, writer: writerOf(`${SOLVE}; ${guarded}`), shipIt: 'required' }),
    stack.run({ repo, writer: writerOf(guarded), maxRounds: 1 }),
    stack.run({ repo: answerRepository({ setup: 'true' }), writer: writerOf(`${SOLVE}; ${guarded}`) }),
  ]);
  const { page, button, heading, region, dialog } = await open((await startDashboard(stack.env, repo)).url);
  const cases = [
    [required, 'Ship round 1', 'It allows 1 guarded change', 'Ship it', 'Approved'],
    [failed, 'Ship round 1 anyway', 'It allows 1 guarded change', 'Override and ship', 'Overridden'],
    [first, 'Allow', 'No judge has seen this yet', 'Allow these changes', 'Approved'],
  ] as const;
  for (const [{ id }, label, caution, confirm, ending] of cases) {
    await page.evaluate(`location.hash = '/loops/${id}'`);
    await button(label).click();
    await dialog.getByText(caution).waitFor();
    expect(await dialog.locator('.added').textContent()).toBe('1+<b>lib</b>');
    await button(confirm).click();
    await heading(ending).waitFor();
    expect(await region('Acts').textContent()).toContain('requirements.txt');
  }
});

test('a review that has found something reads as changes requested, with no score', async () => {
  const repo = answerRepository({}, ['It is right.']);
  branch(repo, 'change', { 'answer.txt': '42\n' });
  const reviewer = `command:${printVerdict(['FAIL'])}`;
  const { id } = (await stack.cli(['review', 'change', '--reviewer', reviewer, '--json'], repo)).json;
  const { page, heading } = await open((await startDashboard(stack.env, repo)).url);
  await page.locator('.row', { hasText: id }).getByText('Changes requested').click();
  await heading('Changes requested').waitFor();
  expect(await page.locator('main').textContent()).not.toMatch(/escalated|Out of rounds|score|threshold/i);
});

test("a finding stands at its line of the diff, with its proof and the panel's votes", async () => {
  const repo = answerRepository({}, ['It is right.'], { 'caller.txt': 'old\n' });
  const findings = {
    'claude-opus-5-6': failing('It is <b>too high</b>.', {
      file: 'answer.txt',
      line: 1,
      proof: 'cat answer.txt; grep -qx 0 answer.txt',
    }),
    'claude-sonnet-5-6': failing('The caller breaks.', { file: 'caller.txt', line: 1 }),
  };
  const task = stack.script((request) => verdict(request, findings[request.model] && { 1: findings[request.model] }));
  const reviewer = [...Object.keys(findings), 'claude-haiku-5-5'].map((model) => `claude:${model}`);
  const { id } = await stack.run({ task, repo, reviewer, writer: writerOf(SOLVE), maxRounds: 1 });
  const { page, problems } = await open((await startDashboard(stack.env, repo)).url, `/loops/${id}`);
  await page.locator('.round .verdicts').getByText('the reviewers disagree').waitFor();
  await page.locator('.verdicts').getByText('claude:claude-haiku-5-5, PASS').waitFor();

  await page.getByRole('link', { name: 'Diff', exact: true }).click();
  const remark = page.locator('.diff .added + .remarks');
  await remark.getByText('proven, a regression').click();
  expect(await remark.textContent()).toContain('It is <b>too high</b>.');
  expect(await remark.locator('pre').textContent()).toMatch(/grep -qx 0 answer.txt\n\n42$/);
  expect(await page.locator('.remark').first().textContent()).toMatch(/caller.txt:1.*The caller breaks/);
  await remark.getByRole('button', { name: 'Dismiss' }).click();
  await page.getByRole('dialog').getByText('It is <b>too high</b>.').waitFor();
  expect(problems).toEqual([]);
});
