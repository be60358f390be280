import { expect, test } from 'vitest';
import { exitProblem } from '../../../lib/judging/gate/outcome.js';

test.each([
  [1, 'Jest: "global" coverage threshold for lines (100%) not met: 98.43%', /coverage/],
  [1, 'ERROR: Coverage for lines (90%) does not meet global threshold (100%)', /coverage/],
  [127, 'bash: ruff: command not found', /not found/],
  [1, 'Coverage: 100%', /expected 0$/],
])('an exit code of %i after %j is explained where it can be', (exitCode, output, words) => {
  expect(exitProblem({ exitCode, output, timedOut: false }, 0, 1000)).toMatch(words);
});
