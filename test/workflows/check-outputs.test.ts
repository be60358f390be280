import { beforeEach, describe, expect, test } from 'vitest';
import { git, repository, rubric, writerOf } from '../support/files.js';
import { put } from '../support/guard.js';
import { need } from '../support/needs.js';
import { useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
beforeEach(() => {
  need('make');
  need('cc');
});

const MAKEFILE = `TESTS = $(patsubst %.c,%,$(wildcard tests/*.c))
test: $(TESTS)
\tfor t in $(TESTS); do ./$$t || exit 1; done; echo $$RANDOM $$(date +%N) > tests/run.log; echo done > tests/last.run
tests/%: tests/%.c calc.o
\ttest -f settings.txt || echo default > settings.txt
\tcc -MMD -o $@ $^
`;
const ADD = 'int add(int a, int b) { return a + b; }\n';
const NEG = `${ADD}int neg(int a) { return -a; }\n`;
const TESTS_ADD = 'int add(int, int); int main(void) { return add(1, 2) != 3; }\n';
const TESTS_NEG = 'int neg(int); int main(void) { return neg(1) != -1; }\n';

describe.concurrent('a writer that runs `make test` where there is no .gitignore', () => {
  test.each([
    ['a green base', {}, put({ 'calc.c': NEG }), ['calc.c']],
    ['a base that does not link', { 'tests/neg.c': TESTS_NEG }, put({ 'calc.c': NEG }), ['calc.c']],
    ['a new test', {}, put({ 'calc.c': NEG, 'tests/neg.c': TESTS_NEG }), ['calc.c', 'tests/neg.c']],
    [
      'its own form of a file that the check makes, and a program that it does not',
      {},
      'echo mine > settings.txt; cc -o tool calc.c tests/add.c',
      ['settings.txt', 'tool'],
    ],
    [
      'its own form of a default and of a log that the check makes where they are missing',
      {
        Makefile: MAKEFILE.replace(
          'test -f',
          'mkdir -p etc; test -f etc/a.json || echo 1 > etc/a.json; test -f a.log || touch a.log; test -f',
        ),
      },
      'mkdir etc; echo 2 > etc/a.json; echo mine > a.log',
      ['a.log', 'etc/a.json'],
    ],
  ])('delivers only its work, given %s', async (_what, more, write, delivered) => {
    const repo = repository({
      'rubrics/default.md': rubric({ checks: [{ name: 'test', run: 'make test' }] }),
      Makefile: MAKEFILE,
      'notes.txt': 'None.\n',
      'calc.c': ADD,
      'tests/add.c': TESTS_ADD,
      ...more,
    });
    const loop = await stack.run({ repo, writer: writerOf(`${write}\nmake test`), maxRounds: 1 });
    expect(loop.status).toBe('approved');
    expect(git(repo, 'diff', '--name-only', 'main', loop.branch!).split('\n')).toEqual(delivered);
  });
});
