import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import type { Countersign, Loop, StartOptions } from '../../client/index.js';
import { verdict, writeFiles } from '../../examples/model/replies.js';
import { withDefaults } from '../../lib/types/rubric.js';
import { ANSWER_CHECK, answerRepository, folder, git, OWNER, rubric, SOLVE, writerOf } from '../support/files.js';
import { NEVER, startLine } from '../support/holds.js';
import { buildRelease, connectRelease } from '../support/released-build.js';
import { TestStack, until } from '../support/stack.js';

const FILE = 'rubrics/default.md';
const ITEMS = ['It is right.'];
const OLD_TEST = 'test/answer.test.js';
const as = { as: OWNER };

const stack = new TestStack();
let release: Countersign;
let upgraded = false;
/** Tells a command writer whether it runs `before` or `after` the upgrade. Each loop that asks has its own. */
let lines: Record<'write' | 'limit', Awaited<ReturnType<typeof startLine>>>;
let repo: string;
let editedRepo: string;
/** Each loop as the release last showed it. */
let left: Record<'writing' | 'editingTest' | 'toShip' | 'escalated' | 'paused' | 'limited', Loop>;

/** A task whose reviewer passes every draft. The built-in writer writes the answer before the upgrade, and ends after it. */
function newTask(): string {
  return stack.script((request) => {
    if (request.role !== 'writer') return verdict(request);
    if (upgraded) return { text: 'Done.' };
    return request.turn === 0 ? writeFiles(request, { 'answer.txt': '42\n' }) : NEVER;
  });
}

/** Starts a loop through the release's library, and waits until that library shows it as `isThere` wants it. */
async function leave(options: Partial<StartOptions>, isThere: (loop: Loop) => boolean): Promise<Loop> {
  const handle = await release.start({ task: newTask(), repo, ...options });
  return until(async () => {
    const loop = await handle.status();
    return isThere(loop) && loop;
  }, isThere.toString());
}

async function leavePaused(): Promise<Loop> {
  const writer = writerOf(SOLVE, 'echo more > more.txt');
  const { id } = await leave({ repo: editedRepo, writer, shipIt: 'required' }, ({ reason }) => reason === 'ship');
  const checks = [ANSWER_CHECK, { name: 'more', run: 'test -f more.txt' }];
  writeFileSync(join(editedRepo, FILE), rubric({ checks }, ITEMS));
  await until(async () => (await release.get(id).status()).reason === 'rubric');
  return release.get(id).status();
}

async function leaveLoops(): Promise<typeof left> {
  const editsTest = `${SOLVE}; echo '// weakened' > ${OLD_TEST}; ${lines.write.ask}; [ $word = after ] || read <&5`;
  const meetsLimit = `${lines.limit.ask}; [ $word = after ] || { echo 'retry-after: 18000'; exit 75; }; ${SOLVE}`;
  const [writing, editingTest, toShip, escalated, limited, paused] = await Promise.all([
    leave({}, ({ task }) => stack.calls(task, 'writer').length === 2),
    leave({ writer: writerOf(editsTest) }, () => lines.write.sockets.length === 1),
    leave({ writer: writerOf(SOLVE), shipIt: 'required' }, ({ reason }) => reason === 'ship'),
    leave(
      { writer: writerOf('echo 41 > answer.txt'), maxRounds: 1, shipIt: 'required' },
      ({ status }) => status === 'escalated',
    ),
    leave({ writer: writerOf(meetsLimit) }, ({ reason }) => reason === 'limit'),
    leavePaused(),
  ]);
  return { writing, editingTest, toShip, escalated, limited, paused };
}

// A hook of its own, so that a first build does not use up the time of the next one.
let build: string;
beforeAll(async () => {
  build = await buildRelease();
}, 600_000);

beforeAll(async () => {
  const when = (): string => (upgraded ? 'after' : 'before');
  lines = { write: await startLine(when), limit: await startLine(when) };
  repo = answerRepository({}, ITEMS, { [OLD_TEST]: '// strict\n' });
  editedRepo = answerRepository({}, ITEMS);

  // This checkout's client and worker migrate the ledger, which the release then refuses. So neither is used yet.
  await stack.open({}, build);
  release = await connectRelease(build, { env: stack.env, cwd: folder() });
  left = await leaveLoops().finally(() => release.close());

  // As an upgrade does it: the worker drains, and then hands back the writes that are still in flight.
  await stack.killWorker('SIGTERM');
  upgraded = true;
  await stack.startWorker();
});

afterAll(async () => {
  for (const line of Object.values(lines ?? {})) line.close();
  await stack.close();
});

const handleOf = ({ id }: Loop) => stack.countersign.get(id);
const ended = ({ id }: Pick<Loop, 'id'>): Promise<Loop> => stack.when(id, ({ open }) => !open);

/** Every file that the delivered branch changes, with its content. */
function delivered({ source, branch }: Loop): Record<string, string> {
  const paths = git(source, 'diff', '--name-only', 'main', branch!).split('\n');
  return Object.fromEntries(paths.map((path) => [path, git(source, 'show', `${branch}:${path}`)]));
}

const PASSED = { gate: 'passed', items: [{ status: 'PASS' }], passed: true };

