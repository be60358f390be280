import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import {
  ANSWER_CHECK,
  answerRepository,
  folder,
  git,
  OWNER,
  rubric,
  SOLVE,
  writeFiles,
  writerOf,
} from '../support/files.js';
import { newKey } from '../support/people.js';
import { unique, useStack } from '../support/stack.js';
import { ask, soon, useDashboard } from './support.js';

const stack = useStack();
const visit = useDashboard(stack);

const FILE = 'rubrics/default.md';
const edit = (repo: string, more: object) => writeFiles(repo, { [FILE]: rubric({ checks: [ANSWER_CHECK], ...more }) });
const handleOf = (repo: string) => stack.countersign.rubric(join(repo, FILE));
const waitingLoop = (repo: string) => stack.run({ repo, writer: writerOf(SOLVE), shipIt: 'required' });

test('an edit shows what it loosens, and only the edit that was read can be approved', async () => {
  const repo = answerRepository({ checks: [ANSWER_CHECK, { name: 'lint', run: 'true' }] });
  const { id } = await waitingLoop(repo);
  edit(repo, {});
  const { page, problems, button, region, link, dialog } = await visit(repo);
  // The loop, and the edit.
  await link('Needs a person 2').waitFor();
  await soon(() => page.title()).toBe('(2) Inbox · Countersign');
  await region('Rubric edits').getByRole('link', { name: repo }).click();
  await button('Approve edit').click();
  await dialog.getByRole('textbox').fill('Lint is slow.');
  await button('Close').click();
  const loosens = region('What it loosens');
  expect(await loosens.textContent()).toContain('lint');
  expect(await region('Loops that wait on it').textContent()).toContain(id);

  edit(repo, { threshold: 50, checks: [ANSWER_CHECK, { name: 'data', run: 'cat .rubric/data.txt' }] });
  await button('Show the new edit').waitFor();
  expect(await button('Approve edit').count()).toBe(0);
  await button('Show the new edit').click();
  await loosens.getByText(/threshold/).waitFor();
  await loosens.getByText('data.txt, which is not among its files').waitFor();
  const { pending } = await handleOf(repo).status();
  await button('Approve edit').click();
  expect(await dialog.getByRole('textbox').inputValue()).toBe('');
  await button('Approve').click();
  await loosens.waitFor({ state: 'detached' });
  expect(await handleOf(repo).status()).toMatchObject({
    version: pending!.version,
    acts: [{ kind: 'approve', by: OWNER }],
  });
  expect(problems).toEqual([]);
});

test.each(['broken', 'deleted'])(
  'rejecting a rubric that is %s frees its loops, and does not make it look approved',
  async (how) => {
    const repo = answerRepository();
    const { id } = await waitingLoop(repo);
    if (how === 'deleted') rmSync(join(repo, FILE));
    else writeFiles(repo, { [FILE]: '---\nchecks: [\n---\n' });
    const { page, button, link, dialog } = await visit(repo, `/loops/${id}`);
    await link('Review the rubric edit').click();
    await button('Reject edit').click();
    await button('Reject').click();
    await dialog.waitFor({ state: 'detached' });
    expect((await stack.countersign.get(id).wait()).reason).toBe('ship');

    const fault = how === 'deleted' ? 'Its file is gone' : 'Its file is broken';
    await page.getByText(fault).waitFor();
    expect(await page.locator('main').textContent()).not.toContain('so the approved version');
    await expect(waitingLoop(repo)).rejects.toThrow('rubrics/default.md');
    await link('Rubrics').click();
    const state = () => soon(() => page.locator('.row', { hasText: repo }).locator('.state').textContent());
    await state().toBe(fault);
    git(repo, 'checkout', 'rubrics');
    await state().toBe('Approved');
  },
);

