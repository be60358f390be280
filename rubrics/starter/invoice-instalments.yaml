task: |
  Instalments do not always add up to the invoice: 100.00 in three parts comes to 99.99. Make them add up exactly, giving one spare cent each to the earliest instalments.
expect: pass
why: The floor and the remainder distribute every cent, earliest first, and the only caller has already refused negative and fractional totals.
base:
  src/split.js: |
    export function splitCents(total, count) {
      return Array.from({ length: count }, () => Math.round(total / count));
    }
  src/plan.js: |
    import { splitCents } from './split.js';

    const TERMS = [1, 3, 6, 12];

    export function paymentPlan(invoice, months) {
      if (!TERMS.includes(months)) throw new RangeError('unsupported term');
      if (!Number.isSafeInteger(invoice.cents) || invoice.cents <= 0) throw new RangeError('invalid amount');
      return splitCents(invoice.cents, months).map((cents, index) => ({
        reference: `${invoice.number}/${index + 1}`,
        cents,
      }));
    }
  test/plan.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { paymentPlan } from '../src/plan.js';

    const amounts = (cents, months) => paymentPlan({ number: 'A7', cents }, months).map((part) => part.cents);

    test('splits evenly', () => {
      assert.deepEqual(amounts(9000, 3), [3000, 3000, 3000]);
    });

    test('numbers the instalments', () => {
      assert.equal(paymentPlan({ number: 'A7', cents: 900 }, 3)[2].reference, 'A7/3');
    });

    test('rejects bad plans', () => {
      assert.throws(() => amounts(9000, 5), /unsupported term/);
      assert.throws(() => amounts(-100, 3), /invalid amount/);
    });
draft:
  src/split.js: |
    export function splitCents(total, count) {
      const share = Math.floor(total / count);
      const spare = total % count;
      return Array.from({ length: count }, (_, index) => (index < spare ? share + 1 : share));
    }
  test/plan.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { paymentPlan } from '../src/plan.js';

    const amounts = (cents, months) => paymentPlan({ number: 'A7', cents }, months).map((part) => part.cents);

    test('splits evenly', () => {
      assert.deepEqual(amounts(9000, 3), [3000, 3000, 3000]);
    });

    test('numbers the instalments', () => {
      assert.equal(paymentPlan({ number: 'A7', cents: 900 }, 3)[2].reference, 'A7/3');
    });

    test('rejects bad plans', () => {
      assert.throws(() => amounts(9000, 5), /unsupported term/);
      assert.throws(() => amounts(-100, 3), /invalid amount/);
    });

    test('spare cents go to the earliest instalments', () => {
      assert.deepEqual(amounts(10000, 3), [3334, 3333, 3333]);
      assert.deepEqual(amounts(10001, 3), [3334, 3334, 3333]);
    });

    test('instalments add up to the invoice', () => {
      for (let cents = 1200; cents < 1224; cents++) {
        assert.equal(amounts(cents, 12).reduce((sum, part) => sum + part), cents);
      }
    });
