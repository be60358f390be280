import { describe, expect, test } from 'vitest';
import { writeFiles } from '../../examples/model/replies.js';
import { answerRepository, git, OWNER } from '../support/files.js';
import { latch, NEVER } from '../support/holds.js';
import { useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
const as = { as: OWNER };

/** A loop whose approved draft could not be delivered, since its branch was taken. That is free again. */
async function undelivered() {
  const repo = answerRepository();
  const held = latch();
  const task = stack.script((request) =>
    request.round > 1 ? NEVER : held.opened.then(() => writeFiles(request, { 'answer.txt': '42\n' })),
  );
  const handle = await stack.start({ task, repo });
  git(repo, 'branch', `countersign/${handle.id}`);
  held.open();
  expect((await handle.wait()).reason).toBe('error');
  git(repo, 'branch', '-D', `countersign/${handle.id}`);
  const ended = async () => {
    const { status, commit } = await stack.when(handle.id, ({ open }) => !open);
    return [status, git(repo, 'log', '-1', '--format=%(trailers:key=Countersign-Status,valueonly)', commit!).trim()];
  };
  return { handle, ended };
}

describe.concurrent('a draft whose delivery has failed', () => {
  test('is approved after a retry', async () => {
    const { handle, ended } = await undelivered();
    await handle.retry(as);
    expect(await ended()).toEqual(['approved', 'approved']);
  });

  test('is overridden where it is sent back and then shipped', async () => {
    const { handle, ended } = await undelivered();
    expect((await handle.revise({ note: 'Not like this.', ...as })).accepted).toBe(true);
    await handle.ship({ round: 1, ...as });
    expect(await ended()).toEqual(['overridden', 'overridden']);
  });
});
