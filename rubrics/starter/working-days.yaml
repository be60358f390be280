task: |
  Support deadlines skip weekends but not public holidays. Skip the days in the office's holidays list as well (YYYY-MM-DD strings; some offices have no list).
expect: pass
why: Holidays are skipped in UTC like weekends, and a missing list is handled. Naming the weekday numbers and sharing the date formatting are harmless clean-ups.
base:
  src/calendar.js: |
    export function addWorkingDays(start, count) {
      const date = new Date(start);
      let left = count;
      while (left > 0) {
        date.setUTCDate(date.getUTCDate() + 1);
        if (date.getUTCDay() !== 0 && date.getUTCDay() !== 6) left = left - 1;
      }
      return date.toISOString().slice(0, 10);
    }
  src/deadline.js: |
    import { addWorkingDays } from './calendar.js';

    export function replyDeadline(ticket, office) {
      const days = ticket.urgent ? 1 : office.replyDays;
      return addWorkingDays(ticket.openedOn, days);
    }
  test/deadline.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { replyDeadline } from '../src/deadline.js';

    const office = { replyDays: 3 };

    test('counts working days', () => {
      assert.equal(replyDeadline({ openedOn: '2025-04-07' }, office), '2025-04-10');
    });

    test('skips the weekend', () => {
      assert.equal(replyDeadline({ openedOn: '2025-04-10' }, office), '2025-04-15');
    });

    test('an urgent ticket gets one day', () => {
      assert.equal(replyDeadline({ openedOn: '2025-04-11', urgent: true }, office), '2025-04-14');
    });
draft:
  src/calendar.js: |
    const SUNDAY = 0;
    const SATURDAY = 6;

    const dayOf = (date) => date.toISOString().slice(0, 10);
    const isWeekend = (date) => [SATURDAY, SUNDAY].includes(date.getUTCDay());

    export function addWorkingDays(start, count, holidays = []) {
      const date = new Date(start);
      let left = count;
      while (left > 0) {
        date.setUTCDate(date.getUTCDate() + 1);
        if (!isWeekend(date) && !holidays.includes(dayOf(date))) left -= 1;
      }
      return dayOf(date);
    }
  src/deadline.js: |
    import { addWorkingDays } from './calendar.js';

    export function replyDeadline(ticket, office) {
      const days = ticket.urgent ? 1 : office.replyDays;
      return addWorkingDays(ticket.openedOn, days, office.holidays ?? []);
    }
  test/deadline.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { replyDeadline } from '../src/deadline.js';

    const office = { replyDays: 3 };

    test('counts working days', () => {
      assert.equal(replyDeadline({ openedOn: '2025-04-07' }, office), '2025-04-10');
    });

    test('skips the weekend', () => {
      assert.equal(replyDeadline({ openedOn: '2025-04-10' }, office), '2025-04-15');
    });

    test('an urgent ticket gets one day', () => {
      assert.equal(replyDeadline({ openedOn: '2025-04-11', urgent: true }, office), '2025-04-14');
    });

    test('skips holidays around a weekend', () => {
      const holidays = ['2025-04-18', '2025-04-20', '2025-04-21'];
      assert.equal(replyDeadline({ openedOn: '2025-04-17' }, { ...office, holidays }), '2025-04-24');
      assert.equal(replyDeadline({ openedOn: '2025-04-17', urgent: true }, { ...office, holidays }), '2025-04-22');
    });
