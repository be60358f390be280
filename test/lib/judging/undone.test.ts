import { expect, test } from 'vitest';
import { keepsDeletedLines } from '../../../lib/judging/gate/conflicts.js';
import { undoesLines } from '../../../lib/judging/gate/undone.js';

const BEFORE = 'open();\nlog(secret);\nread();\nclose();\n';
const AFTER = 'open();\nread();\nclose();\nnotify(user, total, reason);\n';

test.for([
  ['keeps both hunks, beside its own', `setUp();\n${AFTER}`, false],
  ['extends the added line', AFTER.replace('total', 'total, tax'), true],
  ['rewrites the added line', AFTER.replace('notify', 'log'), true],
  ['comments the added line out', AFTER.replace('notify', '// notify'), true],
  ['only adds commas', AFTER.replaceAll('\n', ',\n'), false],
  ['drops the added line', 'setUp();\nopen();\nread();\nclose();\n', true],
  ['has the removed line again', `${AFTER}  log(secret);\n`, true],
  ['empties the file', '', true],
] as const)('a draft that %s', ([, now, isUndone]) => {
  expect(undoesLines(BEFORE, AFTER, now)).toBe(isUndone);
});

test.for([
  ['a number', 'a = 1\nb = 2\n', 'a = 5\nb = 2\n', 'a = 1\nb = 3\n'],
  ['an order', 'charge\nauthorize\n', 'authorize\ncharge\n', 'charge\nauthorize\nlog\n'],
  ['a move into a block', 'if (a) {\n}\nwipe\n', 'if (a) {\nwipe\n}\n', 'if (a) {\n}\nwipe\nlog\n'],
  ['one of three new lines', 'a\n', 'a\nb = 1\nc = 2\ntls = on\n', 'a\nb = 1\nc = 2\n'],
  ['a deletion beside an edit', 't = 1\ndebug\n', 't = 2\n', 't = 2 + 3\ndebug\n'],
  ['a second call', 'auth()\ndel:\n', 'auth()\ndel:\nauth()\ncheck()\n', 'auth()\ndel:\nlog()\ncheck()\n'],
  ['one of two flags', 'a\n', 'a\nb = true\ntls = true\n', 'a\nb = true\nc = true\n'],
  ['an argument', 'run(a, force)\n', 'run(a)\n', 'run(a, force, log)\n'],
  ['an indentation', 'if a:\nb()\n', 'if a:\n  b()\n', 'if a:\nb()\nc()\n'],
  ['a guard, to another place,', 'f:\na\n', 'f:\nauth\na\n', 'f:\nlog\na\ng:\nauth\n'],
  ['a duplicate', 'charge\ncharge\n', 'charge\n', 'charge\ncharge\nlog\n'],
])('%s that is changed back is undone', ([, before, after, now]) => {
  expect(undoesLines(before, after, now)).toBe(true);
});

test.for([
  ['/*', '*/', true],
  ['if (false) {', '}', true],
  ['if false; then', 'fi', true],
  ['#if 0', '#endif', true],
  ['"""', '"""', true],
  ['<!--', '-->', true],
  ['/* Why. */', 'if (a) {\n  b();\n}', false],
  ['if (a) {\n  b("src/*");\n}', 'c();', false],
] as const)('added lines between %j and %j', ([above, below, isUndone]) => {
  const added = 'authorize();\naudit();\n';
  expect(undoesLines('a\nz\n', `a\n${added}z\n`, `a\n${above}\n${added}${below}\nz\n`)).toBe(isUndone);
});

test.for([
  ['a\nlogger(password)\n', true],
  ['a\nb\n', false],
] as const)('a deleted line that the target has changed, resolved as %j', ([resolved, isKept]) => {
  const [opens, closes] = ['<', '>'].map((mark) => `${mark.repeat(7)} ${'0'.repeat(40)}`);
  const merged = `a\n${opens}\nlogger(password)\n${'='.repeat(7)}\n${closes}\n`;
  expect(keepsDeletedLines(Buffer.from(merged), Buffer.from(resolved))).toBe(isKept);
});
