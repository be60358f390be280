import { describe, expect, test } from 'vitest';
import { failing, isAboutEarlier, verdict } from '../../examples/model/replies.js';
import { answerRepository, git, printVerdict, SOLVE, writerOf } from '../support/files.js';
import { latch, NEVER } from '../support/holds.js';
import { until, useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
const [OPUS, SONNET] = ['claude-opus-5-6', 'claude-sonnet-5-6'];
const PANEL = [`claude:${OPUS}`, `claude:${SONNET}`];
const ITEMS = ['It is right.'];

describe.concurrent('a panel', () => {
  test('judges side by side and blind, any FAIL blocks, and disagreement is shown', async () => {
    const bothAsked = latch();
    const task = stack.script(async (request) => {
      if (stack.calls(task).length === 2) bothAsked.open();
      await bothAsked.opened;
      const objects = request.model === SONNET && !request.prompt.includes('why.txt');
      return verdict(request, objects ? { 1: failing('It gives no reason.', { file: 'answer.txt', line: 1 }) } : {});
    });
    const repo = answerRepository({}, ITEMS);
    const reviewers = [...PANEL, `command:SECRET=s3cret ${printVerdict(['PASS'])}`];
    const flags = reviewers.flatMap((reviewer) => ['--reviewer', reviewer]);
    const writer = writerOf(SOLVE, 'echo because > why.txt');
    const { json: loop } = await stack.cli(['run', task, '--json', '--writer', writer, ...flags], repo);

    expect(loop).toMatchObject({ status: 'approved', resultRound: 2 });
    expect(loop.rounds[0].items).toMatchObject([
      {
        status: 'FAIL',
        file: 'answer.txt',
        votes: [
          { reviewer: reviewers[0], status: 'PASS' },
          { reviewer: reviewers[1], status: 'FAIL', reason: 'It gives no reason.' },
          { reviewer: reviewers[2], status: 'PASS' },
        ],
      },
    ]);
    expect(
      stack
        .calls(task)
        .filter((request) => !isAboutEarlier(request))
        .map(({ raw }) => raw)
        .join(),
    ).not.toContain('It gives no reason.');
    expect(loop.rounds[0].findings[0].text).toContain(`disagree: ${PANEL[0]} PASS, ${PANEL[1]} FAIL, command PASS`);
    const report = (await stack.cli(['report', loop.id, '--round', '1'])).stdout;
    expect(report).toMatch(/sonnet-5-6: \*\*fail\*\*.*\n  - command: pass/);
    const note = JSON.parse(git(repo, 'notes', '--ref=countersign', 'show', loop.branch));
    const receipt = Buffer.from(note.payload, 'base64').toString();
    expect(JSON.parse(receipt).predicate.judges[1]).toMatchObject({
      panel: ['claude', 'claude', 'command'],
      models: [OPUS, SONNET],
    });
    expect(report + receipt).not.toContain('s3cret');
  });

  test("of a rubric's own has no verdict until all have answered, and asks no one twice", async () => {
    const repo = answerRepository({ reviewer: [PANEL[0], 'command:echo "Looks good."'] }, ITEMS);
    const task = stack.script((request) => verdict(request, { 1: ['FAIL', 'It is wrong.'] }));
    await expect(stack.start({ task, repo, reviewer: PANEL[0] })).rejects.toThrow(
      /pins the reviewer to .* and command/,
    );
    const loop = await stack.run({ task, repo, writer: writerOf(SOLVE) });
    expect(loop).toMatchObject({ status: 'waiting', reason: 'error', rounds: [{ items: [] }] });
    expect(loop.detail).toContain('Reviewer 2 (command)');
    expect(loop.warnings.join()).toContain('reviewer 1 failed item 1: It is wrong.');
    expect(stack.calls(task)).toHaveLength(1);
  });

  test('judges the policy too, and the writer learns no limit from a vote', async () => {
    const repo = answerRepository({ policy: 'policy.md' }, [], {
      'rubrics/policy.md': '- The answer is at most 17.\n',
    });
    const task = stack.script((request) =>
      verdict(request, request.model === SONNET ? { 1: ['FAIL', 'It is over 17.'] } : {}),
    );
    const loop = await stack.run({ task, repo, reviewer: PANEL, writer: writerOf(SOLVE), maxRounds: 1 });
    expect(loop.rounds[0].policy).toMatchObject({ decision: 'reject', rating: 2 });
    expect(loop.rounds[0].findings[0].forWriter).toBe('A policy rejects this: It is over [withheld].');
  });
});

test('a crash repeats only the reviewer in flight', async () => {
  const task = stack.script((request) => (stack.calls(task).length === 1 ? NEVER : verdict(request)));
  const reviewer = [`command:${printVerdict(['PASS'])}`, PANEL[0]];
  const handle = await stack.start({ task, repo: answerRepository({}, ITEMS), reviewer, writer: writerOf(SOLVE) });
  const kept = "SELECT FROM turns WHERE loop_id = $1 AND panelist = 1 AND part = 'answer'";
  await until(async () => stack.calls(task).length === 1 && (await stack.sql(kept, [handle.id])).length === 1);
  await stack.killWorker();
  await stack.startWorker();

  expect((await handle.wait()).status).toBe('approved');
  expect(stack.calls(task)).toHaveLength(2);
  expect((await stack.logged(handle.id, 'reviewer 1')).match(/## Prompt/g)).toHaveLength(1);
});
