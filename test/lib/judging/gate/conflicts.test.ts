import { expect, test } from 'vitest';
import { droppedSides } from '../../../../lib/judging/gate/conflicts.js';

const ID = 'a'.repeat(40);
const HEAD = 'const check = (x) => x;\n';

test.each([
  ['a new function', 'theirs()', 'mine()', 'theirs();', 'theirs(); mine();'],
  ['an operator', 'Number(age) > 18', 'age >= 18', 'Number(age) > 18;', 'Number(age) >= 18;'],
  ['a call of what is there', "put(x, 'db');", 'check(x);\nput(x);', 'put(x, "db");', 'check(x);\nput(x, "db");'],
  [
    'a line that is now nested',
    'try {\n  put(x);\n}',
    'check(x);\nput(x);',
    'try { put(x) }',
    'try { check(x); put(x) }',
  ],
  ['only an indentation', 'put(x)', '  put(x)', 'put(x)', '  put(x)'],
])(
  'a repair may reshape both sides, and may drop neither, where the incoming one is %s',
  (_what, target, incoming, ...repairs) => {
    const merged = Buffer.from(`${HEAD}<<<<<<< ${ID}\n${target}\n=======\n${incoming}\n>>>>>>> ${ID}\n`);
    const dropped = [...repairs, incoming].map((text) => droppedSides(merged, Buffer.from(`${HEAD}${text}\n`)));
    expect(dropped).toEqual([['incoming'], repairs[1] === incoming ? ['target'] : [], ['target']]);
  },
);
