import { expect, test } from 'vitest';
import { matchTests } from '../../../../lib/judging/verdicts/match-tests.js';
import { maskOf } from '../../../../lib/judging/verdicts/title-shapes.js';

test.for([
  ['user-1700-k3f9x', ['user-1701-qwert'], 'user-1702-a-b_c', true],
  ['in /tmp/run-1700-AbCdEf.json', ['in /tmp/run-1701-x7Yz.json'], 'in /tmp/run-1702-qq.json', true],
  ['at 2027-01-04T10:11:12.345Z', ['at 2027-01-04T10:12:12.900Z'], 'at 2027-01-04T10:11:59.001Z', true],
  ['u-1700-3', ['u-1701-3', 'u-1702-7'], 'u-1703-5', true],
  ['u-1700-3', ['u-1701-3'], 'u-1703-5', false],
  ['as admin-1700', ['as admin-1701'], 'as guest-1702', false],
  ['as admin:1700', ['as admin:1701'], 'as guest:1702', false],
  ['reads 1700.admin.json', ['reads 1701.admin.json'], 'reads 1702.guest.json', false],
  ['1700-admin-9000', ['1701-admin-9001'], '1702-guest-9002', false],
  ['1700-admin-9000', ['1701-admin-9001'], '1702-admin-9002', true],
  ['port 5432 at 1700', ['port 5432 at 1701'], 'port 9200 at 1702', false],
] as const)('%s, which the base also calls %s, is %s: %s', ([title, others, id, isSame]) => {
  expect(matchTests([title], [{ id }], 'unknown').same.has(title)).toBe(true);
  expect(matchTests([title], [{ id }], new Map([[title, maskOf(title, [...others])]])).same.has(title)).toBe(isSame);
});
