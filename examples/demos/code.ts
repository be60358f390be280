import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { inTurns, verdict } from '../model/replies.js';
import type { ModelRequest, Reply } from '../model/types.js';
import { asRoundBegins, type Demo, framed } from './demo.js';

// The `code` and `review` demos, which share a project.

export const PATH = 'src/split.js';

/** The body of `splitBill`, round by round. */
const DRAFTS = [
  `  const share = Math.floor(cents / people);
  return Array(people).fill(share);`,

  `  const shares = Array(people).fill(Math.floor(cents / people));
  shares[0] += cents % people;
  return shares;`,

  `  const share = Math.floor(cents / people);
  const leftOver = cents % people;
  return Array.from({ length: people }, (_, i) => (i < leftOver ? share + 1 : share));`,
];

const SUMMARY = 'Make the shares of a bill add up\n\nNo cent is lost or invented now, and all tests should pass.';

function draftOf(round: number): string {
  return `/** Splits a bill, in whole cents, into one share for each person. */
export function splitBill(cents, people) {
${DRAFTS[round - 1]}
}
`;
}

function write(request: ModelRequest, round: number, summary: string): Reply {
  const content = draftOf(round);
  const turns = [[{ name: 'read', input: { path: PATH } }], [{ name: 'write', input: { path: PATH, content } }]];
  return inTurns(request, turns, summary);
}

function judge(request: ModelRequest): Reply {
  const onePaysTheRest = /^\+ +shares\[0\] \+= /m.test(framed(request, 'draft').join());
  return verdict(request, {
    1: onePaysTheRest
      ? ['FAIL', `${PATH}:4 gives the whole remainder to one person: 1000 cents among 7 is 148 against 142.`]
      : ['PASS', 'The cents that are left over go to different people, one each.'],
    2: ['PASS', 'The shares are computed from the arguments alone.'],
    3: ['PASS', 'Only the body of splitBill changes.'],
  });
}

export const code: Demo = {
  name: 'code',
  introduction: [
    'A function splits a bill among friends, and the shares do not add up.',
    'The bar: its tests have to pass, and a reviewer has to find the split fair, which no test checks.',
  ],
  start: (countersign, options) =>
    countersign.start({ ...options, task: 'Make the shares of a split bill add up to the total' }),
  reply: (request) => (request.role === 'writer' ? write(request, request.round, SUMMARY) : judge(request)),
  narrate: (event) =>
    asRoundBegins(event, [
      'The writer rounds down and says that it is done. Only the tests decide that.',
      'Told which test failed, it gives the spare cents to the first person. Green tests are not yet approval.',
      "It gets the reviewer's finding. The next review starts afresh, and never sees what the writer says.",
    ]),
};

const BRANCH = 'fix-rounding';
/** The drafts of the code demo: one passes the tests and is unfair, and the other is right. */
const UNFAIR = 2;
const FAIR = 3;

const REPAIR_SUMMARY = `Spread the spare cents over several people

The first person paid all of the remainder. Each spare cent now goes to another person.`;

export const review: Demo = {
  name: 'review',
  project: 'code',
  introduction: [
    `Another agent has made the branch ${BRANCH}, so that the shares of a split bill add up. Its tests pass.`,
    `Since then, main has moved on. This runs: countersign review ${BRANCH} --fix`,
  ],
  async commit(dir, git) {
    await git('switch', '--create', BRANCH);
    await writeFile(join(dir, PATH), draftOf(UNFAIR));
    await git('commit', '--all', '--message', 'Make the shares of a split bill add up to the total');
    await git('switch', 'main');
    await writeFile(join(dir, 'README.md'), '# Split the bill\n');
    await git('add', '--all');
    await git('commit', '--message', 'Add a README');
  },
  start: (countersign, options) => countersign.review({ ...options, from: BRANCH, fix: true }),
  reply: (request) => (request.role === 'writer' ? write(request, FAIR, REPAIR_SUMMARY) : judge(request)),
  narrate(event) {
    if (event.kind === 'draft' && event.round === 1)
      return ["The branch is round 1. It is judged by main's rubric, and its commit message stands in for a task."];
    if (event.kind === 'status' && event.status === 'approved')
      return [`The repair is one commit on top of ${BRANCH}. That branch, main and the checkout are as they were.`];
    return asRoundBegins(event, [
      '',
      'The reviewer has found what no test checks. With --fix, a writer gets that finding.',
    ]);
  },
};
