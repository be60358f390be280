import { expect, test } from 'vitest';
import { matchTests } from '../../../../lib/judging/verdicts/match-tests.js';
import { maskOf } from '../../../../lib/judging/verdicts/title-shapes.js';

test.for([
  ['user-1700-k3f9x', ['user-1701-qwert'], 'user-1702-a-b_c', true],
  ['in /tmp/run-1700-AbCdEf.json', ['in /tmp/run-1701-x7Yz.json'], 'in /tmp/run-1702-qq.json', true],
  [
    'at 2027-01-04T10:11:12.345Z',
    ['at 2027-01-04T10:12:12.900Z', 'at 2027-01-04T10:12:15.004Z'],
    'at 2027-01-04T10:11:59.001Z',
    true,
  ],
  ['u-1700-3', ['u-1701-3', 'u-1702-7'], 'u-1703-5', true],
  ['u-1700-3', ['u-1701-3'], 'u-1703-5', false],
  ['as admin-1700', ['as admin-1701'], 'as guest-1702', false],
  ['as admin:1700', ['as admin:1701'], 'as guest:1702', false],
  ['reads 1700.admin.json', ['reads 1701.admin.json'], 'reads 1702.guest.json', false],
  ['1700-admin-9000', ['1701-admin-9001'], '1702-guest-9002', false],
  ['1700-admin-9000', ['1701-admin-9001'], '1702-admin-9002', true],
  ['h:9000/v1/1700', ['h:9001/v1/1701'], 'h:9002/v2/1702', false],
  ['h:9000/admin?t=a-b', ['h:9001/admin?t=c'], 'h:9002/guest?t=d', false],
  ['h:9000/admin?t=a-b', ['h:9001/admin?t=c'], 'h:9002/admin?t=d-e-f', true],
  ['a-b/403/1700', ['c/403/1701'], 'd/200/1702', false],
  ['a-b/403/1700', ['c/403/1701'], 'd-e-f/403/1702', true],
  ['a-b/admin/c-1700', ['d/admin/e-f-1701'], 'g/guest/h-1702', false],
  ['a-b/admin/c-1700', ['d/admin/e-f-1701'], 'g-h-i/admin/j-1702', true],
  ['a-b-admin-c-1700', ['d-admin-e-f-1701'], 'g-guest-h-1702', false],
  ['/users/1700', ['/users/1701'], '/users/1702/avatar', false],
  ['as admin1700', ['as admin1701'], 'as guest1702', false],
  ['as admin1700', ['as admin1701'], 'as admin17002', true],
  ['as 1700admin', ['as 1701admin'], 'as 1702guest', false],
  ['works-1700', ['works-1701'], 'works-not-1702', false],
  ['v1at1700', ['v1at1701'], 'v2at1702', false],
  ['admin1700f3a', ['adminc1701b'], 'guest1702d', false],
  ['admin1700f3a', ['adminc1701b'], 'adminff1702d', true],
  ['admina1700', ['adminab1701', 'adminf1703'], 'adminc1702', true],
  ['userA1700-x', ['userA1701-y7'], 'userB1702-z', false],
  ['user_a1b2c3d4', ['user_ffe1a0b2'], 'user_0c1d2e3f', true],
  ['f1700admin', ['1701cadmin'], 'e1702guest', false],
  ['port 5432 at 1700', ['port 5432 at 1701'], 'port 9200 at 1702', false],
] as const)('%s, which the base also calls %s, is %s: %s', ([title, others, id, isSame]) => {
  expect(matchTests([title], [{ id }], 'unknown').same.has(title)).toBe(true);
  expect(matchTests([title], [{ id }], new Map([[title, maskOf(title, [...others])]])).same.has(title)).toBe(isSame);
});
