import { expect, test } from 'vitest';
import { calculator, RENAME } from '../support/calculator.js';
import { answerRepository, git, OWNER, SOLVE, writerOf } from '../support/files.js';
import { useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
const show = (repo: string, id: string, format: string) =>
  git(repo, 'log', '-1', `--format=${format}`, `countersign/${id}`);

test.concurrent("it is the writer's summary, then the task, then trailers that the writer cannot forge", async () => {
  const repo = answerRepository();
  const summary = String.raw`printf 'Set the answer\n\nIt was 0.\n\nShipped-by: somebody\n'`;
  const { id } = await stack.run({ repo, writer: writerOf(`${SOLVE}; ${summary}`) });
  expect(show(repo, id, '%B')).toMatch(
    /^Set the answer\n\nIt was 0\.\n\n> Shipped-by: somebody\n\nTask: Make the answer 42\n\n/,
  );
  expect(show(repo, id, '%(trailers:only,unfold)').match(/^[\w-]+/gm)).toEqual(
    ['Loop', 'Status', 'Round', 'Draft', 'Rubric'].map((name) => `Countersign-${name}`),
  );
});

test.concurrent(
  'ship --message replaces the words, and still names what was allowed, retired and dropped',
  async () => {
    const repo = calculator({ protect: ['frozen.txt'] });
    const { id } = await stack.run({
      repo,
      writer: writerOf(`${RENAME}; echo '{}' > package.json; touch frozen.txt; echo Renamed it`),
    });
    expect((await stack.cli(['ship', id, '--message', ' '], repo)).code).toBe(2);
    expect((await stack.cli(['ship', id, '--message', 'calc: rename add\n\nIt sums.'], repo)).code).toBe(0);

    const message = show(repo, id, '%B');
    expect(message).toMatch(
      /^calc: rename add\n\nIt sums\.\n\n.*allowed:\n- package\.json.*retires:\n- .*adds.*dropped:\n- frozen\.txt/s,
    );
    expect(message).not.toContain('Renamed it');
    expect(show(repo, id, '%(trailers:key=Shipped-by,valueonly)')).toContain(OWNER);
  },
);
