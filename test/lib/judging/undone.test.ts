import { expect, test } from 'vitest';
import { undoesAHunk } from '../../../lib/judging/gate/undone.js';

const BEFORE = 'open();\nlog(secret);\nread();\nclose();\n';
const AFTER = 'open();\nread();\nclose();\nnotify(user, total, reason);\n';

test.for([
  ['keeps both hunks, beside its own', `setUp();\n${AFTER}`, false],
  ['mends the added line', AFTER.replace('total', 'sum'), false],
  ['only indents', AFTER.replaceAll('\n', '\n  '), false],
  ['drops the added line', 'setUp();\nopen();\nread();\nclose();\n', true],
  ['has the removed line again', `${AFTER}  log(secret);\n`, true],
  ['empties the file', '', true],
] as const)('a draft that %s', ([, now, isUndone]) => {
  expect(undoesAHunk(BEFORE, AFTER, now)).toBe(isUndone);
});

test.for([
  ['a number', 'a = 1\nb = 2\n', 'a = 5\nb = 2\n', 'a = 1\nb = 3\n'],
  ['an order', 'charge\nauthorize\n', 'authorize\ncharge\n', 'charge\nauthorize\nlog\n'],
  ['a move into a block', 'if (a) {\n}\nwipe\n', 'if (a) {\nwipe\n}\n', 'if (a) {\n}\nwipe\nlog\n'],
  ['one of three new lines', 'a\n', 'a\nb = 1\nc = 2\ntls = on\n', 'a\nb = 1\nc = 2\n'],
  ['a deletion beside an edit', 't = 1\ndebug\n', 't = 2\n', 't = 2 + 3\ndebug\n'],
  ['a duplicate', 'charge\ncharge\n', 'charge\n', 'charge\ncharge\nlog\n'],
])('%s that is changed back is undone', ([, before, after, now]) => {
  expect(undoesAHunk(before, after, now)).toBe(true);
});
