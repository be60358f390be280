import { expect, test } from 'vitest';
import { headed, subjectOf } from '../../../lib/views/commit.js';

test.for([
  ['Keep accents\n\nThey were dropped.', 'Keep accents', 'They were dropped.'],
  ['Kept the accents. They were dropped.', 'Kept the accents', 'They were dropped.'],
  ['## **Keep accents**\n\n- one\n- two', 'Keep accents', '- one\n- two'],
  ['Done!\n\nSubject: Keep accents\n\nWhy.', 'Keep accents', 'Why.'],
  ['Handle marks, e.g. Umlauts', 'Handle marks, e.g. Umlauts', ''],
])('the summary %j gives a subject and a body', ([summary, subject, body]) => {
  expect(headed(summary)).toEqual({ subject, body });
});

test.for(['Done.', 'All done', '42', 'These are the changes:\n- one', `It goes ${'on and '.repeat(20)}on.`])(
  'the summary %j has no subject',
  (summary) => expect(headed(summary)).toBeNull(),
);

test.for([
  ['Fix the login. It breaks on Mondays.', 'Fix the login'],
  [
    'Make slugify keep accented letters, so that a title in French or Czech still gives a readable URL',
    'Make slugify keep accented letters',
  ],
  ['word '.repeat(30), `${'word '.repeat(14).trim()}…`],
  ['😀'.repeat(100), `${'😀'.repeat(71)}…`],
])('the task %j is never cut in mid-word', ([task, subject]) => {
  expect(subjectOf(task)).toBe(subject);
});
