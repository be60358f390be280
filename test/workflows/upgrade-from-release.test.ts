import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import type { Countersign, Loop, StartOptions } from '../../client/index.js';
import { verdict, writeFiles } from '../../examples/model/replies.js';
import {
  ANSWER_CHECK,
  answerRepository,
  folder,
  git,
  OWNER,
  printVerdict,
  rubric,
  SOLVE,
  writerOf,
} from '../support/files.js';
import { NEVER, startLine } from '../support/holds.js';
import { newKey, signByHand } from '../support/people.js';
import { buildRelease, connectRelease } from '../support/released-build.js';
import { shop, titled } from '../support/shop.js';
import { TestStack, unique, until } from '../support/stack.js';

const FILE = 'rubrics/default.md';
const ITEMS = ['It is right.'];
const OLD_TEST = 'test/answer.test.js';
const as = { as: OWNER };
const PASSED = { gate: 'passed', items: [{ status: 'PASS' }], passed: true };
const SOLVES = { writer: writerOf(SOLVE) };
const PARKS = { ...SOLVES, shipIt: 'required' } as const;

/** Every file that the delivered branch changes, with its content. */
function delivered({ source, branch }: Loop): Record<string, string> {
  const paths = git(source, 'diff', '--name-only', 'main', branch!).split('\n');
  return Object.fromEntries(paths.map((path) => [path, git(source, 'show', `${branch}:${path}`)]));
}

