import { expect, test } from 'vitest';
import { stricterTerms } from '../../../workflows/loop/terms.js';

const MODES = ['allowed', 'required', 'off'] as const;

test('a starter can change ship-it only from allowed, and not to off where a policy may call for a person', () => {
  const changes = (needsPerson: boolean) =>
    MODES.flatMap((from) =>
      MODES.filter((to) => to !== from)
        .filter(
          (to) => stricterTerms({ maxRounds: 3, shipIt: from }, { shipIt: to }, { needsPerson }).terms.shipIt === to,
        )
        .map((to) => `${from} to ${to}`),
    );
  expect([changes(false), changes(true)]).toEqual([['allowed to required', 'allowed to off'], ['allowed to required']]);
});

test.each([
  [1, 1, []],
  [3, 3, []],
  [undefined, 3, []],
  ...[4, 0, -1, 1.5, '1', null, {}].map((asked) => [asked, 3, ['maxRounds']] as const),
])('a starter who asks for %j rounds of 3 gets %j', (maxRounds, given, ignored) => {
  expect(stricterTerms({ maxRounds: 3, shipIt: 'off' }, { maxRounds }, { needsPerson: false })).toEqual({
    terms: { maxRounds: given, shipIt: 'off' },
    ignored,
  });
});
