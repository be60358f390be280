import { expect, test } from 'vitest';
import { droppedSides } from '../../../../lib/judging/gate/dropped-sides.js';

const ID = 'a'.repeat(40);
const HEAD = 'const check = (x) => x;\n';

test.each([
  ['new functions', '', 'theirs()', 'mine()', 'theirs(); mine();'],
  ['an operator', 'age > 18', 'Number(age) > 18', 'age >= 18', 'Number(age) >= 18;'],
  ['a call of what is there', 'put(x);', "put(x, 'db');", 'check(x);\nput(x);', 'check(x);\nput(x, "db");'],
  ['a line that is now nested', 'put(x);', 'try {\n  put(x);\n}', 'check(x);\nput(x);', 'try { check(x); put(x) }'],
  ['an indentation', 'put(x)', 'put(x, 1)', '  put(x)', '  put(x, 1)'],
  ['a deletion', 'bob,', '', 'bob,\nzoe,', 'zoe,'],
  ['a deletion of a call', 'check(x);', 'check(x);\nput(x);', '', 'put(x);'],
  ['an import that is taken out', '{ a, b }', '{ a }', '{ a, b, c }', '{ a, c }'],
  ['a rename', 'n < max', 'count < max', 'n <= max', 'count <= max'],
  ['a new use of what is renamed', 'f(n);', 'f(count);', 'f(n);\ng(n);', 'f(count);\ng(count);'],
  ['an order', 'a();\nb();', 'b();\na();', 'a();\nb(strict);', 'b(strict);\na();'],
  ['headings', '', 'Theirs\n=======', 'Mine\n========', 'Theirs\n=======\nMine\n========'],
])('a repair may reshape both sides, and may drop neither: %s', (_what, ancestor, target, incoming, both) => {
  const merged = `${HEAD}<<<<<<< ${ID}\n${target}\n||||||| abc\n${ancestor}\n=======\n${incoming}\n>>>>>>> ${ID}\n`;
  const dropped = (text: string) => droppedSides(Buffer.from(merged), Buffer.from(`${HEAD}${text}\n`));
  expect([both, target, incoming].map(dropped)).toEqual([[], ['incoming'], ['target']]);
  expect(dropped(ancestor)).not.toEqual([]);
});
