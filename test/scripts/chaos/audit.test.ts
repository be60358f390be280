import { expect, test } from 'vitest';
import { type Kill, type Served, victims } from '../../../scripts/chaos/faults.js';
import { auditSpend, repeatedCalls, stallsOf } from '../../../scripts/chaos/report.js';

const call = (serial: number, key: string): Served => {
  const askedMs = serial * 10_000;
  return { serial, loop: 'loop', key, fault: null, askedMs, billedMs: askedMs };
};
const killAt = (atMs: number, part: Kill['part'] = 'worker'): Kill => ({ part, atMs, restartMs: 0 });
const SERVED = [call(1, 'first'), call(2, 'first'), call(3, 'second')];

test('the crash test reports a call that is repeated after its reply was stored, and no other', () => {
  expect(repeatedCalls(SERVED, new Set([2, 3]))).toEqual([]);
  expect(repeatedCalls(SERVED, new Set([1, 3]))).toHaveLength(1);
});

test('it excuses missing spend only for a call in flight as the worker was killed', () => {
  const breaches = (recorded: number[], kills: Kill[]) => auditSpend(SERVED, recorded, kills).breaches.length;
  expect(breaches([2, 3], [killAt(15_000)])).toBe(0);
  expect(breaches([2, 3], [killAt(25_000)])).toBe(1);
  expect(breaches([2, 3], [killAt(15_000, 'postgres')])).toBe(1);
  expect(breaches([1, 2, 3, 3, 4], [])).toBe(2);
});

test('it measures a recovery from the last kill, and a stall from the first', () => {
  expect(stallsOf([0, 10, 50], [killAt(20), killAt(45), killAt(60)])).toEqual([{ recoveryMs: 5, wholeMs: 30 }]);
});

test('a seed fixes the victims, and even a short run has all three', () => {
  expect(victims(7, 50)).toEqual(victims(7, 50));
  expect(victims(7, 50)).not.toEqual(victims(8, 50));
  expect(new Set(victims(7, 3)).size).toBe(3);
});
