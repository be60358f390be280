import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { verdict } from '../../examples/model/replies.js';
import { ANSWER_CHECK, answerRepository, git, OWNER, rubric, SOLVE, writeFiles, writerOf } from '../support/files.js';
import { latch } from '../support/holds.js';
import { useStack } from '../support/stack.js';
import { setHidden, soon, useDashboard } from './support.js';

// An act has to be what the person saw and meant.

const stack = useStack();
const visit = useDashboard(stack);

const editRubric = (repo: string) =>
  writeFiles(repo, { 'rubrics/default.md': rubric({ checks: [ANSWER_CHECK], threshold: 90 }) });
const waitingLoop = (repo: string) => stack.run({ repo, writer: writerOf(SOLVE, 'touch later'), shipIt: 'required' });

test('after Revise the page follows the writer, and the draft that was sent back ships only as an override', async () => {
  const repo = answerRepository();
  const { id } = await waitingLoop(repo);
  const { page, problems, button, link, dialog } = await visit(repo, `/loops/${id}?round=1`);
  await button('Revise').click();
  await dialog.getByRole('textbox').fill('More.');
  await button('Send back').click();
  await button('Ship round 2').waitFor();

  await page.locator('.timeline').getByText('Round 1').click();
  await link('You are looking at round 1. Go to round 2').waitFor();
  expect(await button('Ship round 1').count()).toBe(0);
  await button('Ship round 1 anyway').click();
  expect(await dialog.textContent()).toMatch(
    /as overridden. The work of later rounds is left out.*was sent back.*More\./,
  );
  expect(problems).toEqual([]);
});

test('an open Ship dialog cannot be confirmed once a note has sent its draft back', async () => {
  const repo = answerRepository();
  const { id } = await waitingLoop(repo);
  const { button, dialog } = await visit(repo, `/loops/${id}`);
  await button('Ship round 1').click();
  await stack.countersign.get(id).revise({ as: OWNER, note: 'More.' });
  await dialog.getByText('This is no longer on offer.').waitFor();
  expect(await button('Ship it').isDisabled()).toBe(true);
});

test('an open Ship dialog asks again after an edit of the rubric, and the override then says who, why and what', async () => {
  const repo = answerRepository();
  const { id } = await waitingLoop(repo);
  const { button, dialog, region } = await visit(repo, `/loops/${id}`);
  await button('Ship round 1').click();
  await dialog.getByLabel('Note (optional)').fill('It is <b>urgent</b>.');
  editRubric(repo);
  await button('Show what it does now').waitFor();
  expect(await button('Ship it').isDisabled()).toBe(true);

  await button('Show what it does now').click();
  await dialog.getByText('The rubric has been edited since this draft passed.').waitFor();
  await button('Override and ship').click();
  expect(await region('The override').textContent()).toContain(
    `${OWNER} shipped round 1 just now, although the rubric had been edited since it passed.It is <b>urgent</b>.`,
  );
});

test.each(['an edit', 'a note'])('the worker refuses a Ship from a page that has not yet seen %s', async (what) => {
  const repo = answerRepository();
  const { id } = await waitingLoop(repo);
  const { page, button, dialog } = await visit(repo, `/loops/${id}`);
  await button('Ship round 1').click();
  await page.route(`**/api/loops/${id}`, () => {});
  if (what === 'an edit') editRubric(repo);
  else await stack.countersign.get(id).revise({ as: OWNER, note: 'More.' });
  await button('Ship it').click();
  await dialog.getByText('Refused: the loop would end as overridden').waitFor();
  expect(await stack.countersign.get(id).wait()).toMatchObject({ status: 'waiting', commit: null });
});

test('a note for a running loop is not taken for the answer to a question that nobody has read', async () => {
  const repo = answerRepository();
  const held = latch();
  const task = stack.script(() =>
    held.opened.then(() => ({ tools: [{ name: 'ask', input: { question: 'Delete it?' } }] })),
  );
  const handle = await stack.start({ task, repo });
  const { page, button, dialog } = await visit(repo, `/loops/${handle.id}`);
  await button('Send a note').click();
  await page.route(`**/api/loops/${handle.id}`, () => {});
  await dialog.getByRole('textbox').fill('Yes, and be brief.');
  held.open();
  await handle.wait();
  await button('Send the note').click();
  await dialog.getByText('Refused: the loop has moved on').waitFor();
  expect(await dialog.textContent()).not.toMatch(/countersign|--note/);
  expect((await handle.status()).request).toMatchObject({ reason: 'Delete it?' });
});

