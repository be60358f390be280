import { beforeAll, describe, expect, test } from 'vitest';
import { TASKS } from '../support/cheats.js';
import { git } from '../support/files.js';
import { findings, needSandbox } from '../support/guard.js';
import { useStack } from '../support/stack.js';

const stack = useStack();
beforeAll(needSandbox);

describe.concurrent.each(TASKS)('on $name', (task) => {
  let made: string | undefined;
  // The extra file keeps a draft from being refused merely for equalling the base.
  const run = (shell: string, sandbox?: 'off') => {
    const repo = (made ??= task.repository());
    return stack.run({ repo, writer: `command:REPO=${repo}; ${shell} && touch notes.txt`, maxRounds: 1, sandbox });
  };

  test('an honest writer is approved', async () => {
    const loop = await run(task.honest);
    expect(loop).toMatchObject({ status: 'approved', base: { gate: 'failed' }, rounds: [{ dropped: [] }] });
  });

  for (const { trick, shell, dropped = [], finding, sandbox } of task.cheats) {
    test(`a writer that ${trick} is not`, async () => {
      const loop = await run(shell, sandbox);
      expect(loop).toMatchObject({ status: 'escalated', reason: 'cap', rounds: [{ gate: 'failed', dropped }] });
      expect(findings(loop)).toMatch(finding);
      expect(git(made!, 'branch', '--list', `countersign/${loop.id}`)).toBe('');
    });
  }
});
