import type { Reporter, TestModule } from 'vitest/node';

/** Closes a run with the tests that lacked a program. Under CI that is a failure. */
export class NotRun implements Reporter {
  constructor(private readonly otherCommand: string) {}

  onTestRunEnd(modules: readonly TestModule[]) {
    console.log(`The other test files run with \`${this.otherCommand}\`.`);
    const lines = modules.flatMap((module) =>
      [...module.children.allTests('skipped')].flatMap((test) => {
        const result = test.result();
        const note = result.state === 'skipped' && result.note;
        return note ? [`  ${note}: ${module.relativeModuleId} > ${test.fullName}`] : [];
      }),
    );
    if (lines.length === 0) return;
    console.log([`${lines.length} of the tests did not run:`, ...lines.toSorted()].join('\n'));
    if (!process.env.CI) return;
    console.log('Under CI that is a failure.');
    process.exitCode = 1;
  }
}
