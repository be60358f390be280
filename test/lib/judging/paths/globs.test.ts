import fc from 'fast-check';
import picomatch from 'picomatch';
import { expect, test } from 'vitest';
import { matcher } from '../../../../lib/judging/paths/globs.js';

test('a list of globs matches just the paths that the glob library says', () => {
  const piece = fc.constantFrom('a', 'B', '.', '-', '*', '**', '{a,b}', '{,.}', '{a,a/b}', '/', '!', '?');
  const rest = fc.array(piece, { minLength: 1, maxLength: 4 }).map((pieces) => pieces.join(''));
  const glob = fc.tuple(fc.constantFrom('**/', '**/', ''), rest).map((parts) => parts.join(''));
  const name = fc.constantFrom('a', 'b', 'B', 'ab', '.a', 'a.b', 'a-b', '...', 'a b', 'a\\b');
  const paths = fc.array(
    fc.array(name, { minLength: 1, maxLength: 3 }).map((names) => names.join('/')),
    { minLength: 10, maxLength: 10 },
  );
  const holds = fc.property(fc.array(glob, { maxLength: 3 }), paths, fc.boolean(), (globs, some, nocase) => {
    const expected = picomatch(globs, { dot: true, nocase });
    expect(some.filter(matcher(globs, nocase))).toEqual(some.filter((path) => expected(path)));
  });
  fc.assert(holds, { seed: 1, numRuns: 2000 });
});
