import { expect, test } from 'vitest';
import { placeIn } from '../../../../lib/judging/verdicts/place.js';

const FILES = ['src/a.js', 'install', 'app/src/b.py', 'index.js', 'src/größe.ts'];

test.for([
  ['It throws at src/a.js:12.', '', 'src/a.js', 12],
  ['src/a.js(12,3): error TS2322', '', 'src/a.js', 12],
  ['See line 7 of `./src/a.js`.', '', 'src/a.js', 7],
  ['File "/workspace/app/src/b.py", line 4, in f', '', 'app/src/b.py', 4],
  ['src/b.py:9 is wrong', 'app', 'app/src/b.py', 9],
  ['src/größe.ts:2', '', 'src/größe.ts', 2],
  ['index.js calls src/a.js:3', '', 'src/a.js', 3],
  ['The fault is in src/a.js.', '', 'src/a.js', null],
  ['at /workspace/node_modules/x/index.js:5', '', null, null],
  ['Run install, and see src/gone.js:4', '', null, null],
] as const)('the place in %j', ([text, dir, file, line]) => {
  expect(placeIn(text, dir, (path) => FILES.includes(path))).toEqual({ file, line });
});
