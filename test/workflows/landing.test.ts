import { execFileSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { inTurns, run, verdict } from '../../examples/model/replies.js';
import { calculator, RENAME as RENAME_TESTED } from '../support/calculator.js';
import { commit, folder, git, rubric, writeFiles, writerOf } from '../support/files.js';
import { latch, NEVER } from '../support/holds.js';
import { need } from '../support/needs.js';
import { MEND, RENAME, shop, titled, USE_OLD_NAME } from '../support/shop.js';
import { until, useSharedStack } from '../support/stack.js';

const stack = useSharedStack();

async function approved(repo: string, writers: string[], options = {}): Promise<string[]> {
  const loops = await Promise.all(
    writers.map((writer, i) => stack.run({ repo, writer, task: `Step ${i}`, ...options })),
  );
  expect(loops.map(({ status }) => status)).toEqual(writers.map(() => 'approved'));
  return loops.map(({ id }) => id);
}

test('five branches, of which one conflicts and two break each other, become one green branch, across a kill', async () => {
  need('ssh-keygen');
  need('bubblewrap');
  const repo = shop({}, ['It is right.']);
  const task = stack.script((request) => {
    if (request.role === 'reviewer') return verdict(request);
    return stack.calls(task, 'writer').length === 1 ? NEVER : inTurns(request, [[run(MEND)]], 'Fit it in');
  });
  const writers = [titled('Store'), RENAME, titled('Market'), USE_OLD_NAME, 'command:touch notes.txt'];
  const ids = await approved(repo, writers, { task });
  const tip = commit(repo, { 'news.txt': 'Main has moved.\n' });

  const landing = stack.cli(['land', ...ids, '--id', 'five', '--writer', 'claude', '--update', '--json']);
  await until(() => stack.calls(task, 'writer').length === 1);
  await stack.killWorker();
  await stack.startWorker();
  const { code, json } = await landing;

  expect(json).toMatchObject({ landed: ids, left: [], updated: true, branch: 'countersign/five' });
  expect([code, json.repairs.map(({ id }) => id)]).toEqual([0, [ids[2], ids[3]]]);
  expect(git(repo, 'rev-parse', 'main', json.branch)).toBe(`${json.commit}\n${json.commit}`);
  expect(
    git(repo, 'rev-list', '--parents', `${tip}..main`)
      .split('\n')
      .map((line) => line.split(' ').length),
  ).toEqual([2, 2, 2, 2, 2]);
  expect(execFileSync('cat', ['title.txt', 'uses/invoice'], { cwd: repo }).toString()).toBe('Store\nMarket\ncost\n');
  expect((await stack.cli(['check'], repo)).code).toBe(0);
  expect(git(repo, 'log', '-1', '--format=%B', 'main~1')).toMatch(
    new RegExp(`^${task}\n.*Repaired.*Repairs: ${ids[3]}`, 's'),
  );
  const children = await stack.childrenOf('five');
  expect(children.filter((id) => id.includes('-repair-'))).toEqual(json.repairs.map(({ by }) => by));
  expect(children).toHaveLength(json.gateRuns + 2);
  expect(await stack.temporal.workflow.result('five')).toEqual({
    status: 'done',
    branch: json.branch,
    commit: json.commit,
    landed: ids,
    left: [],
  });
  // Once for each loop, and once for each repair.
  expect(stack.calls(task, 'reviewer')).toHaveLength(7);
  expect(stack.calls(task, 'writer')[1].prompt).toContain('title.txt has a merge conflict');

  const signers = `${folder({ signers: (await stack.countersign.key()).line })}/signers`;
  const { receipt } = await stack.countersign.verify({ repo, signers, rubric: `${repo}/rubrics/default.md` });
  expect(receipt!.predicate).toMatchObject({ kind: 'landing', base: tip, parts: { length: 5 } });
  expect((await stack.cli(['status', ids[2]])).stdout).toContain('main has this result');
  expect((await stack.cli(['report', 'five'])).stdout).toMatch(
    /5 of 5 landed.*as repaired by.*Checks on the combination/s,
  );
});

describe.concurrent('a landing', () => {
  test('with no repair leaves out what does not fit, says why, and spares a checkout with changes', async () => {
    const repo = shop();
    const ids = await approved(repo, [RENAME, USE_OLD_NAME, titled('Store'), 'command:touch notes.txt']);
    const failed = await stack.run({ repo, writer: 'command:echo tax > uses/tax', maxRounds: 1 });
    const tip = commit(repo, { 'title.txt': 'Bazaar\n' });
    expect((await stack.cli(['status', ids[2]])).stdout).toMatch(
      /main has gained 1 commit.*conflicts with that in title\.txt/,
    );
    expect((await stack.countersign.get(ids[0]).status()).target).toMatchObject({ commits: 1, result: 'merges' });
    writeFiles(repo, { 'title.txt': 'Typed\n' });

    const { code, json } = await stack.cli(['land', failed.id, ...ids, '--no-repair', '--update', '--json']);
    expect([code, json.landed, json.updated]).toEqual([1, [ids[0], ids[3]], false]);
    expect(json.left).toEqual([
      { id: failed.id, reason: expect.stringContaining('It is escalated') },
      { id: ids[1], reason: expect.stringMatching(/The gate fails with it \(test: exit code 1/) },
      { id: ids[2], reason: 'It conflicts in title.txt.' },
    ]);
    expect(json.warnings).toEqual([expect.stringMatching(/main was not moved.*uncommitted changes/)]);
    expect(git(repo, 'rev-parse', 'main', `${json.branch}~2`)).toBe(`${tip}\n${tip}`);
  });

  test('asks nobody again about a retired test or an allowed manifest, and moves a target at a URL', async () => {
    const checkout = calculator();
    const bare = folder();
    git(bare, 'clone', '-q', '--bare', checkout, '.');
    const repo = `file://${bare}`;
    const handle = await stack.start({ repo, writer: writerOf(`${RENAME_TESTED}; echo '{}' > package.json`) });
    await handle.wait();
    await handle.allow();
    await handle.wait();
    await handle.ship();
    await handle.wait();
    commit(checkout, { 'news.txt': 'Moved.' });
    git(checkout, 'push', '-q', bare, 'main');

    const landing = await stack.countersign.land([handle.id], { update: true });
    expect(landing).toMatchObject({ landed: [handle.id], gateRuns: 1, updated: true, onto: 'main', repairs: [] });
    expect(git(bare, 'ls-tree', '--name-only', 'main')).toMatch(/news\.txt\npackage\.json/);
  });

  test('leaves out a repair that waits for a person, and the next takes it once that is shipped', async () => {
    const repo = shop({}, [], { 'package.json': '{"a":0}\n' });
    const handle = await stack.start({ repo, writer: `command:echo '{"a":1}' > package.json` });
    await handle.wait();
    await handle.allow();
    await handle.wait();
    commit(repo, { 'package.json': '{"a":0,"b":0}\n' });

    const first = await stack.countersign.land([handle.id], { writer: `command:echo '{"a":1,"b":0}' > package.json` });
    expect(first).toMatchObject({ status: 'done', branch: null, landed: [] });
    const [, id] = /conflicts in package\.json\. Its repair (\S+) is waiting \(permission\)/.exec(
      first.left[0].reason,
    )!;
    expect((await stack.countersign.land([handle.id])).left).toEqual(first.left);
    const repair = stack.countersign.get(id);
    await repair.allow();
    await repair.wait();
    expect(await stack.countersign.land([handle.id], { repair: false })).toMatchObject({
      repairs: [{ id: handle.id, by: id }],
    });
  });

  /** A landing whose first result has passed the gate, while the second one's repair is held in mid-write. */
  async function inMidRepair() {
    const repo = shop();
    const held = latch();
    const task = stack.script((request) => held.opened.then(() => inTurns(request, [[run(MEND)]], 'Fit it in')));
    const ids = await approved(repo, [titled('Store'), titled('Market')], { task });
    const { id } = await stack.countersign.land(ids, { writer: 'claude', maxRounds: 1, update: true, detach: true });
    await until(() => stack.calls(task, 'writer').length === 1);
    const repair = (await stack.childrenOf(id)).find((child) => child.includes('-repair-'))!;
    return { repo, ids, task, held, repair, landing: stack.countersign.landing(id) };
  }

  test("waits for another landing's repair that is at work, and takes its result", async () => {
    const { ids, held, repair, landing } = await inMidRepair();
    const { id } = await stack.countersign.land(ids, { detach: true });
    await until(async () => (await stack.countersign.landing(id).status()).detail?.includes(repair));
    held.open();
    for (const one of [landing, stack.countersign.landing(id)])
      expect(await one.wait()).toMatchObject({ landed: ids, repairs: [{ id: ids[1], by: repair }] });
  });

  test.for(['before', 'after'])(
    'meets an edit of the rubric that is approved %s its last repair ends',
    async (when) => {
      const { repo, held, repair, landing } = await inMidRepair();
      const tip = git(repo, 'rev-parse', 'main');
      const file = `${repo}/rubrics/default.md`;
      writeFiles(repo, { 'rubrics/default.md': rubric({ checks: [{ name: 'test', run: '! grep Store title.txt' }] }) });
      const { version } = (await stack.countersign.rubric(file).propose()).pending!;
      if (when === 'after') {
        await stack.countersign.get(repair).cancel();
        await until(async () => (await landing.status()).status === 'waiting');
      }
      await stack.countersign.rubric(file).approve({ version });
      held.open();
      expect(await landing.wait()).toMatchObject({ status: 'done', landed: [], branch: null });
      expect(git(repo, 'rev-parse', 'main')).toBe(tip);
    },
  );

  test('waits with its repair for an edit of the rubric, and then takes it', async () => {
    const { repo, ids, held, repair, landing } = await inMidRepair();
    writeFiles(repo, { 'rubrics/default.md': rubric({ checks: [{ name: 'test', run: 'test -s title.txt' }] }) });
    const bar = stack.countersign.rubric(`${repo}/rubrics/default.md`);
    const { version } = (await bar.propose()).pending!;
    held.open();
    expect(await landing.wait()).toMatchObject({ status: 'waiting', detail: expect.stringContaining(repair) });
    await bar.approve({ version });
    expect(await landing.wait()).toMatchObject({ status: 'done', landed: ids, repairs: [{ by: repair }] });
  });

  test('shares a repair with another that starts at the same moment', async () => {
    const repo = shop();
    const ids = await approved(repo, [titled('Store')]);
    commit(repo, { 'title.txt': 'Market\n' });
    const both = await Promise.all([1, 2].map(() => stack.countersign.land(ids, { writer: writerOf(MEND) })));
    expect(both.map(({ repairs }) => repairs)).toEqual(Array(2).fill([{ id: ids[0], by: both[0].repairs[0].by }]));
  });

  test('gets no second opinion on a repair that its reviewer has failed', async () => {
    const repo = shop({}, ['It is right.']);
    const task = stack.script((request) =>
      verdict(request, stack.calls(task, 'reviewer').length === 3 ? { 1: ['FAIL', 'No.'] } : {}),
    );
    const ids = await approved(repo, [titled('Store'), titled('Market')], { task });
    for (const _ of ['first', 'second']) {
      const { id, landed } = await stack.countersign.land(ids, { writer: writerOf(MEND), maxRounds: 1 });
      expect(landed).toEqual([ids[0]]);
      const repair = (await stack.childrenOf(id)).find((child) => child.includes('-repair-'))!;
      await stack.countersign.get(repair).cancel();
      await stack.when(repair, ({ open }) => !open);
    }
    expect(stack.calls(task, 'reviewer')).toHaveLength(3);
  });

  test('does not land a repair that leaves a marker, and pays for none where the target is red', async () => {
    const repo = shop();
    const ids = await approved(repo, [titled('Store'), titled('Market')]);
    const marked = await stack.countersign.land(ids, { writer: 'command:echo more >> title.txt', maxRounds: 1 });
    expect([marked.landed, marked.left[0].reason]).toEqual([[ids[0]], expect.stringContaining('is escalated (cap)')]);
    commit(repo, { 'uses/tax': 'tax\n' });
    const red = await stack.countersign.land([ids[0]]);
    expect(red.left[0].reason).toMatch(/It fails on the target too\. See `countersign log \S+`\.$/);
  });

  test("runs each service's own checks on the combination", async () => {
    const repo = shop({}, [], { 'a/x': '', 'b/x': '' });
    const inFolder = (dir: string, check: string, writer: string) =>
      stack.run({ repo, dir, rubric: 'code', review: false, check, writer });
    const loops = await Promise.all([
      inFolder('a', 'test ! -e ../b/new', 'command:touch a/new || touch new'),
      inFolder('b', 'true', 'command:touch b/new || touch new'),
    ]);
    const { landed, left } = await stack.countersign.land(
      loops.map(({ id }) => id),
      { repair: false },
    );
    expect([landed, left.map(({ id }) => id)]).toEqual([[loops[0].id], [loops[1].id]]);
  });

  test('can be cancelled, or terminated, and then makes no branch', async () => {
    const repo = shop({ checks: [{ name: 'test', run: 'test ! -e slow || sleep 600' }] });
    const ids = await approved(repo, [titled('Store')]);
    commit(repo, { slow: '' });
    for (const stop of [(id) => stack.cli(['cancel', id]), (id) => stack.temporal.workflow.getHandle(id).terminate()]) {
      const { id } = await stack.countersign.land(ids, { detach: true });
      const gate = await until(async () => (await stack.countersign.list()).find((loop) => loop.id.startsWith(id)));
      await stop(id);
      expect(await stack.countersign.landing(id).wait()).toMatchObject({
        status: 'cancelled',
        branch: null,
        left: [{ id: ids[0] }],
      });
      await stack.when(gate.id, ({ status }) => status === 'cancelled');
    }
  });

  test('lands nothing on the word of a result that was forged at Temporal', async () => {
    const repo = shop({ checks: [{ name: 'test', run: 'test ! -e slow || test ! -e title.new || sleep 600' }] });
    const ids = await approved(repo, ['command:touch title.new']);
    const tip = commit(repo, { slow: '' });
    const { id } = await stack.countersign.land(ids, { detach: true, update: true });
    const [gate] = await until(() =>
      stack.childrenOf(id).then(
        (children) => children.length > 0 && children,
        () => false,
      ),
    );
    await stack.when(gate, ({ step }) => step?.round === 1);

    const [{ activityId }] = (await stack.temporal.workflow.getHandle(gate).describe()).raw.pendingActivities!;
    const approval = { kind: 'ended', outcome: { status: 'approved', round: 1 } };
    await stack.temporal.activity.complete({ workflowId: gate, activityId: activityId! }, approval);
    expect(await stack.temporal.workflow.result(gate)).toMatchObject({ status: 'approved' });
    expect(await stack.countersign.landing(id).wait()).toMatchObject({ status: 'failed', branch: null, landed: [] });
    expect(git(repo, 'rev-parse', 'main')).toBe(tip);
  });

  test('refuses an unknown loop, and loops of two repositories', async () => {
    await expect(stack.countersign.land(['nothing'])).rejects.toThrow('There is no loop "nothing"');
    const loops = await Promise.all([shop(), shop()].map((repo) => stack.start({ repo, writer: RENAME })));
    await expect(stack.countersign.land(loops.map(({ id }) => id))).rejects.toThrow('several repositories');
  });
});
