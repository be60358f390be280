import { expect, test } from 'vitest';
import { ANSWER_CHECK, answerRepository, SOLVE } from '../support/files.js';
import { useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
const BY_NAME =
  'echo one > /dev/stderr; echo two | tee /dev/stdout > /dev/fd/2; echo three >> /dev/stdout; cat /dev/stdin';

test.concurrent.each(['auto', 'off'])(
  'commands can open their standard streams by name, with --sandbox %s',
  async (sandbox) => {
    const checks = [{ ...ANSWER_CHECK, run: `set -e; ${BY_NAME}; ${ANSWER_CHECK.run}` }];
    const repo = answerRepository({ setup: `set -e; ${BY_NAME}`, checks });
    const writer = `command:set -e; grep -q 'Count to three' /dev/stdin; ${SOLVE}; echo 'I counted.' > /dev/stdout`;
    const loop = await stack.run({ task: 'Count to three', repo, writer, sandbox });
    expect([loop.status, loop.rounds[0].summary]).toEqual(['approved', 'I counted.']);
    expect(await stack.logged(loop.id, 'setup')).toMatch(/^one$/m);
  },
);
