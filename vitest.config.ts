import { defineConfig } from 'vitest/config';
import { NotRun } from './test/support/not-run.js';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: ['test/support/global-stack.ts'],
    setupFiles: ['test/support/environment.ts', 'test/support/each-test.ts'],
    reporters: ['default', new NotRun()],
    // Most of a test's time is spent waiting, so even two cores keep three files busy.
    maxWorkers: 3,
    // Loading the product anew for each file took a twentieth of a run. So a test puts back any global that it changes.
    isolate: false,
    testTimeout: 120_000,
    hookTimeout: 180_000,
  },
});
