import { describe, expect, test } from 'vitest';
import { splitInto, verdict, writeFiles } from '../../examples/model/replies.js';
import { answerRepository, SOLVE, writerOf } from '../support/files.js';
import { useSharedStack } from '../support/stack.js';

const stack = useSharedStack();

describe.concurrent('an answer that cannot be read', () => {
  test('is asked for again with its fault, also of a command', async () => {
    const fenced = '```json\\n{"items": [{"id": "1", "status": "PASS"}]}\\n```\\n';
    const reviewer = `command:if grep -q 'Items without a verdict: 1' -; then printf '${fenced}'; else echo '{"items": []}'; fi`;
    const loop = await stack.run({ repo: answerRepository({}, ['It is right.']), writer: writerOf(SOLVE), reviewer });
    expect(loop).toMatchObject({ status: 'approved', rounds: [{ items: [{ status: 'PASS', reason: '' }] }] });
  });

  test("tells the policy reviewer's fault to nobody else, and each role works at its effort", async () => {
    const task = stack.script((request) => {
      if (request.role === 'writer') return writeFiles(request, { 'answer.txt': '42\n', take: `${request.round}\n` });
      if (request.role === 'reviewer') return verdict(request);
      const isFirst = stack.calls(task, request.role).length === 1;
      if (request.role === 'split') return splitInto(request, isFirst ? ['All'] : ['A', 'B']);
      return isFirst ? verdict({ ...request, itemIds: ['CEILING'] }) : verdict(request, { 1: ['FAIL', 'Too much.'] });
    });
    const repo = answerRepository({ policy: 'policy.md' }, ['It is right.'], {
      'rubrics/policy.md': '1. Spend little.\n',
    });
    const loop = await stack.run({ task, repo, maxRounds: 2, writerEffort: 'low', reviewerEffort: 'max' });
    expect(loop).toMatchObject({ status: 'escalated', split: [{ task: 'A' }, { task: 'B' }] });
    expect(stack.calls(task).filter(({ raw }) => raw.includes('CEILING'))).toEqual([stack.calls(task, 'policy')[1]]);
    expect(stack.calls(task, 'split')[1]!.prompt).toContain('Answer 1: The answer has the wrong shape');
    const efforts = new Set(stack.calls(task).map(({ role, body }) => `${role} ${body.output_config?.effort}`));
    expect([...efforts]).toEqual(['writer low', 'reviewer max', 'policy max', 'split max']);
  });
});
