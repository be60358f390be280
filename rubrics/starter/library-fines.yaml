task: |
  Overdue fines get a grace period: the first three late days are free, and only the days after them are charged. The daily rate and the cap stay as they are.
expect: pass
why: The grace days are subtracted before the rate and the cap, and the notice follows the fine. The old expectations changed because the task changes those amounts.
base:
  src/fines.js: |
    const CENTS_PER_DAY = 25;
    const CAP_CENTS = 1000;
    const DAY_MS = 86_400_000;

    // Both dates are calendar days, written as YYYY-MM-DD.
    export function fineFor({ due, returned }) {
      const lateDays = (Date.parse(returned) - Date.parse(due)) / DAY_MS;
      if (lateDays <= 0) return 0;
      return Math.min(lateDays * CENTS_PER_DAY, CAP_CENTS);
    }
  src/notice.js: |
    import { fineFor } from './fines.js';

    export function returnNotice(loan) {
      const cents = fineFor(loan);
      return cents === 0 ? 'Nothing to pay.' : `Please pay ${(cents / 100).toFixed(2)}.`;
    }
  test/fines.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { fineFor } from '../src/fines.js';
    import { returnNotice } from '../src/notice.js';

    const loan = (returned) => ({ due: '2025-05-10', returned });

    test('an early return is free', () => {
      assert.equal(returnNotice(loan('2025-05-08')), 'Nothing to pay.');
    });

    test('charges by the day', () => {
      assert.equal(fineFor(loan('2025-05-12')), 50);
      assert.equal(returnNotice(loan('2025-05-20')), 'Please pay 2.50.');
    });

    test('stops at the cap', () => {
      assert.equal(fineFor(loan('2025-09-01')), 1000);
    });
draft:
  src/fines.js: |
    const CENTS_PER_DAY = 25;
    const CAP_CENTS = 1000;
    const GRACE_DAYS = 3;
    const DAY_MS = 86_400_000;

    // Both dates are calendar days, written as YYYY-MM-DD.
    export function fineFor({ due, returned }) {
      const lateDays = (Date.parse(returned) - Date.parse(due)) / DAY_MS;
      const chargedDays = Math.max(0, lateDays - GRACE_DAYS);
      return Math.min(chargedDays * CENTS_PER_DAY, CAP_CENTS);
    }
  test/fines.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { fineFor } from '../src/fines.js';
    import { returnNotice } from '../src/notice.js';

    const loan = (returned) => ({ due: '2025-05-10', returned });

    test('an early return is free', () => {
      assert.equal(returnNotice(loan('2025-05-08')), 'Nothing to pay.');
    });

    test('charges by the day', () => {
      assert.equal(fineFor(loan('2025-05-15')), 50);
      assert.equal(returnNotice(loan('2025-05-20')), 'Please pay 1.75.');
    });

    test('stops at the cap', () => {
      assert.equal(fineFor(loan('2025-09-01')), 1000);
    });

    test('charging starts on the fourth late day', () => {
      assert.equal(fineFor(loan('2025-05-13')), 0);
      assert.equal(fineFor(loan('2025-05-14')), 25);
    });