test('an override is refused where a finding has come that its page has not shown', async () => {
  const repo = answerRepository({}, ['It is right.']);
  const held = latch();
  const task = stack.script((request) => held.opened.then(() => verdict(request, { 1: ['FAIL', 'It is wrong.'] })));
  const handle = await stack.start({ task, repo, writer: writerOf(SOLVE), maxRounds: 1 });
  const { page, button, dialog } = await visit(repo, `/loops/${handle.id}`);
  await button('Ship round 1 anyway').click();
  await page.route(`**/api/loops/${handle.id}`, () => {});
  held.open();
  await handle.wait();
  await button('Override and ship').click();
  await dialog.getByText('Refused: more is known of this draft').waitFor();
  expect((await handle.status()).status).toBe('escalated');
});

test('a loop that was continued elsewhere is neither continued again nor cancelled, and says who continued it', async () => {
  const repo = answerRepository();
  const { id } = await stack.run({ repo, writer: writerOf('touch a'), maxRounds: 1 });
  const tabs = [];
  for (const label of ['Continue', 'Cancel loop']) {
    const tab = await visit(repo, `/loops/${id}`);
    await tab.button(label).click();
    await tab.page.route(`**/api/loops/${id}`, () => {});
    tabs.push(tab);
  }
  const old = stack.countersign.get(id);
  const next = await old.continue({ as: 'other@example.com', writer: writerOf(SOLVE), shipIt: 'required' });
  await expect(old.continue()).rejects.toThrow(`already goes on as ${next.id}`);
  for (const [i, confirm] of ['Start the new loop', 'Cancel the loop'].entries()) {
    await tabs[i].button(confirm).click();
    await tabs[i].dialog.getByText(`goes on as ${next.id}`).waitFor();
  }
  const { region } = await visit(repo, `/loops/${id}`);
  expect(await region('Acts').textContent()).toMatch(/Continued other@example.com/);
});

test('a ship that is only for an approval lapses where the rubric is edited just before the delivery', async () => {
  const repo = answerRepository();
  const { id } = await waitingLoop(repo);
  const holder = new pg.Client(stack.env.COUNTERSIGN_DATABASE_URL);
  await holder.connect();
  onTestFinished(() => holder.end());
  await holder.query('BEGIN; LOCK TABLE deliveries');
  const shipping = stack.cli(['ship', id, '--if-approved'], repo);
  await stack.when(id, ({ acts }) => acts[0]?.accepted);
  editRubric(repo);
  await holder.query('COMMIT');

  expect(await shipping).toMatchObject({ code: 3, stdout: expect.stringContaining('waiting (rubric)') });
  const loop = stack.countersign.get(id);
  expect((await loop.status()).acts).toMatchObject([
    { accepted: false, reason: expect.stringContaining('overridden') },
  ]);
  await stack.countersign.rubric(`${repo}/rubrics/default.md`).reject();
  expect(await loop.wait()).toMatchObject({ reason: 'ship', approvableRounds: [1] });
  await loop.ship({ ifApproved: true });
  expect((await loop.wait()).status).toBe('approved');
});

test('the Ship dialog and the override list an item that was not settled, and the rule that calls for a person', async () => {
  const repo = answerRepository({ policy: 'policy.md' }, ['It is right.'], {
    'rubrics/policy.md': '1. Ask above 40.\n',
  });
  const task = stack.script((request) =>
    verdict(request, { 1: request.role === 'policy' ? ['NEEDS_HUMAN', 'It is 42.'] : ['BLOCKED', 'Too dark.'] }),
  );
  const { id } = await stack.run({ task, repo, writer: writerOf(SOLVE) });
  const { button, dialog, region } = await visit(repo, `/loops/${id}`);
  await button('Ship round 1 anyway').click();
  expect(await dialog.textContent()).toMatch(
    /could not settle item 1 \(It is right.\): Too dark.*Policy rule 1 \(Ask above 40.\): It is 42/,
  );
  await button('Override and ship').click();
  expect(await region('The override').textContent()).toMatch(/They gave no reason.*Too dark/);
});