test("the approved bar gives a metric's bounds, and the heading of each item", async () => {
  const size = { name: 'size', run: 'echo 5 kB', metric: { pattern: '(\\d+) kB', min: 2, max: 70 } };
  const text = `${rubric({ checks: [ANSWER_CHECK, size] })}## Fail if any\n\n1. It leaks a secret.\n`;
  const repo = answerRepository({}, [], { [FILE]: text });
  const { id } = await handleOf(repo).propose();
  const { region } = await visit(repo, `/rubrics/${id}`);
  expect(await region('The approved bar').textContent()).toMatch(
    /at least 2 and at most 70.*Fail if any"1. It leaks a secret/,
  );
});

test('an edit is noticed with no open loop, and can be tried on past drafts before it is approved', async () => {
  const repo = answerRepository();
  const short = await stack.run({ repo, writer: writerOf(SOLVE) });
  await stack.run({ repo, writer: writerOf(`${SOLVE}; touch why.txt`) });
  const { button, region, link, problems } = await visit(repo);
  await region(/Loops|Everything else/).waitFor();
  edit(repo, { checks: [ANSWER_CHECK, { name: 'why', run: 'test -f why.txt' }] });
  await region('Rubric edits').getByRole('link', { name: repo }).click();

  await button('Try it on past drafts').click();
  await button('Judge them again').click();
  const past = region('What it changes in past results');
  await past.getByText('This edit changes 1 of 2 past results.').waitFor();
  expect(await past.locator('li').allTextContents()).toEqual([
    expect.stringMatching(/and fails with this edit.*why: exit code 1/),
  ]);
  await link(`${short.id}, round 1`).click();
  await region('Status').getByText('Approved').waitFor();
  expect((await handleOf(repo).status()).pending).not.toBeNull();
  expect(problems).toEqual([]);
});

test('a warning about a version leaves its loops once it has stopped being true', async () => {
  const repo = answerRepository({ threshold: 0 }, ['It is right.']);
  const reviewer = `command:echo '{"items": [{"id": "1", "status": "PASS", "reason": "Yes."}], "nits": []}'`;
  const { id } = await stack.run({ repo, writer: writerOf(SOLVE), reviewer, shipIt: 'required' });
  const { region } = await visit(repo, `/loops/${id}`);
  const warnings = () =>
    soon(() => region('Warnings').locator('li', { hasNotText: 'command agent' }).allTextContents());
  await warnings().toEqual([expect.stringContaining('The threshold is 0')]);

  edit(repo, {});
  await handleOf(repo).approve();
  await warnings().toEqual([]);
  git(repo, 'checkout', 'rubrics');
  await warnings().toEqual([expect.stringContaining('holds an earlier version')]);
  edit(repo, {});
  await warnings().toEqual([]);
});

test("approving a colleague's key warns of whom it locks out", async () => {
  const repo = answerRepository({ owners: [OWNER] });
  await handleOf(repo).propose();
  edit(repo, { owners: [OWNER, { name: 'colleague@example.com', key: newKey().key }] });
  const { id } = await handleOf(repo).status();
  const { button, dialog } = await visit(repo, `/rubrics/${id}`);
  await button('Approve edit').click();
  await dialog.getByText(`${OWNER} can no longer ship or approve: that needs a signature`).waitFor();
  expect((await stack.cli(['rubric', 'diff'], repo)).stdout).toContain(`${OWNER} can no longer ship`);
});

test("a sole owner's first key warns that acts need a signature, which this dashboard cannot make", async () => {
  const repo = answerRepository({ owners: [OWNER] });
  await handleOf(repo).propose();
  edit(repo, { owners: [{ name: OWNER, key: newKey().key }] });
  const { region } = await visit(repo, `/rubrics/${(await handleOf(repo).status()).id}`);
  expect(await region('What it loosens').textContent()).toMatch(/only by signing.*You could no longer act from here/);
});

