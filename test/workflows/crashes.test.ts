import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { MockActivityEnvironment } from '@temporalio/testing';
import { DefaultLogger } from '@temporalio/worker';
import { describe, expect, onTestFinished, test } from 'vitest';
import { guardAgainstCrashes } from '../../activities/attempt.js';
import { inTurns, run, verdict, writeFiles } from '../../examples/model/replies.js';
import {
  ANSWER_CHECK,
  answerRepository,
  folder,
  git,
  SOLVE,
  writeFiles as putFiles,
  writerOf,
} from '../support/files.js';
import { Ledger } from '../../lib/ledger/ledger.js';
import { latch, NEVER, SIXTY_CENTS, startLine } from '../support/holds.js';
import { sharedKill } from '../support/shared-kill.js';
import { until, useStack } from '../support/stack.js';

// All nine tests must run at once, which is more than the default allows.

const stack = useStack();
const ITEMS = ['It is right.'];

const settled = latch();
let unsettled = 7;
/** The second kill waits for the loops that are to meet only the first. */
const finish = async (handle) => handle.wait().finally(() => --unsettled === 0 && settled.open());

describe('after kill -9 of the worker, on another with an empty disk', { timeout: 240_000 }, () => {
  const firstKill = sharedKill(stack, 5);

  test.concurrent('a writer resumes at its last turn with its edits in place, and its log is whole', async () => {
    const repo = answerRepository({}, [], { 'notes.txt': 'end\n' });
    const turns = [
      [{ name: 'edit', input: { path: 'notes.txt', old_string: 'end', new_string: 'once\nend' } }],
      [{ name: 'write', input: { path: 'answer.txt', content: '42\n' } }],
    ];
    const task = stack.script((request) =>
      stack.calls(task).length === 2 ? NEVER : { thinking: 'Hm.', ...inTurns(request, turns) },
    );
    const handle = await stack.start({ task, repo });
    await firstKill(() => stack.calls(task).length === 2);

    const loop = await finish(handle);
    expect(loop).toMatchObject({ status: 'approved', resultRound: 1 });
    expect(stack.calls(task).map(({ turn }) => turn)).toEqual([0, 1, 1, 2]);
    expect(git(repo, 'show', `${loop.branch}:notes.txt`)).toBe('once\nend');
    expect(await stack.logged(loop.id, 'writer')).toMatch(/## Prompt.*> edit.*> write/s);
  });

  test.concurrent('after each kind of turn, the draft is the same as in a calm run', async () => {
    const repo = answerRepository({}, [], {
      'notes.txt': 'end\n',
      'old.txt': 'old\n',
      'gone.txt': '',
      '.gitignore': 'out/',
    });
    const turns = [
      { name: 'edit', input: { path: 'notes.txt', old_string: 'end', new_string: 'once\nend' } },
      { name: 'write', input: { path: 'answer.txt', content: '42\n' } },
      { name: 'move', input: { from: 'old.txt', to: 'new/place.txt' } },
      { name: 'delete', input: { path: 'gone.txt' } },
      run(
        'echo ran >> runs.txt; chmod +x runs.txt; ln -s runs.txt link; mkdir out; echo a > out/a; echo b > $TMPDIR/b',
      ),
      { name: 'check', input: {} },
      run('cat out/a $TMPDIR/b > from-scratch-files.txt'),
    ].map((call) => [call]);
    const heldAt = (turn: number) => {
      const task = stack.script((request) => (stack.calls(task).length === turn + 1 ? NEVER : inTurns(request, turns)));
      return { task, isHeld: () => stack.calls(task).length === turn + 1 };
    };
    const calm = await stack.run({ task: stack.script((request) => inTurns(request, turns)), repo });
    const held = turns.map((_, i) => heldAt(i + 1));
    const handles = await Promise.all(held.map(({ task }) => stack.start({ task, repo })));
    await firstKill(() => held.every(({ isHeld }) => isHeld()));

    const loops = await finish({ wait: () => Promise.all(handles.map((handle) => handle.wait())) });
    expect(git(repo, 'show', `${calm.branch}:from-scratch-files.txt`)).toBe('a\nb');
    expect(loops).toMatchObject(held.map(() => ({ status: 'approved', rounds: [{ draft: calm.rounds[0].draft }] })));
  });

  test.concurrent(
    'a command that had finished is not run again, and one that was cut short leaves nothing',
    async () => {
      const [first, second] = await Promise.all([
        startLine(() => 'go'),
        startLine((nth) => (nth === 1 ? 'hold' : 'go')),
      ]);
      const repo = answerRepository({ checks: [{ ...ANSWER_CHECK, network: true }] });
      const calls = [
        run(`${first.ask}; echo first >> runs.txt`),
        run(`echo second >> runs.txt; ${second.ask}; [ $word = go ] || sleep 600; ${SOLVE}`),
      ];
      const handle = await stack.start({ task: stack.script((request) => inTurns(request, [calls])), repo });
      await firstKill(() => second.sockets.length === 1);

      const loop = await finish(handle);
      expect(git(repo, 'show', `${loop.branch}:runs.txt`)).toBe('first\nsecond');
      expect([first.sockets.length, second.sockets.length]).toEqual([1, 2]);
      for (const line of [first, second]) line.close();
    },
  );

  test.concurrent('a command writer finds its edits', async () => {
    const repo = answerRepository();
    const writer = `command:if [ -f begun.txt ]; then ${SOLVE}; else echo x > begun.txt; sleep 600; fi`;
    const handle = await stack.start({ repo, writer });
    const saved = `SELECT FROM checkpoint_files WHERE loop_id = $1 AND path = 'work/begun.txt' AND length(content) > 0`;
    await firstKill(async () => (await stack.sql(saved, [handle.id])).length > 0);

    expect(await finish(handle)).toMatchObject({
      status: 'approved',
      rounds: [{ files: ['answer.txt', 'begun.txt'] }],
    });
  });

  test.concurrent("the old writer is gone, and cannot touch the new attempt's files", async () => {
    const line = await startLine((nth) => (nth <= 2 ? 'hold' : 'go'));
    const litter = `setsid bash -c 'while :; do echo junk > junk.txt; sleep 0.2; done' & wait`;
    const writer = `command:${line.ask}; if [ $word = hold ]; then ${litter}; else rm -f junk.txt; sleep 1; ${SOLVE}; fi`;
    const handles = await Promise.all(
      (['required', 'off'] as const).map((sandbox) => stack.start({ repo: answerRepository(), writer, sandbox })),
    );
    await firstKill(() => line.sockets.length === 2);

    await until(() => line.sockets.slice(0, 2).every(({ closed }) => closed));
    const loops = await finish({ wait: () => Promise.all(handles.map((handle) => handle.wait())) });
    expect(loops).toMatchObject(handles.map(() => ({ status: 'approved', rounds: [{ files: ['answer.txt'] }] })));
    line.close();
  });
});

describe('after one or two such kills', { timeout: 240_000 }, () => {
  const [firstKill, secondKill] = [sharedKill(stack, 4), sharedKill(stack, 2)];

  test.concurrent('spend from before the restart counts, so a $1 budget allows no third call of $0.60', async () => {
    const glob = { tools: [{ name: 'glob', input: { pattern: '*' } }], usage: SIXTY_CENTS };
    const task = stack.script(() => (stack.calls(task).length === 2 ? NEVER : glob));
    const handle = await stack.start({ task, repo: answerRepository(), budget: 1 });
    await firstKill(() => stack.calls(task).length === 2);

    expect(await finish(handle)).toMatchObject({ status: 'escalated', reason: 'budget', costUsd: 1.2 });
    // The one in the middle was never answered.
    expect(stack.calls(task).map(({ turn }) => turn)).toEqual([0, 1, 1]);
  });

  test.concurrent('a delivery that had already pushed is finished with the same commit', async () => {
    const line = await startLine(() => 'hold');
    const [source, remote] = [answerRepository(), folder()];
    git(remote, 'clone', '-q', '--bare', source, '.');
    putFiles(remote, { 'hooks/post-receive': `#!/bin/bash\n${line.ask}; read _ <&5\n` });
    chmodSync(join(remote, 'hooks/post-receive'), 0o755);
    const rubric = join(source, 'rubrics/default.md');
    const handle = await stack.start({ repo: `file://${remote}`, rubric, writer: writerOf(SOLVE) });
    await firstKill(() => line.sockets.length === 1);
    const pushed = git(remote, 'rev-parse', `countersign/${handle.id}`);
    line.close();

    expect(await finish(handle)).toMatchObject({ status: 'approved', commit: pushed });
    expect(git(remote, 'rev-list', `main..countersign/${handle.id}`)).toBe(pushed);
  });

  test.concurrent('twice during a review, the writer ran once and there is one commit', async () => {
    const repo = answerRepository({}, ITEMS);
    const reviews = () => stack.calls(task, 'reviewer').length;
    const task = stack.script((request) => {
      if (request.role === 'writer') return writeFiles(request, { 'answer.txt': '42\n' });
      return reviews() <= 2 ? NEVER : verdict(request);
    });
    const handle = await stack.start({ task, repo });
    await firstKill(() => reviews() === 1);
    await settled.opened;
    await secondKill(() => reviews() === 2);

    const loop = await handle.wait();
    expect(loop).toMatchObject({ status: 'approved', resultRound: 1 });
    expect(stack.calls(task, 'writer').map(({ turn }) => turn)).toEqual([0, 1]);
    expect(git(repo, 'rev-list', `main..${loop.branch}`)).toBe(loop.commit);
  });

  test.concurrent("two crashes use none of a step's three attempts", async () => {
    const replies = [{ text: 'Fine.' }, NEVER, NEVER, { text: 'Fine.' }];
    const task = stack.script((request) => replies[stack.calls(task).length - 1] ?? verdict(request));
    const handle = await stack.start({ task, repo: answerRepository({}, ITEMS), writer: writerOf(SOLVE) });
    await firstKill(() => stack.calls(task).length === 2);
    await secondKill(() => stack.calls(task).length === 3);

    expect((await handle.wait()).status).toBe('approved');
    expect(stack.calls(task)).toHaveLength(5);
  });
});

test('a step that keeps killing its worker ends up waiting for a person', async () => {
  const ledger = new Ledger(stack.env.COUNTERSIGN_DATABASE_URL!, { patienceMs: 5000 });
  onTestFinished(() => ledger.close());
  const failing: any = { services: { ledger }, lease: { loopId: 'none' } };
  const atAttempt = (attempt: number) =>
    new MockActivityEnvironment({ attempt }, { logger: new DefaultLogger('ERROR') }).run(guardAgainstCrashes, failing);
  await expect(atAttempt(21)).resolves.toBeUndefined();
  await expect(atAttempt(22)).rejects.toMatchObject({ recovery: { kind: 'person' } });
});
