import { defineConfig } from 'vitest/config';
import { NotRun } from './test/support/not-run.js';

/** These install packages, start stacks of their own, drive a browser, wait out crashes, or run catalogues with real tools. */
const SLOW = [
  'test/{cluster,package}/*.test.ts',
  'test/manual/{guides,tutorial}.test.ts',
  'test/cli/{action,demo,morning,hook,review-in-other-tools}.test.ts',
  'test/dashboard/{deciding,finding-the-way,landing,many-loops,meaning,morning,rubrics,several,signing,stopped}.test.ts',
  'test/stack/{accounts,stack,worker}.test.ts',
  'test/workflows/{bugs,crashes,history,local-stack,mishaps,no-sandbox,rubric-edits,upgrade-from-release}.test.ts',
  'test/workflows/{coverage,honest,outages,own-variables,unstable-tests}.test.ts',
  'test/workflows/{agent-programs,builds,cheats,claude-code,conversions,damaged-cache,rubric-copies,waits}.test.ts',
  'test/client/{landed,rubric-test}.test.ts',
  'test/forges/{watch,whole-story}.test.ts',
];

export default defineConfig(({ mode }) => ({
  test: {
    include: mode === 'slow' ? SLOW : ['test/**/*.test.ts'],
    exclude: mode === 'slow' ? [] : SLOW,
    globalSetup: ['test/support/global-stack.ts'],
    setupFiles: ['test/support/environment.ts', 'test/support/each-test.ts'],
    reporters: ['default', new NotRun(mode === 'slow' ? 'npm test' : 'npm run test:slow')],
    // Most of a test's time is spent waiting, so even two cores keep three files busy.
    maxWorkers: 3,
    // Loading the product anew for each file took a twentieth of a run. So a test puts back any global that it changes.
    isolate: false,
    testTimeout: 120_000,
    hookTimeout: 180_000,
  },
}));
