import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { httpError, rateLimited, writeFiles } from '../../examples/model/replies.js';
import type { Reply } from '../../examples/model/types.js';
import { answerRepository, folder, git, OWNER, SOLVE, writerOf } from '../support/files.js';
import { NEVER } from '../support/holds.js';
import { unique, until, useStack } from '../support/stack.js';

// It leaves the model's account at a limit, so it cannot share a stack.
const stack = useStack();
const WORK = 'echo half an hour of work > work.txt';

/** Writers that have made work.txt, and get no further. */
const STUCK = {
  'a command at a limit': () => ({ writer: `command:: ${unique('account')}; ${WORK}; exit 75` }),
  'the built-in writer at an error': () => afterWork(httpError(401)),
  'the built-in writer in mid-call': () => afterWork(NEVER),
};

function afterWork(reply: Reply) {
  const files = { 'work.txt': 'half an hour of work\n' };
  return { task: stack.script((request) => (request.turn === 0 ? writeFiles(request, files) : reply)) };
}

async function stuck(options: { task?: string; writer?: string; waitFor?: string }) {
  const repo = answerRepository();
  const handle = await stack.start({ repo, ...options });
  if (options.task) await until(() => stack.calls(options.task!).length === 2);
  else await stack.when(handle.id, ({ status }) => status !== 'running');
  return { repo, handle };
}

async function expectKept(id: string) {
  expect(await stack.countersign.get(id).diff()).toContain('+half an hour of work');
  const out = join(folder(), 'out');
  await stack.cli(['export', id, out]);
  expect(readFileSync(join(out, 'work.txt'), 'utf8')).toBe('half an hour of work\n');
}

describe.concurrent.for(Object.entries(STUCK))('the edits of %s', ([, writer]) => {
  test('are the draft that another writer goes on from', async () => {
    const { repo, handle } = await stuck(writer());
    await expectKept(handle.id);
    const next = await (await handle.continue({ writer: writerOf(SOLVE), as: OWNER })).wait();
    expect(next.status).toBe('approved');
    expect(git(repo, 'diff', '--name-only', 'main', next.branch!)).toBe('answer.txt\nwork.txt');
  });

  test('outlast `cancel`, which says so', async () => {
    const { handle } = await stuck(writer());
    const loop = await handle.cancel({ as: OWNER });
    expect(loop).toMatchObject({ status: 'cancelled', commit: null });
    expect(loop.warnings.join()).toContain('is kept');
    await expectKept(handle.id);
  });
});

test('unfinished edits that happen to pass are not approved until a writer has finished them', async () => {
  const { repo, handle } = await stuck({ writer: `command:: ${unique('account')}; ${SOLVE}; exit 75` });
  const next = await (await handle.continue({ writer: writerOf('touch rest.txt'), as: OWNER })).wait();
  expect(git(repo, 'diff', '--name-only', 'main', next.branch!)).toBe('answer.txt\nrest.txt');
});

// Last, since its limit holds for the whole account.
test('edits outlast a wait that times out', async () => {
  const { handle } = await stuck({ ...afterWork(rateLimited(3600)), waitFor: '2s' });
  expect(await stack.when(handle.id, ({ open }) => !open)).toMatchObject({ status: 'escalated', reason: 'timeout' });
  await expectKept(handle.id);
});