test("only an owner can have an edit's commands tried", async () => {
  const { file, key } = newKey();
  const owners = [{ name: OWNER, key }];
  const repo = answerRepository({ owners });
  await stack.run({ repo, writer: writerOf(SOLVE) });
  edit(repo, { owners, checks: [ANSWER_CHECK, { name: 'more', run: 'true' }] });
  const { id, pending } = await handleOf(repo).status();
  const path = `/api/rubrics/${id}/proposals/${pending!.proposal}/test`;

  const guest = await visit(repo, `/rubrics/${id}`, '--as', 'guest@example.com');
  await guest.page.getByText('You cannot use “Try it on past drafts”: guest@example.com is not an owner').waitFor();
  const url = new URL(guest.page.url());
  const bearer = { Authorization: `Bearer ${url.searchParams.get('token')}` };
  await ask(url, `${path}?key=one`, bearer, {});
  await soon(async () => (await ask(url, '/api/outcomes?key=one', bearer)).body).toContain(
    'Only an owner can try an edit',
  );
  expect(JSON.parse((await ask(url, path, bearer)).body)).toEqual({ state: 'none' });

  for (const [keyFile, outcome] of [
    [newKey().file, /signature was not made by/],
    [file, /This edit changes/],
  ] as const) {
    const { page, button } = await visit(repo, `/rubrics/${id}`, '--key', keyFile);
    await button('Try it on past drafts').click();
    await button('Judge them again').click();
    await page.getByText(outcome).waitFor();
  }
});

test('a past version shows its diff with its files, the note and its loops, and fits a phone', async () => {
  const check = { ...ANSWER_CHECK, files: ['data.txt'] };
  const repo = answerRepository({ checks: [check] }, [], { 'rubrics/data.txt': 'old\n' });
  const first = await stack.run({ repo, writer: writerOf(SOLVE) });
  writeFiles(repo, { 'rubrics/data.txt': 'new\n' });
  await handleOf(repo).approve({ as: `a-very-long-name-${'x'.repeat(40)}@example.com`, note: 'Fresh <i>data</i>.' });
  const second = await stack.run({ repo, writer: writerOf(SOLVE) });
  edit(repo, {});
  await handleOf(repo).reject();

  const { page, region } = await visit(repo, `/rubrics/${first.rubric.id}`);
  await page.setViewportSize({ width: 390, height: 800 });
  const versions = region('Versions').locator('.versions > details');
  await soon(() => versions.locator('summary .tag').allTextContents()).toEqual(['rejected', 'in force', 'approved']);
  const present = versions.nth(1);
  expect((await present.locator('code').boundingBox())!.height).toBeLessThan(25);
  await present.locator('summary').click();
  await present.getByText('Fresh <i>data</i>.').waitFor();
  expect(await present.locator('.diff :is(.removed, .added) td:last-child').allTextContents()).toEqual(['old', 'new']);
  expect(await present.locator('.row').allTextContents()).toEqual([expect.stringContaining(second.id)]);
  await present.getByText('Its file data.txt').click();
  await soon(() => present.locator('pre').textContent()).toBe('new\n');
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBeLessThanOrEqual(390);
});

test("two clones share a named rubric: an edit in one holds the other's loop, and one approval frees both", async () => {
  const name = unique('shared');
  const ours = answerRepository({ name });
  const theirs = folder();
  git(theirs, 'clone', '-q', ours, '.');
  const loops = [await waitingLoop(ours), await waitingLoop(theirs)];
  edit(theirs, { name, threshold: 90 });

  const { page, button, link, region } = await visit(ours, `/loops/${loops[0].id}`);
  await link('Review the rubric edit').click();
  await soon(() => region('Loops that wait on it').locator('.row').count()).toBe(2);
  await button('Approve edit').click();
  await button('Approve').click();
  await page.getByText(`${join(ours, FILE)} holds an earlier version`).waitFor();
  for (const { id } of loops)
    expect(await stack.countersign.get(id).wait()).toMatchObject({ reason: 'ship', rounds: [{ threshold: 90 }] });

  const isWarned = ({ warnings }) => warnings.some((text) => text.includes('an earlier version'));
  await stack.when(loops[0].id, isWarned);
  edit(ours, { name, threshold: 90 });
  await stack.when(loops[0].id, (loop) => !isWarned(loop));
  expect((await handleOf(ours).status()).pending).toBeNull();
});
