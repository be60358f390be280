import { join } from 'node:path';
import { expect, test } from 'vitest';
import { writeFiles } from '../../examples/model/replies.js';
import { answerRepository, folder, git } from '../support/files.js';
import { SIXTY_CENTS } from '../support/holds.js';
import { shop } from '../support/shop.js';
import { useStack } from '../support/stack.js';
import { soon, useDashboard } from './support.js';

const stack = useStack();
const visit = useDashboard(stack);

test('a plan is a graph, in which a step that was continued stands for its chain', async () => {
  const repo = shop();
  const loops = [
    { id: 'last', after: ['left', 'right'], task: 'Join', writer: 'command:touch last' },
    { id: 'first', task: 'Begin', writer: 'command:touch first' },
    { id: 'left', after: ['first'], task: 'Left', writer: 'command:touch left' },
    { id: 'right', after: ['first'], task: 'Right', writer: 'command:echo tax > uses/tax', maxRounds: 1 },
  ];
  await stack.cli(['batch', join(folder({ 'plan.yaml': JSON.stringify({ defaults: { repo }, loops }) }), 'plan.yaml')]);
  const { page, problems, region } = await visit(repo, '/loops/first');
  const steps = page.locator('.plan a');
  await soon(() => steps.allTextContents()).toEqual([
    'firstApproved',
    'leftApprovedafter first',
    'rightOut of roundsafter first',
    'lastWaits for an earlier stepafter left, right',
  ]);
  const [first, left, right, last] = await Promise.all(
    (await steps.all()).map(async (step) => (await step.boundingBox())!),
  );
  expect([first.x < left.x, left.x === right.x, left.y < right.y, right.x < last.x]).toEqual([true, true, true, true]);
  expect(await page.locator('.plan > div > svg path').count()).toBe(4);
  expect(await page.locator('.plan .yours b').allTextContents()).toEqual(['right']);
  expect(
    await region(/Its plan/)
      .locator('.needs')
      .textContent(),
  ).toBe('Needs a person:right');
  for (const width of [320, 640]) {
    await page.setViewportSize({ width, height: 800 });
    await page.reload();
    const { x, width: own } = (await page.locator('.plan .yours').boundingBox())!;
    expect([x >= 0, x + own <= width]).toEqual([true, true]);
  }

  await page.evaluate(`location.hash = '/'`);
  await region('Everything else').getByText('Waits for an earlier step').waitFor();
  await page.getByLabel('Pick all that need a person').check();
  await page.getByText('1 picked').waitFor();
  await page.evaluate(`location.hash = '/loops/last'`);
  await region('Status').getByRole('link', { name: 'right', exact: true }).waitFor();
  await page.evaluate(`location.hash = '/loops/first'`);

  const again = await stack.countersign.get('right').continue({ writer: 'command:echo tax >> names.txt' });
  await region('Its plan: 4 of 4 steps are done')
    .getByRole('link', { name: /^Approved right/ })
    .click();
  await page.locator('.meta').getByText(again.id).waitFor();
  expect(await page.locator('.plan [aria-current=true] b').textContent()).toBe('right');
  expect(problems).toEqual([]);
});

test('results are picked and landed in that order, and what does not fit is named', async () => {
  const repo = shop();
  const deliver = (id: string, shell: string, where = repo) =>
    stack.run({ id, repo: where, writer: `command:${shell}` });
  await Promise.all([
    deliver('red', 'echo red > colour'),
    deliver('blue', 'echo blue > colour'),
    deliver('size', 'touch size'),
    deliver('elsewhere', 'touch size', shop()),
  ]);
  const { page, problems, button, heading, link, region, dialog } = await visit(repo);
  await link('Land').click();
  for (const id of ['size', 'blue', 'red']) await page.getByLabel(`Pick ${id}`).check();
  expect(await page.getByLabel('Pick elsewhere').isDisabled()).toBe(true);
  await button('Land 3 results').click();
  await dialog.getByLabel('Have a writer repair').uncheck();
  await page.keyboard.press('Escape');
  await button('Land 3 results').click();
  expect(await dialog.getByLabel('Have a writer repair').isChecked()).toBe(false);
  await dialog.getByPlaceholder('main').waitFor();
  await dialog.getByLabel('Also move that branch').check();
  await button('Start the landing').click();

  await heading('2 landed, 1 left out').waitFor();
  expect(await region('Landed').getByRole('link').allTextContents()).toEqual(['size', 'blue']);
  expect(await region('Left out').textContent()).toMatch(/red.*conflicts.*colour/);
  expect(git(repo, 'show', 'main:colour')).toBe('blue');
  await link('Land').click();
  await soon(() => link('landed on main').count()).toBe(2);
  await page.locator('.pickable .what', { hasText: 'blue' }).click();
  await region('Status').getByText('main has this result.').waitFor();
  expect(problems).toEqual([]);
});

test('spend is shown by day and by model, and says what it leaves out', async () => {
  const repo = answerRepository();
  await stack.sql('DELETE FROM calls');
  const spend = async (daysAgo: number, writer = 'claude') => {
    const task = stack.script((request) => ({
      ...writeFiles(request, { 'answer.txt': '42\n' }),
      usage: { ...SIXTY_CENTS, inputTokens: 0 },
    }));
    const { id, costUsd } = await stack.run({ task, repo, writer, budget: 100 });
    await stack.sql(`UPDATE calls SET created_at = now() - $2 * interval '1 day' WHERE loop_id = $1`, [id, daysAgo]);
    return costUsd!;
  };
  const [today, earlier, old] = await Promise.all([spend(0), spend(2), spend(20), spend(1, 'claude:in-house')]);
  const { page, problems, link, region } = await visit(repo, '/spend');
  const total = () => soon(() => page.locator('.chart .large').textContent());
  await total().toBe(`$${(today + earlier + old).toFixed(2)} or more`);
  await link('7 days').click();
  await total().toBe(`$${(today + earlier).toFixed(2)} or more`);
  const days = await page.getByRole('list', { name: 'Spend by day' }).locator('li').all();
  expect(await Promise.all(days.map((day) => day.locator('i').count()))).toEqual([0, 0, 0, 0, 1, 0, 1]);
  expect(await region('By day').locator('dd').allTextContents()).toEqual([
    `$${today.toFixed(2)}`,
    'Not known',
    `$${earlier.toFixed(2)}`,
  ]);
  expect(await days[5].getAttribute('aria-label')).toMatch(/Not known$/);
  await page.getByText(/leave out \d+ calls whose price is not known/).waitFor();
  expect(await region('By model').textContent()).toContain('in-houseNot known');
  expect(problems).toEqual([]);
});
