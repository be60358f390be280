import { appendFileSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { verdict } from '../../examples/model/replies.js';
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
import { newKey, signal, signByHand } from '../support/people.js';
import { until, useStack } from '../support/stack.js';

const stack = useStack();
const as = { as: OWNER };
const FILE = 'rubrics/default.md';
const STRICTER = { checks: [ANSWER_CHECK, { name: 'more', run: 'test -f more' }] };

/** A loop that has passed round 1 and waits for ship. Its round 2 would meet STRICTER. */
async function parked(frontMatter = {}, files = {}) {
  const repo = answerRepository(frontMatter, [], files);
  const start = () => stack.start({ repo, writer: writerOf(SOLVE, 'touch more'), shipIt: 'required' });
  const loop = await start();
  await loop.wait();
  const path = join(repo, FILE);
  const edit = (changes) => writeFileSync(path, rubric({ checks: [ANSWER_CHECK], ...frontMatter, ...changes }));
  return { repo, loop, start, path, edit, original: readFileSync(path, 'utf8'), bar: stack.countersign.rubric(path) };
}

const paused = ({ id }) => stack.when(id, ({ reason }) => reason === 'rubric');

describe.concurrent('an edit to the rubric', () => {
  test('pauses open and new loops; once approved, drafts are judged again under it', async () => {
    const { repo, loop, start, edit } = await parked();
    edit({ ...STRICTER, threshold: 90 });
    await paused(loop);
    const late = await start();
    expect(await late.wait()).toMatchObject({ status: 'waiting', reason: 'rubric', rounds: [] });

    const diff = await stack.cli(['rubric', 'diff', FILE], repo);
    expect(diff.stdout).toMatch(/\+.*"threshold": 90[^]*loosens the bar[^]*threshold/);
    expect((await stack.cli(['rubric', 'approve', FILE], repo)).code).toBe(0);
    for (const one of [loop, late]) {
      const { reason, rounds, rubric: now } = await one.wait();
      expect([reason, ...rounds.map(({ gate, rubricVersion }) => [gate, rubricVersion])]).toEqual([
        'ship',
        ['failed', now.version],
        ['passed', now.version],
      ]);
    }
    const { json: history } = await stack.cli(['rubric', 'history', FILE, '--json'], repo);
    expect(history).toMatchObject([
      { state: 'approved', decidedBy: null },
      { state: 'approved', decidedBy: OWNER },
    ]);
  });

  test('that lands during the last review is not approved past', async () => {
    const repo = answerRepository({}, ['It is right.']);
    const task = stack.script((request) => {
      if (request.itemIds.length === 1) appendFileSync(join(repo, FILE), '2. It is kind.\n');
      return verdict(request);
    });
    const handle = await stack.start({ task, repo, writer: writerOf(SOLVE), maxRounds: 1 });
    expect(await handle.wait()).toMatchObject({ status: 'waiting', reason: 'rubric', branch: null });
    await stack.countersign.rubric(join(repo, FILE)).approve(as);
    const loop = await handle.wait();
    expect(loop).toMatchObject({ status: 'approved', rounds: [{ items: [{ id: '1' }, { id: '2' }] }] });
  });

  test('that is rejected leaves the old bar, and does not pause again', async () => {
    const { loop, start, edit, bar } = await parked();
    const { version } = await bar.status();
    edit(STRICTER);
    await paused(loop);
    expect((await bar.reject(as)).accepted).toBe(true);
    expect(await loop.wait()).toMatchObject({ reason: 'ship', rubric: { version }, rounds: [{ n: 1 }] });
    const next = await (await start()).wait();
    expect(next).toMatchObject({ reason: 'ship', rubric: { version } });
    expect(next.warnings.join()).toContain('rejected');
  });

  test('that is undone lets the loops go on, and line endings alone are none', async () => {
    const { loop, edit, path, original, bar } = await parked();
    edit(STRICTER);
    await paused(loop);
    writeFileSync(path, `\uFEFF${original.replaceAll('\n', '\r\n')}`);
    await stack.when(loop.id, ({ reason }) => reason === 'ship');
    expect((await bar.status()).history.map(({ state }) => state)).toEqual(['approved', 'withdrawn']);
  });

  test('includes a change to one of its files', async () => {
    const checks = [{ name: 'test', run: 'bash .rubric/test.sh', files: ['test.sh'] }];
    const { repo, loop, bar } = await parked({ checks }, { 'rubrics/test.sh': ANSWER_CHECK.run });
    writeFiles(repo, { 'rubrics/test.sh': 'true\n' });
    await paused(loop);
    expect((await bar.status()).pending!.diff).toContain('+++ b/test.sh');
  });

  test('cannot be approved while the file is half saved or deleted, and crashes nothing', async () => {
    const { loop, path, original, bar } = await parked();
    for (const spoil of [
      () => writeFileSync(path, original.slice(0, 40)),
      () => writeFileSync(path, ''),
      () => rmSync(path),
    ]) {
      spoil();
      expect(await bar.approve(as)).toMatchObject({
        accepted: false,
        reason: expect.stringContaining('not a valid rubric'),
      });
      await paused(loop);
    }
    writeFileSync(path, original);
    await stack.when(loop.id, ({ reason }) => reason === 'ship');
  });

  test('is approved by its version, so an approval cannot land on a later one', async () => {
    const { loop, edit, bar } = await parked();
    edit(STRICTER);
    const { version } = (await bar.status()).pending!;
    edit({ checks: [{ name: 'anything', run: 'true' }] });
    expect(await bar.approve({ ...as, version })).toMatchObject({ accepted: false });
    await paused(loop);
    expect(await signal(stack, loop.id, 'approveRubric', { by: OWNER, version })).toMatchObject({ accepted: false });
    expect(await signal(stack, loop.id, 'approveRubric', { by: OWNER })).toMatchObject({ accepted: false });
    await stack.temporal.workflow.getHandle(loop.id).signal('rubricChanged', { version, state: 'approved' });
    expect(await signal(stack, loop.id, 'retry', { by: OWNER })).toMatchObject({ accepted: false });
    expect((await loop.status()).reason).toBe('rubric');
  });

  test('is approved for all by a signal to one loop', async () => {
    const { loop, start, edit, bar } = await parked();
    const other = await start();
    await other.wait();
    edit(STRICTER);
    const { version } = (await bar.status()).pending!;
    expect(await signal(stack, loop.id, 'approveRubric', { by: OWNER, version })).toMatchObject({ accepted: true });
    expect(await other.wait()).toMatchObject({ reason: 'ship', rubric: { version }, rounds: [{}, {}] });
  });

  test('back to an earlier version is a proposal only through `rubric propose`', async () => {
    const { repo, loop, start, edit, bar } = await parked();
    const first = (await bar.status()).version;
    edit({ threshold: 99 });
    await bar.approve(as);
    git(repo, 'checkout', '--', FILE);
    const stale = await (await start()).wait();
    expect([stale.reason, stale.rubric.version === first, stale.warnings.join()]).toEqual([
      'ship',
      false,
      expect.stringContaining('an earlier version'),
    ]);

    expect((await stack.cli(['rubric', 'propose', FILE, '--json'], repo)).json.pending.version).toBe(first);
    await paused(loop);
    await bar.approve(as);
    expect(await loop.wait()).toMatchObject({ reason: 'ship', rounds: [{ rubricVersion: first }] });
  });

  test('in another clone reaches the loops of the same name', async () => {
    const name = `shared-${Math.random()}`;
    const { loop } = await parked({ name });
    const clone = folder({ 'bar.md': rubric({ ...STRICTER, name }) });
    await stack.countersign.rubric(join(clone, 'bar.md')).propose();
    await paused(loop);
    await stack.countersign.rubric(join(clone, 'bar.md')).approve(as);
    expect(await loop.wait()).toMatchObject({ reason: 'ship', rounds: [{}, {}] });
  });

  test('cannot be slipped past the owners as a link, a deleted file or a URL', async () => {
    const name = `named-${Math.random()}`;
    const { repo, start, path, edit, bar } = await parked({ name });
    const { version } = await bar.status();
    edit({ checks: [{ name: 'anything', run: 'true' }] });
    await bar.reject(as);
    git(repo, 'commit', '-qam', 'Loosen the bar');
    const byUrl = await stack.run({ repo: `file://${repo}`, writer: writerOf('touch a'), maxRounds: 1 });
    expect(byUrl).toMatchObject({ status: 'escalated', rubric: { version } });

    rmSync(path);
    await expect(start()).rejects.toThrow('the checkout does not');
    writeFiles(repo, { 'rubrics/new.md': rubric({ checks: [{ name: 'other', run: 'true' }] }) });
    symlinkSync('new.md', path);
    expect(await (await start()).wait()).toMatchObject({ reason: 'rubric' });
    expect((await bar.status()).pending!.diff).toContain('other');
  });

  test("is not withdrawn by another clone's proposal", async () => {
    const { edit, original, bar } = await parked({ name: `named-${Math.random()}` });
    edit(STRICTER);
    const { pending } = await bar.status();
    const clone = stack.countersign.rubric(join(folder({ 'bar.md': original }), 'bar.md'));
    await expect(clone.propose()).rejects.toThrow('Another edit');
    expect((await bar.status()).pending!.proposal).toBe(pending!.proposal);
  });

  test('once approved, voids a ship that waited for a first draft', async () => {
    const { start, edit, bar } = await parked({ owners: [OWNER] });
    edit({ owners: ['new@example.com'] });
    const late = await start();
    await paused(late);
    expect(await signal(stack, late.id, 'shipIt', { by: OWNER })).toMatchObject({ accepted: true });
    await bar.approve(as);
    const loop = await late.wait();
    expect([loop.reason, loop.acts.find(({ kind }) => kind === 'ship')!.accepted]).toEqual(['ship', false]);
  });

  test('cannot make its author an owner', async () => {
    const { edit, bar } = await parked({ owners: [OWNER] });
    edit({ owners: [OWNER, 'new@example.com'] });
    expect((await bar.status()).pending!.loosens.join()).toContain('new@example.com');
    expect(await bar.approve({ as: 'new@example.com' })).toMatchObject({ accepted: false });
    expect(await bar.approve(as)).toMatchObject({ accepted: true });
  });

  test('is not approved by a signature for an earlier proposal of the same content', async () => {
    const { file, key } = newKey();
    const { loop, edit, path, original, bar } = await parked({ owners: [{ name: OWNER, key }] });
    const approval = async (id) => {
      const { id: rubricId, pending } = await bar.status();
      const signature = signByHand(file, 'approve', id, null, rubricId, pending!.proposal, pending!.version);
      return { by: OWNER, id, version: pending!.version, signature };
    };
    edit(STRICTER);
    const old = await approval('old');
    writeFileSync(path, original);
    await bar.status();
    edit(STRICTER);
    const fresh = await approval('fresh');
    expect(await bar.approve(as)).toMatchObject({ accepted: false });
    expect(await signal(stack, loop.id, 'approveRubric', old)).toMatchObject({ accepted: false });
    expect(await signal(stack, loop.id, 'approveRubric', fresh)).toMatchObject({ accepted: true, verified: true });
  });

  test('that lifts a protection brings back what was dropped, with no new round', async () => {
    const repo = answerRepository({ protect: ['answer.txt'] });
    const handle = await stack.start({ repo, writer: writerOf(`${SOLVE}; touch other`, 'exit 75') });
    expect((await stack.when(handle.id, ({ reason }) => reason === 'limit')).rounds[0].dropped).toEqual(['answer.txt']);
    writeFileSync(join(repo, FILE), rubric({ checks: [ANSWER_CHECK] }));
    await stack.countersign.rubric(join(repo, FILE)).approve(as);
    expect(await stack.when(handle.id, ({ open }) => !open)).toMatchObject({
      status: 'approved',
      rounds: [{ dropped: [] }],
    });
  });

  test('makes a ship meanwhile an override, and leaves an escalated loop alone', async () => {
    const { repo, loop, edit } = await parked();
    const escalated = await stack.start({ repo, writer: writerOf('touch a'), maxRounds: 1 });
    await escalated.wait();
    edit(STRICTER);
    await loop.ship(as);
    expect((await loop.wait()).status).toBe('overridden');
    expect(await escalated.status()).toMatchObject({ status: 'escalated', rubric: { pending: null } });
  });
});

test('one approval resumes 50 loops that one edit paused, though the worker is killed in between', async () => {
  const { loop, start, edit, bar } = await parked();
  const loops = [loop, ...(await Promise.all(Array.from({ length: 49 }, start)))];
  await Promise.all(loops.map((one) => one.wait()));
  const reasons = async () =>
    (await stack.sql('SELECT DISTINCT reason FROM loops WHERE id = ANY($1)', [loops.map(({ id }) => id)]))
      .map(({ reason }) => reason)
      .join();
  edit({ threshold: 99 });
  await until(async () => (await reasons()) === 'rubric');

  await stack.killWorker();
  const { version } = (await bar.status()).pending!;
  const approval = bar.approve(as);
  await until(
    async () => (await stack.sql('SELECT FROM acts WHERE target = $1 AND accepted IS NULL', [version])).length,
  );
  await stack.startWorker();
  expect((await approval).accepted).toBe(true);
  const after = await Promise.all(loops.map((one) => one.wait()));
  expect(
    new Set(after.map(({ reason, rounds }) => [reason, ...rounds.map((round) => round.rubricVersion)].join())),
  ).toEqual(new Set([`ship,${version}`]));
}, 240_000);

test('an act that is sent while no worker runs is taken when one does, even after the wait has run out', async () => {
  const work = { repo: answerRepository(), writer: writerOf(SOLVE) };
  // The same work gives the same draft. So the act can be sent before the wait begins, and need not race its end.
  const [{ draft }] = (await stack.run(work)).rounds;
  await stack.killWorker();
  const loop = await stack.start({ ...work, shipIt: 'required', waitFor: '1s' });
  const shipped = loop.ship({ ...as, draft });
  await stack.when(loop.id, ({ acts }) => acts[0]?.accepted === null);
  // Held back, so that the timer is certain to be seen before the signal.
  await stack.sql(`UPDATE outbox SET due_at = 'infinity' WHERE kind <> 'start'`);
  await stack.startWorker();
  const history = async () => JSON.stringify(await stack.temporal.workflow.getHandle(loop.id).fetchHistory());
  await until(async () => (await history()).includes('isActOnItsWay'));
  await stack.sql('UPDATE outbox SET due_at = now()');
  await shipped;
  expect(await stack.when(loop.id, ({ open }) => !open)).toMatchObject({
    status: 'approved',
    acts: [{ accepted: true }],
  });
});
