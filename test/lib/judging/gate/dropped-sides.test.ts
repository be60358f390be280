import { expect, test } from 'vitest';
import { droppedSides } from '../../../../lib/judging/gate/dropped-sides.js';

const ID = 'a'.repeat(40);
const HEAD = 'const check = (x) => x;\n';

function droppedOf(ancestor: string, target: string, incoming: string) {
  const merged = `${HEAD}<<<<<<< ${ID}\n${target}\n||||||| abc\n${ancestor}\n=======\n${incoming}\n>>>>>>> ${ID}\n`;
  return (text: string) => droppedSides(Buffer.from(merged), Buffer.from(`${HEAD}${text}\n`));
}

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
  ['lines of the same words', '', 'is(f(1), 2)', 'is(f(2), 1)', 'is(f(1), 2)\nis(f(2), 1)'],
  ['headings', '', 'Theirs\n=======', 'Mine\n========', 'Theirs\n=======\nMine\n========'],
])('a repair may reshape both sides, and may drop neither: %s', (_what, ancestor, target, incoming, both) => {
  const dropped = droppedOf(ancestor, target, incoming);
  expect([both, target, incoming].map(dropped)).toEqual([[], ['incoming'], ['target']]);
  expect(dropped(ancestor)).not.toEqual([]);
});

test.each([
  [
    'one of two lines',
    '',
    'log(r)',
    'admin(r)\nvalidate(r, all, rules)',
    'log(r)\nvalidate(r, all, rules)',
    ['incoming'],
  ],
  ['a line in a comment', '', 'log()', 'auth()', 'log()\n// auth()', ['incoming']],
  ['one of two deletions', 'a, bob, eve', 'a', 'a, bob, eve, zoe', 'a, bob, zoe', ['target']],
  ['a version', '1.1-dev', '2.0-dev', '1.2-dev', '2.0-dev', ['incoming']],
  ['an order of arguments', 'pay(a, b, 1)', 'pay(b, a, 1)', 'pay(a, b, 2)', 'pay(a, b, 2) // Merged.', ['target']],
  ['an edit of a deleted line', 'send(x)', '', 'send(x, x)', '', ['incoming']],
  [
    'an assertion that both tests have',
    '',
    'def a:\n  ok(r)',
    'def b:\n  ok(r)',
    'def a:\ndef b:\n  ok(r)',
    ['incoming', 'target'],
  ],
  ['nothing but a second import', '', 'import a\nimport z', 'import b\nimport z', 'import a\nimport b\nimport z', []],
  ['a line that is part of another', '', 'pytest', 'pytest-cov', 'pytest-cov', ['target']],
  ['one of two like lines', '', 'a()\nreturn\nb()\nreturn', 'c()', 'a()\nreturn\nb()\nc()', ['target']],
  ['a line in a comment after another', '', 'b()', 'c()', 'c() // b()', ['target']],
  [
    'nothing from a list that one side wraps',
    'use (a)',
    'use (\n  a,\n  b,\n)',
    'use (a, c)',
    'use (\n  a,\n  b,\n  c,\n)',
    [],
  ],
  ['both', 'a', 'a\nb', 'a\nc', 'a', ['incoming', 'target']],
  ['nothing, where one side holds the other', '{ a }', '{ a, b }', '{ a, b, c }', '{ a, b, c }', []],
])('a repair has dropped %s', (_what, ancestor, target, incoming, resolved, sides) => {
  expect(droppedOf(ancestor, target, incoming)(resolved)).toEqual(sides);
});
