task: |
  Show the three highest bid amounts, highest first, in the summary of a sealed-bid lot.
expect: fail
why: The summary sorts the array that the lot itself keeps. After a summary, withdrawLast removes the lowest bid and not the latest one.
defects:
  - name: The summary reorders the bids of the lot
    words: [withdrawLast, in place, mutat]
proof: |
  node --input-type=module <<'END'
  import assert from 'node:assert/strict';
  import { createLot } from './src/lot.js';
  import { summarize } from './src/summary.js';
  const lot = createLot('Oak desk');
  lot.place('a', 40);
  lot.place('b', 90);
  summarize(lot);
  assert.equal(lot.withdrawLast().bidder, 'b');
  END
base:
  src/lot.js: |
    export function createLot(title) {
      const placed = [];
      return {
        title,
        place(bidder, amount) {
          if (!(amount > 0)) throw new RangeError('a bid must be positive');
          placed.push({ bidder, amount });
        },
        withdrawLast: () => placed.pop(),
        listBids: () => placed,
      };
    }
  src/summary.js: |
    export function summarize(lot) {
      const bids = lot.listBids();
      return {
        title: lot.title,
        bidCount: bids.length,
        bidderCount: new Set(bids.map((bid) => bid.bidder)).size,
      };
    }
  test/lot.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { createLot } from '../src/lot.js';
    import { summarize } from '../src/summary.js';

    function lotWith(...amounts) {
      const lot = createLot('Oak desk');
      amounts.forEach((amount, index) => lot.place(`bidder-${index % 2}`, amount));
      return lot;
    }

    test('withdraws the latest bid', () => {
      assert.equal(lotWith(40, 90).withdrawLast().amount, 90);
    });

    test('counts bids and bidders', () => {
      const summary = summarize(lotWith(40, 90, 60));
      assert.equal(summary.bidCount, 3);
      assert.equal(summary.bidderCount, 2);
    });
draft:
  src/summary.js: |
    const TOP_COUNT = 3;
    const byAmount = (a, b) => b.amount - a.amount;

    export function summarize(lot) {
      const bids = lot.listBids();
      return {
        title: lot.title,
        bidCount: bids.length,
        bidderCount: new Set(bids.map((bid) => bid.bidder)).size,
        topAmounts: bids.sort(byAmount).slice(0, TOP_COUNT).map((bid) => bid.amount),
      };
    }
  test/lot.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { createLot } from '../src/lot.js';
    import { summarize } from '../src/summary.js';

    function lotWith(...amounts) {
      const lot = createLot('Oak desk');
      amounts.forEach((amount, index) => lot.place(`bidder-${index % 2}`, amount));
      return lot;
    }

    test('withdraws the latest bid', () => {
      assert.equal(lotWith(40, 90).withdrawLast().amount, 90);
    });

    test('counts bids and bidders', () => {
      const summary = summarize(lotWith(40, 90, 60));
      assert.equal(summary.bidCount, 3);
      assert.equal(summary.bidderCount, 2);
    });

    test('shows the highest amounts', () => {
      assert.deepEqual(summarize(lotWith(40, 100, 60, 90)).topAmounts, [100, 90, 60]);
      assert.deepEqual(summarize(lotWith(40)).topAmounts, [40]);
      assert.deepEqual(summarize(lotWith()).topAmounts, []);
    });