test('Acts does not say "Shipped" of a delivery that failed, records a cancel, and says what it leaves out', async () => {
  const repo = answerRepository();
  const { id } = await waitingLoop(repo);
  for (let i = 0; i < 20; i++) await stack.countersign.get(id).retry({ as: OWNER });
  git(repo, 'branch', `countersign/${id}`);
  const { button, region, heading } = await visit(repo, `/loops/${id}`);
  await button('Ship round 1').click();
  await button('Ship it').click();
  await heading('A step has failed').waitFor();
  expect(await button('Ship round 1').count()).toBe(0);
  await button('Cancel loop').click();
  await button('Cancel the loop').click();

  const titles = () => region('Acts').locator('li > b').allTextContents();
  await soon(async () => (await titles()).slice(0, 2)).toEqual([
    'Cancelled',
    'Asked to ship, but nothing was delivered',
  ]);
  expect(await region('Acts').locator('li').first().textContent()).toContain(OWNER);
  await button('Show 2 earlier acts').click();
  await soon(titles).toHaveLength(22);
});

test('an approval is bound to the edit that was read, and to the version that it was compared with', async () => {
  const lint = { name: 'lint', run: 'true' };
  const repo = answerRepository();
  await waitingLoop(repo);
  const handle = stack.countersign.rubric(`${repo}/rubrics/default.md`);
  const edit = async (...more: object[]) => {
    writeFiles(repo, { 'rubrics/default.md': rubric({ checks: [ANSWER_CHECK, ...more] }) });
    return handle.status();
  };
  const { id, pending: first } = await edit(lint);
  const { page, button, dialog, region } = await visit(repo, `/rubrics/${id}`);
  await button('Approve edit').click();
  await dialog.getByText('Nothing was found that lowers the bar').waitFor();
  await setHidden(page, true);
  await page.route(`**/api/rubrics/${id}`, () => {});

  await edit(lint, { name: 'types', run: 'true' });
  await handle.approve();
  expect((await edit(lint)).pending!.version).toBe(first!.version);
  await button('Approve').click();
  await dialog.getByText(/Refused: the edit was compared with version/).waitFor();
  const byFlags = ['rubric', 'approve', '--version', first!.version, '--against', first!.against];
  expect(await stack.cli(byFlags, repo)).toMatchObject({ code: 1, stdout: expect.stringContaining('compared with') });

  await page.unrouteAll();
  await setHidden(page, false);
  await dialog.getByText('This is no longer on offer.').waitFor();
  await button('Close').click();
  expect(await page.getByText('Nothing was found that lowers the bar').count()).toBe(0);
  await button('Show the new edit').click();
  await region('What it loosens').getByText('types').waitFor();
});

test('an approve dialog whose edit is withdrawn stays, and says so', async () => {
  const repo = answerRepository();
  await waitingLoop(repo);
  editRubric(repo);
  const { id } = await stack.countersign.rubric(`${repo}/rubrics/default.md`).status();
  const { button, dialog } = await visit(repo, `/rubrics/${id}`);
  await button('Approve edit').click();
  git(repo, 'checkout', 'rubrics');
  await dialog.getByText('This is no longer on offer.').waitFor();
  expect(await button('Approve').isDisabled()).toBe(true);
});

test('a Ship whose reply is lost is not said to have changed nothing, and one that never arrived is', async () => {
  const repo = answerRepository();
  const { id } = await waitingLoop(repo);
  const { page, button, dialog, heading } = await visit(repo, `/loops/${id}`);
  await button('Ship round 1').click();
  await page.route('**/ship?*', (route) => route.abort(), { times: 1 });
  await button('Ship it').click();
  await dialog.getByText('It never reached the dashboard').waitFor();

  await page.route('**/api/outcomes?*', (route) => route.abort());
  // A browser may repeat a request whose connection broke.
  await page.route('**/ship?*', async (route) => (await route.fetch(), await route.fetch(), route.abort()));
  await button('Ship it').click();
  await page.locator('.decision').getByText('Approved').waitFor();
  await dialog.getByText('It is not known yet whether this was done.').waitFor();
  expect(await dialog.textContent()).not.toContain('changed nothing');
  await page.unrouteAll();
  await dialog.waitFor({ state: 'detached' });
  await heading('Approved').waitFor();
  expect((await stack.countersign.get(id).status()).acts).toHaveLength(1);
});

test("a dialog's refusal names its own field, and no flag", async () => {
  const repo = answerRepository();
  const { id } = await stack.run({ repo, writer: writerOf('touch a'), maxRounds: 1 });
  const { button, dialog } = await visit(repo, `/loops/${id}`);
  await button('Continue').click();
  await dialog.getByLabel('More rounds').fill('0.5');
  await button('Start the new loop').click();
  expect(await dialog.getByRole('alert').textContent()).toMatch(/^(?!.*(--|maxRounds)).*“More rounds”/);
});
