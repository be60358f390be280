import { chmodSync, readdirSync, readFileSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { answerRepository, git, SOLVE, writerOf } from '../support/files.js';
import { useStack } from '../support/stack.js';

const stack = useStack();

/** Halves the files of the cache that `isHit` picks, as a power failure might, and starts the worker again. */
async function powerFailure(isHit: (path: string, content: string) => boolean) {
  await stack.killWorker();
  const cache = join(stack.home, 'cache');
  const paths = readdirSync(cache, { recursive: true, encoding: 'utf8' }).map((path) => join(cache, path));
  const hit = paths.filter((path) => statSync(path).isFile() && isHit(path, readFileSync(path, 'utf8')));
  expect(hit).not.toEqual([]);
  for (const path of hit) {
    chmodSync(path, 0o644);
    truncateSync(path, statSync(path).size >> 1);
  }
  await stack.startWorker();
}

test('a check that was cut short in the cache passes no failing draft', async () => {
  const suite = '# The second half of this file is what fails.\ngrep -qx 42 answer.txt\n';
  const repo = answerRepository({ checks: ['sh suite.test.sh'] }, [], { 'suite.test.sh': suite });
  expect((await stack.run({ repo, writer: writerOf(SOLVE) })).status).toBe('approved');
  await powerFailure((_, content) => content === suite);
  const loop = await stack.run({ repo, writer: writerOf('touch a'), maxRounds: 1 });
  expect(loop).toMatchObject({ status: 'escalated', rounds: [{ gate: 'failed' }] });
});

test.for([
  ['one file', (_: string, content: string) => content === 'one\ntwo\n'],
  ["git's objects", (path: string) => path.includes('/objects/')],
  ['everything', () => true],
] as const)('no line is lost where %s was cut short, and what `setup` made is made again', async ([, isHit]) => {
  const bar = { setup: 'mkdir -p made; cp notes.txt made/notes', checks: ['grep -qx two made/notes'] };
  const repo = answerRepository(bar, [], { 'notes.txt': 'one\ntwo\n', '.gitignore': 'made\n' });
  const writer = writerOf('echo three >> notes.txt');
  expect((await stack.run({ repo, writer })).status).toBe('approved');
  await powerFailure(isHit);
  const loop = await stack.run({ repo, writer });
  expect(loop).toMatchObject({ status: 'approved', resultRound: 1 });
  expect(git(repo, 'show', `${loop.branch}:notes.txt`)).toBe('one\ntwo\nthree');
});
