import { expect, test } from 'vitest';
import { findingsOf } from '../../../../lib/judging/verdicts/findings.js';
import { combine, disagreementText } from '../../../../lib/judging/verdicts/panel.js';
import { proofText } from '../../../../lib/judging/verdicts/proven.js';

const panelSays = (...opinions: object[]) =>
  combine(
    opinions.map((opinion) => ({
      reviewer: 'claude',
      items: [{ id: '1', status: 'PASS', reason: 'Fine.', evidence: [], ...opinion }],
      nits: [],
      rating: null,
    })),
  ).items[0];

test.each([
  [['PASS', 'PASS'], 'PASS'],
  [['PASS', 'BLOCKED'], 'BLOCKED'],
  [['PASS', 'NEEDS_HUMAN', 'PASS'], 'NEEDS_HUMAN'],
  [['BLOCKED', 'FAIL', 'PASS'], 'FAIL'],
  [['FAIL', 'PASS', 'PASS'], 'FAIL'],
])('the votes %s come to %s', (statuses, expected) => {
  expect(panelSays(...statuses.map((status) => ({ status }))).status).toBe(expected);
});

test("a panel's duplicates are one finding with several votes, and its other faults stay apart", () => {
  const low = { title: 'Too low', reason: 'It gives 1.', file: 'a.js', line: 3 };
  const proven = {
    ...low,
    title: 'One too low',
    proof: 'try low',
    proven: { draft: 2, base: 0 },
    proofOutput: 'got 1',
  };
  const high = { title: 'Too high', reason: 'It prints 9.', file: 'a.js', line: 3 };
  const item = panelSays({ status: 'FAIL', findings: [low] }, {}, { status: 'FAIL', findings: [high, proven] });
  expect(disagreementText(item)).toContain('claude (1) FAIL, claude (2) PASS, claude (3) FAIL');
  const review = { items: [{ ...item, text: 'It is right.', nit: false }], nits: [], rating: null, unseen: null };
  expect(findingsOf({ review })).toMatchObject([
    { title: 'Too low / One too low', proven: proven.proven, text: expect.stringContaining('found by 2 of 3') },
    { title: 'Too high', text: expect.stringContaining('found by 1 of 3') },
  ]);
  expect(findingsOf({ review })[0].forWriter).toMatch(/try low[^]*got 1/);
});

test.each([
  [1, 0, /^proven, a regression/],
  [124, 0, /^proven, a regression/],
  [1, 1, /^proven$/],
  [0, 1, /^not proven/],
  [127, 127, /^not proven/],
  [124, 124, /^not proven/],
])('a proof that exits %i on the draft and %i on the base is %s', (draft, base, words) => {
  expect(proofText({ proven: { draft, base } })).toMatch(words);
});
