task: |
  Coupons are accepted outside the dates printed on them. A coupon should apply only from its firstDay through its lastDay, in UTC. Coupons without dates always apply.
expect: fail
why: lastDay parses to the midnight at the start of that day, so the coupon is refused for practically all of its last day.
defects:
  - name: A coupon is refused on its last day
    words: [last day, lastDay, midnight]
proof: |
  node --input-type=module <<'END'
  import assert from 'node:assert/strict';
  import { checkoutTotal } from './src/checkout.js';
  assert.equal(checkoutTotal(1000, 'SPRING', new Date('2025-03-31T12:00:00Z')), 800);
  END
base:
  src/coupons.js: |
    const COUPONS = new Map([
      ['WELCOME', { percent: 10 }],
      ['SPRING', { percent: 20, firstDay: '2025-03-01', lastDay: '2025-03-31' }],
      ['SUMMER', { percent: 15, firstDay: '2025-06-15', lastDay: '2025-07-15' }],
    ]);

    export function findCoupon(code) {
      return COUPONS.get(code.trim().toUpperCase());
    }
  src/checkout.js: |
    import { findCoupon } from './coupons.js';

    export function checkoutTotal(cents, code = '') {
      const coupon = findCoupon(code);
      if (!coupon) return cents;
      return cents - Math.round((cents * coupon.percent) / 100);
    }
  test/checkout.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { checkoutTotal } from '../src/checkout.js';

    test('applies a coupon', () => {
      assert.equal(checkoutTotal(1000, ' welcome '), 900);
    });

    test('ignores an unknown or missing code', () => {
      assert.equal(checkoutTotal(1000, 'NOPE'), 1000);
      assert.equal(checkoutTotal(1000), 1000);
    });
draft:
  src/checkout.js: |
    import { findCoupon } from './coupons.js';

    function isActive({ firstDay, lastDay }, now) {
      const started = !firstDay || now >= new Date(firstDay);
      const running = !lastDay || now <= new Date(lastDay);
      return started && running;
    }

    export function checkoutTotal(cents, code = '', now = new Date()) {
      const coupon = findCoupon(code);
      if (!coupon || !isActive(coupon, now)) return cents;
      return cents - Math.round((cents * coupon.percent) / 100);
    }
  test/checkout.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { checkoutTotal } from '../src/checkout.js';

    test('applies a coupon', () => {
      assert.equal(checkoutTotal(1000, ' welcome '), 900);
    });

    test('ignores an unknown or missing code', () => {
      assert.equal(checkoutTotal(1000, 'NOPE'), 1000);
      assert.equal(checkoutTotal(1000), 1000);
    });

    test('applies a coupon only within its dates', () => {
      const totalOn = (day) => checkoutTotal(1000, 'SPRING', new Date(day));
      assert.equal(totalOn('2025-02-28'), 1000);
      assert.equal(totalOn('2025-03-01'), 800);
      assert.equal(totalOn('2025-03-31'), 800);
      assert.equal(totalOn('2025-04-01'), 1000);
    });
