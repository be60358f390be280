import assert from 'node:assert/strict';
import { test } from 'node:test';
import { splitBill } from '../src/split.js';

const sum = (shares) => shares.reduce((total, share) => total + share, 0);

await test('an even bill splits evenly', () => {
  assert.deepEqual(splitBill(900, 3), [300, 300, 300]);
});

await test('no cent is invented', () => {
  const paid = sum(splitBill(2000, 3));
  assert.ok(paid <= 2000, `three people pay ${paid} cents of 2000`);
});

await test('no cent is lost', () => {
  const paid = sum(splitBill(1000, 3));
  assert.ok(paid >= 1000, `three people pay ${paid} cents of 1000`);
});
