import { expect, test } from 'vitest';
import { parseAnswer, type Question } from '../../../lib/formats/answer.js';

const REVIEW: Question = { role: 'reviewer', items: [{ id: '1' }, { id: '2' }], evidence: ['a.png'] };
const POLICY: Question = { ...REVIEW, role: 'policy' };
const item = (id: string, more = {}) => ({ id, status: 'PASS', reason: 'Seen.', ...more });
const answer = (second = {}, more = {}) => JSON.stringify({ items: [item('2', second), item('1')], ...more });

test("a complete answer comes back in the rubric's order", () => {
  expect(parseAnswer(`\n ${answer({ status: 'BLOCKED', evidence: ['a.png'] })}\n`, REVIEW)).toEqual({
    items: [item('1', { evidence: [] }), item('2', { status: 'BLOCKED', evidence: ['a.png'] })],
    nits: [],
    rating: null,
  });
  expect(parseAnswer(answer({ status: 'NEEDS_HUMAN' }, { rating: 3 }), POLICY).rating).toBe(3);
});

test.each([
  ['is empty', ' ', REVIEW],
  ['not one complete JSON', answer().slice(0, -2), REVIEW],
  ['not one complete JSON', `Here it is: ${answer()}`, REVIEW],
  ['not one complete JSON', `\`\`\`json\n${answer()}\n\`\`\``, REVIEW],
  ['items:', '{}', REVIEW],
  ['answer:', 'null', REVIEW],
  ['without a verdict: 1, 2', '{"items": []}', REVIEW],
  ['Item 1 has more than one', JSON.stringify({ items: [item('1'), item('1'), item('2')] }), REVIEW],
  ['no item "3"', answer({ id: '3' }), REVIEW],
  ['items[0].status', answer({ status: 'pass' }), REVIEW],
  ['items[0].status', answer({ status: 'NEEDS_HUMAN' }), REVIEW],
  ['items[0].status', answer({ status: 'BLOCKED' }, { rating: 3 }), POLICY],
  ['FAIL with no reason', answer({ status: 'FAIL', reason: ' ' }), REVIEW],
  ['does not exist: "b.png"', answer({ evidence: ['b.png'] }), REVIEW],
  ['rating', answer(), POLICY],
  ['rating', answer({}, { rating: 6 }), POLICY],
])('refuses, saying "%s"', (fault, text, question) => {
  expect(() => parseAnswer(text, question)).toThrow(fault);
});
