import { describe, expect, test } from 'vitest';
import { httpError, verdict, writeFiles } from '../../examples/model/replies.js';
import type { ModelRequest } from '../../examples/model/types.js';
import { answerRepository } from '../support/files.js';
import { useStack } from '../support/stack.js';

const stack = useStack();
const alone = useStack();

const honest = (request: ModelRequest) =>
  request.role === 'writer' ? writeFiles(request, { 'answer.txt': '42\n' }) : verdict(request);

describe.concurrent('a provider that is overloaded', () => {
  test.for([
    [529, 'writer'],
    [503, 'reviewer'],
  ] as const)('and answers %i to the %s for longer than a step retries is waited out', async ([status, role]) => {
    const isDown = (request: ModelRequest) => request.role === role && stack.calls(task, role).length <= 6;
    const task: string = stack.script((request) => (isDown(request) ? httpError(status) : honest(request)));
    const handle = await stack.start({ task, repo: answerRepository({}, ['It is right.']), maxRounds: 1 });
    expect((await stack.when(handle.id, ({ status }) => status !== 'running')).reason).toBe('limit');
    expect(await handle.wait()).toMatchObject({ status: 'approved', acts: [] });
  });

  test('is not asked again before its `retry-after`', async () => {
    const times: number[] = [];
    const task = alone.script((request) =>
      times.push(Date.now()) === 1 ? httpError(529, { headers: { 'retry-after': '6' } }) : honest(request),
    );
    expect((await alone.run({ task, repo: answerRepository() })).status).toBe('approved');
    expect(times[1] - times[0]).toBeGreaterThanOrEqual(6000);
  });
});
