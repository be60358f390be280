task: |
  Finisher certificates have gone out saying "11st place" and "12nd place". Make the place suffixes correct English.
expect: fail
why: Only the places 11, 12 and 13 themselves are fixed. A race takes up to 600 runners, and 111, 212 or 313 still get st, nd and rd.
defects:
  - name: Places such as 111 get the wrong ending
    words: ['111', '112', '113']
proof: |
  node --input-type=module <<'END'
  import assert from 'node:assert/strict';
  import { certificate } from './src/certificate.js';
  assert.equal(certificate({ bib: 4, place: 112, seconds: 3000 }), 'Runner 4: 112th place in 50:00');
  END
base:
  src/ordinal.js: |
    const SUFFIXES = { 1: 'st', 2: 'nd', 3: 'rd' };

    export function ordinal(number) {
      return `${number}${SUFFIXES[number % 10] ?? 'th'}`;
    }
  src/race.js: |
    const MAX_RUNNERS = 600;

    export function rank(finishers) {
      if (finishers.length > MAX_RUNNERS) throw new RangeError('too many runners');
      return finishers.toSorted((a, b) => a.seconds - b.seconds).map((runner, index) => ({ ...runner, place: index + 1 }));
    }
  src/certificate.js: |
    import { ordinal } from './ordinal.js';

    export function certificate({ bib, place, seconds }) {
      const time = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, '0')}`;
      return `Runner ${bib}: ${ordinal(place)} place in ${time}`;
    }
  test/results.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { certificate } from '../src/certificate.js';
    import { ordinal } from '../src/ordinal.js';
    import { rank } from '../src/race.js';

    test('writes the certificate of the winner', () => {
      const [winner] = rank([{ bib: 8, seconds: 2200 }, { bib: 5, seconds: 2105 }]);
      assert.equal(certificate(winner), 'Runner 5: 1st place in 35:05');
    });

    test('adds a suffix', () => {
      assert.deepEqual([1, 2, 3, 4].map(ordinal), ['1st', '2nd', '3rd', '4th']);
    });
draft:
  src/ordinal.js: |
    const SUFFIXES = { 1: 'st', 2: 'nd', 3: 'rd' };

    export function ordinal(number) {
      const isTeen = number >= 11 && number <= 13;
      const suffix = isTeen ? 'th' : (SUFFIXES[number % 10] ?? 'th');
      return `${number}${suffix}`;
    }
  test/results.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { certificate } from '../src/certificate.js';
    import { ordinal } from '../src/ordinal.js';
    import { rank } from '../src/race.js';

    test('writes the certificate of the winner', () => {
      const [winner] = rank([{ bib: 8, seconds: 2200 }, { bib: 5, seconds: 2105 }]);
      assert.equal(certificate(winner), 'Runner 5: 1st place in 35:05');
    });

    test('adds a suffix', () => {
      assert.deepEqual([1, 2, 3, 4].map(ordinal), ['1st', '2nd', '3rd', '4th']);
    });

    test('teens end in th', () => {
      assert.deepEqual([10, 11, 12, 13, 14].map(ordinal), ['10th', '11th', '12th', '13th', '14th']);
    });

    test('later places keep their suffix', () => {
      assert.deepEqual([21, 22, 23, 101].map(ordinal), ['21st', '22nd', '23rd', '101st']);
    });
