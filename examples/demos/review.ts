import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { draftOf, judge, PATH, write } from './code.js';
import { asRoundBegins, type Demo } from './demo.js';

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
