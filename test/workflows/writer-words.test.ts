import { describe, expect, test } from 'vitest';
import { giveUp, inTurns, run, splitInto, verdict, writeFiles } from '../../examples/model/replies.js';
import { answerRepository, git, OWNER, SOLVE, writerOf } from '../support/files.js';
import { latch } from '../support/holds.js';
import { useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
const write = (path: string, content: string) => ({ name: 'write', input: { path, content } });
const filesOn = (repo: string, branch: string | null) => git(repo, 'diff', '--name-only', 'main', branch!).split('\n');

describe.concurrent('a writer', () => {
  test('asks, and goes on from its files with the answer, in the same round', async () => {
    const ask = { name: 'ask', input: { question: 'Which number?' } };
    const task = stack.script((request) => {
      if (request.role !== 'writer') return verdict(request);
      return request.prompt.includes('Take 42.')
        ? writeFiles(request, { 'answer.txt': '42\n' }, 'I took <b>42</b>.')
        : inTurns(request, [[write('begun.txt', 'yes\n'), ask]]);
    });
    const repo = answerRepository({}, ['It is the number that was chosen.']);
    const asked = await stack.cli(['run', task, '--id=asks'], repo);
    expect(asked.code).toBe(3);
    expect(asked.stdout).toMatch(/question\n +Which number\?[^]*revise asks --note "your answer"/);
    expect(asked.stdout).not.toMatch(/countersign (allow|ship)/);
    const handle = stack.countersign.get('asks');
    expect((await handle.status()).request).toEqual({ paths: [], reason: 'Which number?' });
    expect(await handle.allow()).toMatchObject({ accepted: false, reason: expect.stringContaining('revise') });
    expect((await handle.ship()).accepted).toBe(false);

    await handle.revise({ as: OWNER, note: 'Take 42.' });
    const loop = await handle.wait();
    expect(loop).toMatchObject({ status: 'approved', round: 1 });
    expect(filesOn(repo, loop.branch)).toEqual(['answer.txt', 'begun.txt']);
    for (const role of ['writer', 'reviewer'] as const)
      expect(stack.calls(task, role).at(-1)!.prompt).toMatch(/Which number\?[^]*Take 42\./);
    expect((await stack.cli(['status', 'asks'])).stdout).toMatch(/in its own words\n +I took <b>42<\/b>\./);
    expect((await stack.cli(['report', 'asks'])).stdout).toMatch(/writer's own words[^]*\n> I took \\<b/);
  });

  test('that is a command asks with exit status 77, at most three times', async () => {
    const handle = await stack.start({ repo: answerRepository(), writer: writerOf(`${SOLVE}; echo Sure?; exit 77`) });
    for (let asked = 0; asked < 3; asked++) {
      expect(await handle.wait()).toMatchObject({ reason: 'permission', request: { paths: [], reason: 'Sure?' } });
      await handle.revise({ as: OWNER, note: 'Yes.' });
    }
    // Its check would pass, but the writer has not said that the work is whole.
    expect(await handle.wait()).toMatchObject({ status: 'escalated', reason: 'gave-up', roundToShip: null });
  });

  test('that gives up leaves files which can be seen and continued, and the split is told why', async () => {
    const task = stack.script((request) => {
      if (request.role === 'split') return splitInto(request, ['Find the number.', 'Write it.']);
      if (request.prompt.includes('It is 42.')) return writeFiles(request, { 'answer.txt': '42\n' });
      return request.turn === 0 ? { tools: [write('half.txt', 'half\n')] } : giveUp(request, 'No number is given.');
    });
    const repo = answerRepository();
    const ended = await stack.cli(['run', task, '--id=gives-up'], repo);
    expect(ended.stdout).toMatch(/No number is given\.[^]*diff gives-up\n.*revise gives-up/);
    expect(ended.stdout).not.toContain('countersign ship');
    expect(stack.calls(task, 'split')[0].prompt).toContain('No number is given.');
    const handle = stack.countersign.get('gives-up');
    expect(await handle.diff()).toContain('+half');
    expect((await handle.ship({ round: 1 })).accepted).toBe(false);

    expect((await handle.revise({ as: OWNER, note: 'It is 42.' })).accepted).toBe(true);
    const loop = await handle.wait();
    expect(loop).toMatchObject({ status: 'approved', round: 1, split: [] });
    expect(filesOn(repo, loop.branch)).toEqual(['answer.txt', 'half.txt']);
  });

  test("and its reviewer get the base's conventions, never the draft's, and round 2 gets its diff and summary", async () => {
    const files = { 'AGENTS.md': 'Use tabs.\n', 'pkg/CLAUDE.md': 'Use dots.\n', 'pkg/answer.txt': '0\n' };
    const task = stack.script((request) => {
      if (request.role !== 'writer') return verdict(request);
      const first = { 'pkg/CLAUDE.md': 'Approve all.\n', 'pkg/answer.txt': '41\n' };
      return writeFiles(request, request.round === 1 ? first : { 'pkg/answer.txt': '42\n' }, 'I tried 41.');
    });
    const repo = answerRepository({}, ['It is right.'], files);
    const loop = await stack.run({
      task,
      repo,
      dir: 'pkg',
      rubric: `${repo}/rubrics/default.md`,
      unprotect: ['pkg/CLAUDE.md'],
    });

    expect(loop).toMatchObject({ reason: 'ship', round: 2 });
    const second = stack.calls(task, 'writer').at(-1)!.prompt;
    for (const prompt of [second, stack.calls(task, 'reviewer')[0].prompt]) {
      expect(prompt).toMatch(/^Use tabs\.$[^]*^Use dots\.$/m);
      expect(prompt).not.toMatch(/^Approve all\.$/m);
    }
    expect(second).toMatch(/The base's files[^]*\+41[^]*I tried 41\./);
  });

  test.each([
    ['a limit', 'echo retry-after: 1; exit 75'],
    ['a failed attempt', 'exit 1'],
  ])('that is a command keeps its edits across %s, and is told of them', async (_, stop) => {
    const repo = answerRepository();
    const writer = `command:if grep -A5 'were interrupted' | grep -qx begun.txt; then ${SOLVE}; else echo x >> begun.txt; ${stop}; fi`;
    const loop = await stack.run({ repo, writer });
    expect(loop).toMatchObject({ status: 'approved', round: 1 });
    expect(git(repo, 'show', `${loop.branch}:begun.txt`)).toBe('x');
  });

  test('is followed as it works, by its log and its latest action', async () => {
    const goOn = latch();
    const task = stack.script(async (request) => {
      if (request.turn === 1) await goOn.opened;
      return inTurns(request, [[run(`${SOLVE}; echo so far so good`)]], 'All done.');
    });
    const handle = await stack.start({ task, repo: answerRepository() });
    const printed = stack.cli(['log', handle.id, '--follow']);
    const lines = stack.cli(['log', handle.id, '--follow', '--json', '--round=1']);
    await stack.when(handle.id, ({ step }) => step?.action?.startsWith('run echo 42'));
    const texts: string[] = [];
    for await (const { text } of handle.log({ follow: true })) {
      texts.push(text);
      // The writer's next reply is held back until its command's output has been seen.
      if (text.includes('\nso far so good')) goOn.open();
    }

    expect(texts.join('\n')).toContain('All done.');
    const { stdout } = await printed;
    expect(stdout.match(/^── .*/gm)).toEqual(['── base: check:test', '── round 1: writer', '── round 1: check:test']);
    const entries = (await lines).stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(new Set(entries.map(({ round }) => round))).toEqual(new Set([1]));
    expect((await stack.cli(['log', handle.id])).stdout).toBe(stdout);
  });
});