describe.concurrent('after an upgrade from 0.1.0', () => {
  test('a loop in mid-write keeps the edits that it had made', async () => {
    expect(left.writing).toMatchObject({ status: 'running', step: { name: 'write' }, rounds: [] });
    const loop = await ended(left.writing);
    expect(loop).toMatchObject({ status: 'approved', resultRound: 1, rounds: [PASSED] });
    expect(delivered(loop)).toEqual({ 'answer.txt': '42' });
  });

  test('a loop in mid-write keeps its rules: its edit to a test is dropped, and the rest approved', async () => {
    expect(left.editingTest).toMatchObject({ status: 'running', rounds: [] });
    const loop = await ended(left.editingTest);
    expect(loop).toMatchObject({ status: 'approved', resultRound: 1, rounds: [{ ...PASSED, dropped: [OLD_TEST] }] });
    expect(delivered(loop)).toEqual({ 'answer.txt': '42' });
    expect(lines.write.sockets).toHaveLength(2);
  });

  test('a loop that waited to ship delivers the same draft, with no second review', async () => {
    const handle = handleOf(left.toShip);
    expect(await handle.status()).toMatchObject({ status: 'waiting', reason: 'ship', rounds: [PASSED] });
    expect(await handle.ship(as)).toMatchObject({ accepted: true });
    const loop = await ended(handle);
    expect(loop).toMatchObject({ status: 'approved', resultRound: 1, rounds: left.toShip.rounds });
    expect(delivered(loop)).toEqual({ 'answer.txt': '42' });
    expect(stack.calls(loop.task, 'reviewer')).toHaveLength(1);
  });

  test('an escalated loop is shipped as an override', async () => {
    const handle = handleOf(left.escalated);
    expect(await handle.status()).toMatchObject({ status: 'escalated', reason: 'cap', open: true });
    expect(await handle.ship(as)).toMatchObject({ accepted: true });
    const loop = await ended(handle);
    expect(loop).toMatchObject({ status: 'overridden', resultRound: 1, rounds: [{ gate: 'failed', passed: false }] });
    expect(delivered(loop)).toEqual({ 'answer.txt': '41' });
  });

  test('a loop that an edit paused is judged under that edit, once it is approved', async () => {
    const handle = handleOf(left.paused);
    const version = left.paused.rubric.pending!;
    expect(await handle.status()).toMatchObject({ status: 'waiting', reason: 'rubric' });
    const approval = await stack.countersign.rubric(join(editedRepo, FILE)).approve({ ...as, version });
    expect(approval).toMatchObject({ accepted: true });

    await stack.when(handle.id, ({ reason }) => reason === 'ship');
    expect(await handle.ship(as)).toMatchObject({ accepted: true });
    const loop = await ended(handle);
    expect(loop).toMatchObject({ status: 'approved', resultRound: 2 });
    expect(loop.rounds).toMatchObject([
      { gate: 'failed', rubricVersion: version },
      { ...PASSED, rubricVersion: version },
    ]);
    expect(delivered(loop)).toEqual({ 'answer.txt': '42', 'more.txt': 'more' });
  });

  test('a loop at a limit still waits, and goes on at retry without losing a round', async () => {
    const handle = handleOf(left.limited);
    expect(await handle.status()).toMatchObject({ status: 'waiting', reason: 'limit', rounds: [] });
    expect(await handle.retry(as)).toMatchObject({ accepted: true });
    const loop = await ended(handle);
    expect(loop).toMatchObject({ status: 'approved', resultRound: 1, rounds: [PASSED] });
    expect(delivered(loop)).toEqual({ 'answer.txt': '42' });
    expect(lines.limit.sockets).toHaveLength(2);
  });

  test('a new loop under the stored rubric gets the new rules, with the defaults of the new keys', async () => {
    const writer = writerOf(`${SOLVE}; echo more >> ${OLD_TEST}`);
    const loop = await stack.run({ task: newTask(), repo, writer });
    expect(loop).toMatchObject({ status: 'approved', rubric: { version: left.toShip.rubric.version } });
    expect(Object.keys(delivered(loop))).toContain(OLD_TEST);
    const [stored] = await stack.sql(`SELECT rubric FROM rubric_versions WHERE version = '${loop.rubric.version}'`);
    expect(stored.rubric).not.toHaveProperty('retiredTests');
    expect(withDefaults(stored.rubric)).toMatchObject({ retiredTests: 'person', checks: [{ retries: 0 }] });
  });

  test('the stored rubric is no edit, and approves a new loop', async () => {
    const { version } = left.toShip.rubric;
    const unedited = { version, pending: null, history: [{ version, state: 'approved' }] };
    const stored = stack.countersign.rubric(join(repo, FILE));
    expect(await stored.status()).toMatchObject(unedited);

    const loop = await stack.run({ task: newTask(), repo, writer: writerOf(SOLVE) });
    expect(loop).toMatchObject({ status: 'approved', rubric: { version }, rounds: [PASSED] });
    expect(delivered(loop)).toEqual({ 'answer.txt': '42' });
    expect(await stored.status()).toMatchObject(unedited);
  });
});