describe.for(['0.1.0', '0.2.0'] as const)('after an upgrade from %s', (version) => {
  const isFirst = version === '0.1.0';
  const stack = new TestStack();
  let build: string;
  let release: Countersign;
  let upgraded = false;
  /** Tells a command whether it runs `before` or `after` the upgrade. */
  let line: Awaited<ReturnType<typeof startLine>>;
  let repo: string;
  /** Each loop as the release last showed it. */
  const left: Record<string, Loop> = {};
  const [firstStep, secondStep, schedule, landing] = ['first', 'second', 'nightly', 'landing'].map(unique);
  let toLand: string[];
  let owner: ReturnType<typeof newKey>;

  const posted: any[] = [];
  const webhook = createServer((request, response) => {
    void json(request).then((body) => response.writeHead(upgraded && posted.push(body) ? 200 : 503).end());
  });

  /** Its reviewer passes every draft. Its writer writes `files` before the upgrade, and ends after it. */
  function newTask(files = { 'answer.txt': '42\n' } as Record<string, string>): string {
    return stack.script((request) => {
      if (request.role !== 'writer') return verdict(request);
      if (upgraded) return { text: 'Done.' };
      return request.turn === 0 ? writeFiles(request, files) : NEVER;
    });
  }

  /** Starts a loop through the release's library, and waits until that library shows it as `isThere` wants it. */
  async function leave(name: string, options: Partial<StartOptions>, isThere: string | ((loop: Loop) => boolean)) {
    const handle = await release.start({ id: unique(name), task: newTask(), repo, ...options });
    left[name] = await until(async () => {
      const loop = await handle.status();
      return (typeof isThere === 'string' ? loop.reason === isThere : isThere(loop)) && loop;
    }, name);
    return left[name];
  }

  async function leavePaused() {
    const edited = answerRepository({}, ITEMS);
    const { id } = await leave(
      'paused',
      { ...PARKS, repo: edited, writer: writerOf(SOLVE, 'echo more > more.txt') },
      'ship',
    );
    writeFileSync(
      join(edited, FILE),
      rubric({ checks: [ANSWER_CHECK, { name: 'more', run: 'test -f more.txt' }] }, ITEMS),
    );
    left.paused = await until(async () => {
      const loop = await release.get(id).status();
      return loop.reason === 'rubric' && loop;
    });
  }

  /** Its branch has arrived, and the server has yet to say so. */
  async function leaveDelivering() {
    const bare = folder();
    git(bare, 'clone', '-q', '--bare', answerRepository(), '.');
    const hook = `#!/bin/bash\n${line.ask}; [ $word = after ] || { touch pushed; read <&5; }\n`;
    writeFileSync(join(bare, 'hooks/post-receive'), hook, { mode: 0o755 });
    await leave('delivering', { ...SOLVES, repo: `file://${bare}` }, () => existsSync(join(bare, 'pushed')));
  }

  async function leaveLoops() {
    const before = (command: string) => writerOf(`${line.ask}; [ $word = after ] || { ${command}; }; ${SOLVE}`);
    const stalls = stack.script((request) => (upgraded ? verdict(request) : NEVER));
    // It stands for a rule that only today's gate has.
    const strict = answerRepository({
      checks: [{ name: 'test', network: true, run: `${line.ask}; [ $word = before ] && grep -q 42 answer.txt` }],
    });
    const owned = answerRepository({ owners: [{ name: OWNER, key: owner.key }] });
    const notify = `http://127.0.0.1:${(webhook.address() as AddressInfo).port}/`;
    const unsure = `command:${line.ask}; if [ $word = after ]; then ${printVerdict(['PASS'])}; else ${printVerdict(['BLOCKED'])}; fi`;
    await Promise.all([
      leave('writing', {}, ({ task }) => stack.calls(task, 'writer').length === 2),
      leave('reviewing', { ...SOLVES, task: stalls }, () => stack.calls(stalls).length === 1),
      leave('ship', { ...PARKS, notify }, 'ship'),
      leave('shipped', PARKS, 'ship'),
      leave('cancelled', PARKS, 'ship'),
      leave('signalled', { ...PARKS, repo: owned }, 'ship'),
      leave('lax', { ...PARKS, repo: strict, maxRounds: 1 }, 'ship'),
      leave('cap', { writer: writerOf('echo 41 > answer.txt'), maxRounds: 1 }, 'cap'),
      leave('limit', { writer: before(`echo 'retry-after: 18000'; exit 75`) }, 'limit'),
      leave('error', { writer: before('echo Broken; exit 1') }, 'error'),
      leave('evidence', { ...SOLVES, reviewer: unsure }, 'evidence'),
      leavePaused(),
      leaveDelivering(),
      // The first release dropped that change, and passed the rest.
      leave(
        'guarded',
        { ...PARKS, writer: writerOf(`${SOLVE}; echo lib > requirements.txt`) },
        isFirst ? 'ship' : 'permission',
      ),
      isFirst || leave('question', { writer: before('echo Which?; exit 77') }, 'permission'),
    ]);
  }

  /** A plan whose first step waits, and a landing in the middle of a repair. */
  async function leaveParents() {
    const loops = [
      { id: firstStep, task: 'One', ...PARKS },
      { id: secondStep, task: 'Two', after: firstStep, writer: 'command:cp answer.txt copy.txt' },
    ];
    const plan = folder({ 'plan.yaml': JSON.stringify({ defaults: { repo: answerRepository() }, loops }) });
    const [, second] = await release.batch(join(plan, 'plan.yaml'));
    expect((await second.wait()).reason).toBe('after');

    const [titles, task] = [shop(), newTask({ 'title.txt': 'Store\nMarket\n' })];
    const handles = await Promise.all(
      ['Store', 'Market'].map((title) => release.start({ repo: titles, task, writer: titled(title) })),
    );
    [left.landed] = await Promise.all(handles.map((handle) => handle.wait()));
    toLand = handles.map(({ id }) => id);
    await release.land(toLand, { id: landing, writer: 'claude', update: true, detach: true });
    await until(() => stack.calls(task, 'writer').length === 2);
  }

  // A hook of its own, so that a first build does not use up the time of the next one.
  beforeAll(async () => {
    build = await buildRelease(version);
  }, 600_000);

  beforeAll(async () => {
    line = await startLine(() => (upgraded ? 'after' : 'before'));
    await once(webhook.listen(0, '127.0.0.1'), 'listening');
    owner = newKey();
    repo = answerRepository({}, ITEMS, { [OLD_TEST]: '// strict\n' });

    // This checkout's client and worker migrate the ledger, which the release then refuses. So neither is used yet.
    await stack.open({}, build);
    release = await connectRelease(build, { env: stack.env, cwd: folder() });
    await Promise.all([leaveLoops(), isFirst || leaveParents()]);
    const add = ['schedule', 'add', schedule, 'Answer', '--cron', '0 0 1 1 *', '--writer', SOLVES.writer];
    execFileSync(process.execPath, [join(build, 'dist/cli/main.js'), ...add], {
      cwd: answerRepository(),
      env: stack.env,
    });

    // As an upgrade does it: the worker drains, and then hands back the writes that are still in flight.
    await stack.killWorker('SIGTERM');

    // Nobody answers these until the new worker runs.
    for (const name of ['shipped', 'lax'])
      release
        .get(left[name].id)
        .ship(as)
        .catch(() => {});
    release
      .get(left.cancelled.id)
      .cancel()
      .catch(() => {});
    await stack.temporal.workflow.getHandle(left.delivering.id).cancel();
    const [{ draft }] = left.signalled.rounds;
    const signature = signByHand(owner.file, 'ship', 'by-hand', null, left.signalled.id, draft);
    await stack.temporal.workflow
      .getHandle(left.signalled.id)
      .signal('shipIt', { by: OWNER, id: 'by-hand', draft, signature });
    await until(async () => (await stack.sql('SELECT FROM acts WHERE accepted IS NULL')).length === 2);
    await until(
      async () =>
        (await stack.temporal.workflow.getHandle(left.cancelled.id).describe()).raw.workflowExtendedInfo
          ?.cancelRequested,
    );
    await release.close();

    upgraded = true;
    await stack.startWorker();
  });

  afterAll(async () => {
    line?.close();
    webhook.close();
    await stack.close();
  });

  const handleOf = (name: string) => stack.countersign.get(left[name].id);
  const ended = ({ id }: Pick<Loop, 'id'>): Promise<Loop> => stack.when(id, ({ open }) => !open);
  const APPROVED = { status: 'approved', resultRound: 1, rounds: [PASSED] };

  test.concurrent('a loop in mid-write keeps its edits, and pays for no reply twice', async () => {
    const loop = await ended(left.writing);
    expect(loop).toMatchObject(APPROVED);
    expect(delivered(loop)).toEqual({ 'answer.txt': '42' });
    // The reply with the edit, the call that was cut off, and the one that ends the write.
    expect(stack.calls(loop.task, 'writer')).toHaveLength(3);
  });

  test.concurrent('a loop in mid-review is reviewed, and not written again', async () => {
    expect(await ended(left.reviewing)).toMatchObject(APPROVED);
    const writes = `SELECT FROM events WHERE loop_id = $1 AND kind = 'step' AND body->>'step' = 'write'`;
    expect(await stack.sql(writes, [left.reviewing.id])).toHaveLength(1);
  });

  test.concurrent('a loop that waited to ship delivers the same draft, with no second review', async () => {
    expect(await handleOf('ship').ship(as)).toMatchObject({ accepted: true });
    const loop = await ended(left.ship);
    expect(loop).toMatchObject({ ...APPROVED, rounds: [{ ...PASSED, draft: left.ship.rounds[0].draft }] });
    expect(stack.calls(loop.task, 'reviewer')).toHaveLength(1);
    await until(() => posted.find((body) => body.loop.reason === 'ship' && !body.loop.actions));
  });

  test.concurrent('a ship, a signed signal and a cancel that were sent while no worker ran all stand', async () => {
    expect(await ended(left.shipped)).toMatchObject({ ...APPROVED, acts: [{ accepted: true }] });
    expect(await ended(left.signalled)).toMatchObject({
      status: 'approved',
      acts: [{ id: 'by-hand', verified: true }],
    });
    expect(await ended(left.cancelled)).toMatchObject({ status: 'cancelled' });
  });

  test.concurrent("a draft that today's gate fails is not delivered, although it was shipped", async () => {
    const loop = await stack.when(left.lax.id, ({ status, open }) => status === 'escalated' || !open);
    expect(loop).toMatchObject({
      status: 'escalated',
      branch: null,
      rounds: [{ gate: 'failed' }],
      acts: [{ accepted: false }],
    });
  });

  test.concurrent('a guarded change waits for a person, and is delivered whole once it is allowed', async () => {
    const handle = handleOf('guarded');
    expect(await stack.when(handle.id, ({ request }) => request)).toMatchObject({
      request: { paths: ['requirements.txt'] },
    });
    expect(await handle.allow(as)).toMatchObject({ accepted: true });
    await handle.wait();
    await handle.ship(as);
    expect(delivered(await ended(handle))).toEqual({ 'answer.txt': '42', 'requirements.txt': 'lib' });
  });

  test.concurrent('a delivery that git had begun is finished, although the loop was cancelled meanwhile', async () => {
    const { status, source, branch, commit } = await ended(left.delivering);
    expect([status, git(source.replace('file://', ''), 'rev-parse', branch!)]).toEqual(['approved', commit]);
  });

  test.concurrent('an escalated loop is shipped as an override', async () => {
    expect(await handleOf('cap').status()).toMatchObject({ status: 'escalated', reason: 'cap', open: true });
    expect(await handleOf('cap').ship(as)).toMatchObject({ accepted: true });
    const loop = await ended(left.cap);
    expect(loop).toMatchObject({ status: 'overridden', resultRound: 1, rounds: [{ gate: 'failed', passed: false }] });
    expect(delivered(loop)).toEqual({ 'answer.txt': '41' });
  });

  test.concurrent.for(['limit', 'error', 'evidence'])(
    'a loop that waits for %s still does, and goes on at retry in the same round',
    async (reason) => {
      const { detail } = left[reason];
      expect(await handleOf(reason).status()).toMatchObject({
        status: 'waiting',
        reason,
        ...(reason !== 'limit' && { detail }),
      });
      expect(await handleOf(reason).retry(as)).toMatchObject({ accepted: true });
      expect(await ended(left[reason])).toMatchObject(APPROVED);
    },
  );

  test.concurrent('a loop that an edit paused is judged under that edit, once it is approved', async () => {
    const handle = handleOf('paused');
    const edit = left.paused.rubric.pending!;
    expect(await handle.status()).toMatchObject({ status: 'waiting', reason: 'rubric' });
    const approval = await stack.countersign.rubric(join(left.paused.source, FILE)).approve({ ...as, version: edit });
    expect(approval).toMatchObject({ accepted: true });

    await stack.when(handle.id, ({ reason }) => reason === 'ship');
    expect(await handle.ship(as)).toMatchObject({ accepted: true });
    const loop = await ended(handle);
    expect(loop).toMatchObject({ status: 'approved', resultRound: 2 });
    expect(loop.rounds).toMatchObject([
      { gate: 'failed', rubricVersion: edit },
      { ...PASSED, rubricVersion: edit },
    ]);
    expect(delivered(loop)).toEqual({ 'answer.txt': '42', 'more.txt': 'more' });
  });

  test.concurrent('a schedule fires', async () => {
    const handle = stack.temporal.schedule.getHandle(schedule);
    await handle.trigger();
    const fired = await until(async () => (await stack.countersign.list()).find(({ id }) => id.startsWith(schedule)));
    expect((await ended(fired)).status).toBe('approved');
    await handle.delete();
  });

  test.concurrent("the stored rubric is no edit, and approves a new loop under today's rules", async () => {
    const { version: stored } = left.ship.rubric;
    const loop = await stack.run({ task: newTask(), repo, writer: writerOf(`${SOLVE}; echo more >> ${OLD_TEST}`) });
    expect(loop).toMatchObject({ ...APPROVED, rubric: { version: stored } });
    expect(Object.keys(delivered(loop))).toEqual(['answer.txt', OLD_TEST]);
    const unedited = { version: stored, pending: null, history: [{ version: stored, state: 'approved' }] };
    expect(await stack.countersign.rubric(join(repo, FILE)).status()).toMatchObject(unedited);
  });

  // The first release had no questions, plans or landings.
  if (isFirst) return;

  test.concurrent("a writer's question is answered", async () => {
    expect(await handleOf('question').revise({ ...as, note: 'It is 42.' })).toMatchObject({ accepted: true });
    expect(await ended(left.question)).toMatchObject(APPROVED);
  });

  test.concurrent("a plan's step begins once the one before it is shipped", async () => {
    expect(await stack.countersign.get(firstStep).ship(as)).toMatchObject({ accepted: true });
    expect(delivered(await ended({ id: secondStep }))).toEqual({ 'answer.txt': '42', 'copy.txt': '42' });
  });

  test.concurrent('a landing finishes with the repair that was under way', async () => {
    const { task, source } = left.landed;
    expect(await stack.countersign.landing(landing).wait()).toMatchObject({
      status: 'done',
      landed: toLand,
      repairs: [{ id: toLand[1] }],
      updated: true,
    });
    expect(git(source, 'show', 'main:title.txt')).toBe('Store\nMarket');
    expect(stack.calls(task, 'writer')).toHaveLength(3);
  });
});
