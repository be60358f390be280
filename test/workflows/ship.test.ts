import { execFile } from 'node:child_process';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { verdict, writeFiles } from '../../examples/model/replies.js';
import { packagePath } from '../../lib/common/package.js';
import { findPrograms } from '../../stack/programs.js';
import { readSettings } from '../../stack/settings.js';
import { answerRepository, git, OWNER, SOLVE, writerOf } from '../support/files.js';
import { latch } from '../support/holds.js';
import { newKey, rawSignal, signal, signByHand } from '../support/people.js';
import { until, useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
const as = { as: OWNER };

/** A loop whose passing draft waits for a person. */
async function waiting(frontMatter = {}, options = {}) {
  const repo = answerRepository(frontMatter);
  const handle = await stack.start({
    repo,
    writer: writerOf(SOLVE, 'date +%N > more.txt'),
    shipIt: 'required',
    ...options,
  });
  const loop = await handle.wait();
  expect(loop).toMatchObject({ status: 'waiting', reason: 'ship', branch: null });
  return { repo, handle, id: loop.id, draft: loop.rounds[0].draft };
}

describe.concurrent('ship it', () => {
  test('approves a passing draft that waited, and the commit says who shipped', async () => {
    const { repo, id } = await waiting();
    const { code, json } = await stack.cli(['ship', id, '--note', 'Looks right', '--json'], repo);
    expect([code, json.accepted, json.verified, json.loop.status]).toEqual([0, true, false, 'approved']);
    expect(git(repo, 'log', '-1', '--format=%B', json.loop.branch)).toMatch(
      /Note: Looks right[^]*Shipped-by: owner@example.com \(unverified\)/,
    );
  });

  test('during a long writer step delivers the named draft, and says which findings stood', async () => {
    const repo = answerRepository();
    const handle = await stack.start({
      repo,
      writer: writerOf('echo 41 > answer.txt', 'echo 40 > answer.txt; sleep 600'),
    });
    await stack.when(handle.id, ({ step }) => step?.round === 2);
    expect((await handle.ship(as)).accepted).toBe(true);
    const loop = await handle.wait();
    expect(loop).toMatchObject({ status: 'overridden', resultRound: 1, rounds: [{ n: 1 }] });
    expect(git(repo, 'show', `${loop.branch}:answer.txt`)).toBe('41');
    expect(git(repo, 'log', '-1', '--format=%B', loop.branch!)).toContain('Findings that stood:\n- test: exit code 1');
    expect(await stack.temporal.workflow.getHandle(loop.id).result()).toMatchObject({ status: 'overridden', round: 1 });
  });

  test("works from Temporal's own CLI, and takes the best draft of an escalated loop", async () => {
    const checks = ['a', 'b', 'c'].map((name) => ({ name, run: `test -f ${name}` }));
    const handle = await stack.start({
      repo: answerRepository({ checks }),
      writer: writerOf('touch a b', 'rm b'),
      maxRounds: 2,
    });
    expect(await handle.wait()).toMatchObject({ status: 'escalated', open: true, resultRound: 1 });
    const { temporal } = await findPrograms(readSettings(process.env));
    const target = ['--address', stack.env.COUNTERSIGN_TEMPORAL_ADDRESS!, '--workflow-id', handle.id];
    await promisify(execFile)(temporal!, [
      'workflow',
      'signal',
      ...target,
      '--name',
      'shipIt',
      '--input',
      JSON.stringify({ by: OWNER, ticket: (await handle.status()).ticket }),
    ]);
    expect(await stack.when(handle.id, ({ open }) => !open)).toMatchObject({ status: 'overridden', resultRound: 1 });
  });

  test('naming no draft waits for the first to be judged', async () => {
    const held = latch();
    const task = stack.script((request) => held.opened.then(() => writeFiles(request, { 'answer.txt': '7\n' })));
    const handle = await stack.start({ task, repo: answerRepository() });
    await until(() => stack.calls(task).length > 0);
    expect(await handle.ship(as)).toMatchObject({ accepted: false, reason: expect.stringContaining('no draft') });
    expect(await signal(stack, handle.id, 'shipIt', { by: OWNER })).toMatchObject({ accepted: true });
    held.open();
    expect(await handle.wait()).toMatchObject({ status: 'overridden', rounds: [{ gate: 'failed' }] });
  });

  test('is refused when it is off', async () => {
    const task = stack.script((request) =>
      request.round === 1 ? writeFiles(request, { a: '' }) : { breaks: 'silence' },
    );
    const handle = await stack.start({ task, repo: answerRepository(), shipIt: 'off' });
    await stack.when(handle.id, ({ step }) => step?.round === 2);
    const { code, stdout } = await stack.cli(['ship', handle.id]);
    expect([code, stdout]).toEqual([1, expect.stringContaining('refused: this loop was started with ship-it off')]);
    expect(await handle.cancel()).toMatchObject({ status: 'cancelled', open: false, branch: null });
  });

  test('ships once when sent twice, and records bad signals as refused', async () => {
    const { repo, handle, id, draft } = await waiting();
    const bad = [
      [],
      [null],
      ['ship it'],
      [{ by: 7 }],
      [{ by: OWNER, draft: 'f'.repeat(40) }],
      [{ by: OWNER, drfat: draft }],
    ];
    for (const payload of bad)
      expect(await signal(stack, id, 'shipIt', ...payload)).toMatchObject({
        accepted: false,
        reason: expect.any(String),
      });
    expect(await handle.status()).toMatchObject({ status: 'waiting', reason: 'ship' });

    const acts = await Promise.all([handle.ship(as), handle.ship(as)]);
    expect(acts.filter(({ accepted }) => accepted)).toHaveLength(1);
    expect(git(repo, 'rev-list', '--count', `main..${(await handle.wait()).branch}`)).toBe('1');
    expect(await handle.ship(as)).toMatchObject({
      accepted: false,
      reason: expect.stringMatching(/^the loop has ended as approved.*countersign continue/),
    });
  });
});

describe.concurrent('revise', () => {
  test('has every judge run again, and an old signature does not ship the new draft', async () => {
    const { file, key } = newKey();
    const task = stack.script((request) =>
      request.role === 'writer'
        ? writeFiles(request, { 'answer.txt': '42\n', [`r${request.round}`]: '' })
        : verdict(request),
    );
    const repo = answerRepository({ owners: [{ name: OWNER, key }] }, ['It is right.']);
    const handle = await stack.start({ task, repo, shipIt: 'required' });
    const first = (await handle.wait()).rounds[0].draft;
    const signature = signByHand(file, 'ship', 'old', null, handle.id, first);

    expect(await handle.revise({ ...as, key: file, note: 'Say why, too.' })).toMatchObject({
      accepted: true,
      verified: true,
    });
    const loop = await handle.wait();
    expect(loop).toMatchObject({ reason: 'ship', rounds: [{}, { gate: 'passed', items: [{ status: 'PASS' }] }] });
    expect(stack.calls(task, 'writer').at(-1)!.prompt).toContain('Say why, too.');
    expect(stack.calls(task, 'reviewer')).toHaveLength(2);
    const moved = { by: OWNER, id: 'old', draft: loop.rounds[1].draft, signature };
    expect(await signal(stack, handle.id, 'shipIt', moved)).toMatchObject({ accepted: false, verified: false });
    expect(await signal(stack, handle.id, 'shipIt', { ...moved, draft: undefined })).toMatchObject({ accepted: false });
    expect((await handle.status()).status).toBe('waiting');
  });

  test('is shown to whoever later ships the draft that was sent back', async () => {
    const { repo, handle, id } = await waiting({}, { maxRounds: 2, writer: writerOf(SOLVE, 'echo 1 > answer.txt') });
    await handle.revise({ ...as, note: 'It leaks.' });
    expect(await handle.wait()).toMatchObject({ status: 'escalated', resultRound: 1 });
    expect((await stack.cli(['status', id])).stdout).toContain('sent this draft back: It leaks.');
    await handle.ship(as);
    expect(git(repo, 'log', '-1', '--format=%B', (await handle.wait()).branch!)).toContain('It leaks.');
  });

  test('is refused when no round is left', async () => {
    const { handle } = await waiting({}, { maxRounds: 1 });
    expect(await handle.revise({ ...as, note: 'More.' })).toMatchObject({
      accepted: false,
      reason: expect.stringMatching(/^no round is left.*countersign continue/),
    });
  });
});

describe.concurrent('owners', () => {
  test('without keys are taken on trust, and others are refused', async () => {
    const { handle } = await waiting({ owners: [OWNER] });
    const mine = async (name) =>
      (await stack.countersign.list({ needsMe: true, as: name })).some(({ id }) => id === handle.id);
    expect([await mine(OWNER), await mine('other@example.com')]).toEqual([true, false]);
    expect(await handle.ship({ as: 'other@example.com' })).toMatchObject({
      accepted: false,
      reason: expect.stringContaining('not an owner'),
    });
    expect(await handle.ship(as)).toMatchObject({ accepted: true, verified: false });
  });

  test('with keys need a signature for this very act: forged, altered and replayed ones are refused', async () => {
    const [owner, second, stranger] = [newKey(), newKey(), newKey()];
    const owners = [
      { name: OWNER, key: owner.key },
      { name: 'second@example.com', key: second.key },
      'keyless@example.com',
    ];
    const { repo, handle, id, draft } = await waiting({ owners });
    const signed = (file, ...fields) => ({ by: OWNER, id: 'a', draft, signature: signByHand(file, ...fields) });
    const refused = [
      { by: OWNER, id: 'a', draft },
      { by: 'keyless@example.com', id: 'a', draft },
      { by: OWNER, id: 'a', draft, signature: 'nonsense' },
      signed(stranger.file, 'ship', 'a', null, id, draft),
      signed(second.file, 'ship', 'a', null, id, draft),
      signed(owner.file, 'revise', 'a', null, id, draft),
      signed(owner.file, 'ship', 'b', null, id, draft),
      signed(owner.file, 'ship', 'a', 'another note', id, draft),
      signed(owner.file, 'ship', 'a', null, 'another-loop', draft),
    ];
    for (const payload of refused)
      expect(await signal(stack, id, 'shipIt', payload)).toMatchObject({ accepted: false, verified: false });

    const revise = { ...signed(owner.file, 'revise', 'a', 'Again.', id, draft), note: 'Again.' };
    expect(await signal(stack, id, 'revise', revise)).toMatchObject({ accepted: true, verified: true });
    await handle.wait();
    expect(await signal(stack, id, 'revise', revise)).toMatchObject({
      accepted: false,
      reason: expect.stringContaining('already'),
    });

    git(repo, 'config', 'user.signingkey', `${owner.file}.pub`);
    const { code, json } = await stack.cli(['ship', id, '--json'], repo);
    expect([code, json.verified, json.loop.resultRound]).toEqual([0, true, 2]);
  });

  test('a writer cannot ship its own loop', async () => {
    const script = `require("@temporalio/client").Connection.connect({ address: "${stack.env.COUNTERSIGN_TEMPORAL_ADDRESS}" }).then(async (connection) => {
      await new (require("@temporalio/client").Client)({ connection }).workflow.getHandle(process.env.COUNTERSIGN_LOOP).signal("shipIt", { by: "${OWNER}" }); process.exit(0) })`;
    const modules = packagePath('node_modules');
    const writer = writerOf(`echo 1 > answer.txt; NODE_PATH=${modules} node -e '${script}'`);
    const loop = await stack.run({ repo: answerRepository({ mount: [modules] }), writer, maxRounds: 1 });
    expect(loop).toMatchObject({ status: 'escalated', branch: null });
    expect(loop.acts).toMatchObject([{ kind: 'ship', accepted: false, reason: expect.stringContaining('ticket') }]);
  });

  test('a refused signal stays refused when a reset plays it again', async () => {
    const handle = await stack.start({ repo: answerRepository(), writer: writerOf('touch a', 'sleep 600') });
    await stack.when(handle.id, ({ step }) => step?.round === 2);
    expect(await rawSignal(stack, handle.id, 'shipIt', { by: OWNER })).toMatchObject({ accepted: false });
    const reset = { workflowExecution: { workflowId: handle.id }, workflowTaskFinishEventId: 4 as any };
    await stack.temporal.workflowService.resetWorkflowExecution({
      ...reset,
      namespace: 'default',
      requestId: handle.id,
    });
    const { acts } = await stack.when(handle.id, (loop) => loop.acts.length === 2);
    expect(acts.map(({ accepted }) => accepted)).toEqual([false, false]);
    await handle.cancel();
  });

  test("a check's result that is forged through Temporal's port delivers nothing", async () => {
    const checks = [{ name: 'slow', run: 'test -f go && sleep 600' }];
    const handle = await stack.start({ repo: answerRepository({ checks }), writer: writerOf('touch go') });
    const [{ draft, rubricVersion: version }] = (await stack.when(handle.id, ({ rounds }) => rounds[0])).rounds;
    const [{ activityId }] = (await stack.temporal.workflow.getHandle(handle.id).describe()).raw.pendingActivities!;
    const summary = {
      draft,
      version,
      next: null,
      gatePassed: true,
      score: 100,
      blocking: 0,
      blocked: 0,
      needsPerson: false,
      progress: [],
    };
    await stack.temporal.activity.complete(
      { workflowId: handle.id, activityId: activityId! },
      { kind: 'judged', round: 1, summary },
    );
    expect(await handle.wait()).toMatchObject({
      status: 'waiting',
      reason: 'error',
      branch: null,
      detail: expect.stringContaining('do not allow'),
    });
  });
});

describe.concurrent('being told', () => {
  test('a webhook gets each event at least once, in a form that Slack takes', async ({ onTestFinished }) => {
    const posts = [];
    const server = createServer((request, response) => {
      void text(request).then((body) => response.writeHead(posts.push(JSON.parse(body)) === 1 ? 500 : 200).end());
    }).listen(0, '127.0.0.1');
    onTestFinished(() => void server.close());
    const { port } = await until(() => server.address() as any);
    const { handle } = await waiting(
      {},
      { notify: `http://127.0.0.1:${port}/hook`, task: 'Tell <!channel> the answer' },
    );
    await until(() => posts.length === 2);
    await handle.ship(as);
    await until(() => posts.length === 3);
    expect(posts.map(({ loop }) => loop.status)).toEqual(['waiting', 'waiting', 'approved']);
    expect(posts.map(({ eventId }) => eventId === posts[0].eventId)).toEqual([true, true, false]);
    expect(posts[0].loop.actions.map(({ name }) => name)).toEqual(['ship', 'send-back', 'cancel']);
    expect(posts[0].text).toContain('Tell &lt;!channel&gt; the answer');
  });

  test('a webhook that never answers holds no loop', async ({ onTestFinished }) => {
    const server = createServer(() => {}).listen(0, '127.0.0.1');
    onTestFinished(() => server.close().closeAllConnections());
    const { port } = await until(() => server.address() as any);
    const { handle } = await waiting({}, { notify: `http://127.0.0.1:${port}` });
    await handle.ship(as);
    expect((await handle.wait()).status).toBe('approved');
  });

  test('--wait-for ends a wait, and closes an escalated loop', async () => {
    const timedOut = await stack.start({
      repo: answerRepository(),
      writer: writerOf(SOLVE),
      shipIt: 'required',
      waitFor: '1s',
    });
    const capped = await stack.start({
      repo: answerRepository(),
      writer: writerOf('touch a'),
      maxRounds: 1,
      waitFor: '1s',
    });
    expect(await stack.when(timedOut.id, ({ open }) => !open)).toMatchObject({
      status: 'escalated',
      reason: 'timeout',
      resultRound: 1,
    });
    expect(await stack.when(capped.id, ({ open }) => !open)).toMatchObject({ status: 'escalated', reason: 'cap' });
    expect((await capped.ship(as)).accepted).toBe(false);
  });
});
