import { expect, test } from 'vitest';
import { answerRepository, git, OWNER, SOLVE, writeFiles, writerOf } from '../support/files.js';
import { useStack } from '../support/stack.js';
import { soon, useDashboard, widthOf } from './support.js';

// Several loops are answered at once, from the inbox.

const stack = useStack();
const visit = useDashboard(stack);

const waiting = (id: string, repo: string) =>
  stack.run({ id, task: `Do ${id}`, repo, writer: writerOf(SOLVE, 'touch later'), shipIt: 'required' });
const statusOf = async (id: string) => (await stack.countersign.get(id).status()).status;

test('each loop shows what it asks and gets its own result, and none is overridden', async () => {
  const repo = answerRepository();
  const run = (id: string, shell: string, more = {}) =>
    stack.run({ id, task: `Do ${id}`, repo, writer: writerOf(shell), ...more });
  await Promise.all([
    ...['one-good', 'one-taken', 'one-unticked'].map((id) => waiting(id, repo)),
    waiting('one-foreign', answerRepository({ owners: ['other@example.com'] })),
    run('one-guarded', `${SOLVE}; echo '<b>lib</b>' > requirements.txt`),
    run('one-failing', 'touch a', { maxRounds: 1 }),
    run('one-asking', 'echo Which?; exit 77'),
  ]);
  git(repo, 'branch', 'countersign/one-taken');
  const { page, problems, button, dialog } = await visit(repo, '/?search=one-');
  await page.setViewportSize({ width: 320, height: 700 });
  await page.getByLabel('Pick all that need a person').check();
  await button('Ship or allow').click();
  const item = (id: string) => dialog.getByRole('listitem', { name: id });
  await item('one-guarded').locator('.diff .added').getByText('<b>lib</b>').waitFor();
  await item('one-good').getByText('The whole draft: answer.txt').click();
  await item('one-good').locator('.diff .added').getByText('42').waitFor();
  expect((await dialog.locator('.listed.quiet li').allTextContents()).toSorted()).toEqual([
    expect.stringMatching(/one-asking.*has a question/),
    expect.stringMatching(/one-failing.*would override its judges/),
    expect.stringMatching(/one-foreign.*not an owner/),
  ]);
  expect(await dialog.locator('.several > li').first().getAttribute('aria-label')).toBe('one-guarded');
  expect(await widthOf(page)).toBe(320);

  await item('one-unticked').getByRole('checkbox').uncheck();
  await dialog.getByRole('textbox').fill('Read them all.');
  await button('Ship or allow 3 loops').click();
  await dialog.getByText('3 of 3 accepted.').waitFor();
  await item('one-good').getByText('Accepted · Approved').waitFor();
  await item('one-guarded').getByText('Accepted · Approved').waitFor();
  await item('one-taken').getByText('Accepted · A step has failed').waitFor();
  expect((await stack.countersign.get('one-good').status()).acts).toMatchObject([
    { by: OWNER, note: 'Read them all.' },
  ]);
  for (const id of ['one-unticked', 'one-failing', 'one-asking', 'one-foreign'])
    expect((await stack.countersign.get(id).status()).acts).toEqual([]);
  expect(problems).toEqual([]);
});

test('a loop that moves on is left out and, where the page has not seen that, refused', async () => {
  const repo = answerRepository();
  await Promise.all(['two-seen', 'two-unseen', 'two-still'].map((id) => waiting(id, repo)));
  const sendBack = async (id: string) => {
    await stack.countersign.get(id).revise({ as: OWNER, note: 'More.' });
    await stack.when(id, ({ round, reason }) => round === 2 && reason === 'ship');
  };
  const tabs = [];
  for (const label of ['Ship or allow', 'Cancel']) {
    const tab = await visit(repo, '/?search=two-');
    await tab.page.getByLabel('Pick all that need a person').check();
    await tab.button(label).click();
    await tab.button(`${label} 3 loops`).waitFor();
    tabs.push({ ...tab, label });
  }
  await sendBack('two-seen');
  for (const { page, dialog, button, label } of tabs) {
    await dialog.getByRole('listitem', { name: 'two-seen' }).getByText('It has moved on').waitFor();
    // Once a poll hangs, none is under way that could still change the dialog.
    await new Promise((hang) => void page.route(/\/api\/picked\/summaries/, hang));
    await button(`${label} 2 loops`).click({ trial: true });
  }
  await sendBack('two-unseen');
  for (const [i, { dialog, button, label }] of tabs.entries()) {
    await button(`${label} 2 loops`).click();
    await dialog.getByRole('listitem', { name: 'two-unseen' }).getByText('Refused:').waitFor();
    await dialog.getByText(`${i === 0 ? 1 : 0} of 2 accepted.`).waitFor();
    await stack.when('two-still', ({ status }) => status === 'approved');
  }
  expect([await statusOf('two-seen'), await statusOf('two-unseen')]).toEqual(['waiting', 'waiting']);
});

test('loops are ticked by keyboard, and retried or cancelled together', async () => {
  const repo = answerRepository();
  const failing = (id: string) =>
    stack.run({
      id,
      repo,
      sandbox: 'off',
      writer: `command:test -f ${stack.home}/mended || { echo No model >&2; exit 1; }; ${SOLVE}`,
    });
  await Promise.all([failing('three-a'), failing('three-b'), waiting('three-c', repo)]);
  const { page, button, dialog } = await visit(repo, '/?search=three-');
  await soon(() => page.locator('.row').count()).toBe(3);
  for (const key of 'jxjxjx') await page.keyboard.press(key);
  await button('Retry').click();
  await soon(() => dialog.getByText('No model').count()).toBe(2);
  writeFiles(stack.home, { mended: '' });
  await button('Retry 2 loops').click();
  await soon(() => dialog.getByText('Accepted · Approved').count()).toBe(2);

  await button('Close').click();
  await button('Cancel').click();
  await button('Cancel 1 loop').click();
  await dialog.getByText('Accepted · Cancelled').waitFor();
  expect(await statusOf('three-c')).toBe('cancelled');
});

test('the dialogs of queued acts follow them until a worker has ruled', async () => {
  const repo = answerRepository();
  await Promise.all(['four-shipped', 'four-cancelled'].map((id) => waiting(id, repo)));
  const [own, inbox] = [await visit(repo, '/loops/four-shipped'), await visit(repo, '/?search=four-')];
  await own.button('Ship round 1').click();
  await inbox.page.getByLabel('Pick four-cancelled').check();
  await inbox.button('Cancel').click();
  await stack.killWorker();
  await own.button('Ship it').click();
  await inbox.button('Cancel 1 loop').click();
  await own.dialog.getByText('It is recorded, but no worker has answered.').waitFor();
  await inbox.dialog.getByText('Queued ·').waitFor();

  await stack.startWorker();
  await own.dialog.waitFor({ state: 'detached' });
  await own.heading('Approved').waitFor();
  await inbox.dialog.getByText('Accepted · Cancelled').waitFor();
  expect([await statusOf('four-shipped'), await statusOf('four-cancelled')]).toEqual(['approved', 'cancelled']);
});
