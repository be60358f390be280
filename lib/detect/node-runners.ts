import { REPORT } from './project.js';

/** How to make one test runner write a JUnit report. */
export interface Reporting {
  flags: string;
  /** Goes before the whole command. */
  env: string;
  /** Goes after it. */
  tail: string;
  /** Whether the flags work at the end of the script, where a package manager puts its arguments. */
  appends: boolean;
  /** The script with the flags in their place. */
  script: string;
}

const WRAPPERS = String.raw`^(?:(?:\w+=\S*|cross-env|npx|c8|nyc|--\S+|(?:pnpm|yarn)(?: exec)?|node)\s+)*(?:\S*/)?`;
const NODE_TEST = new RegExp(`${WRAPPERS}(?:node|tsx)\\s(?:.*\\s)?--test(?=\\s|$)`);
const NODE_FLAGS =
  '--test-reporter=spec --test-reporter-destination=stdout ' +
  `--test-reporter=junit --test-reporter-destination=${REPORT}`;

/** Null unless the script runs exactly one runner that can write a report with what is installed. */
export function reportingOf(script: string, dependencies: Record<string, string>): Reporting | null {
  // Beyond a chain of `&&`, there is no telling where flags would end up.
  if (/[|;#<>`]|\$\(|(?<!&)&(?!&)/.test(script)) return null;
  const steps = script.split('&&').map((step) => step.trim());
  const runners = steps.flatMap((step, index) => {
    const runner = runnerOf(step, dependencies);
    return runner ? [{ ...runner, index }] : [];
  });
  const [runner] = runners;
  if (!runner || runners.length > 1) return null;
  const { index, ...reporting } = runner;
  const appends = reporting.appends && index === steps.length - 1;
  return { ...reporting, appends, script: steps.with(index, reporting.script).join(' && ') };
}

function runnerOf(step: string, dependencies: Record<string, string>): Reporting | null {
  const runs = (program: string): boolean => new RegExp(`${WRAPPERS}${program}(\\.js)?(\\s|$)`).test(step);
  const atEnd = (flags: string, env = '', tail = ''): Reporting => {
    return { flags, env, tail, appends: true, script: `${step} ${flags}` };
  };
  if (runs('vitest')) return atEnd(`--reporter=default --reporter=junit --outputFile.junit=${REPORT}`);
  if (runs('jest') && 'jest-junit' in dependencies) {
    const env = `JEST_JUNIT_OUTPUT_FILE=${REPORT} JEST_JUNIT_REPORT_TEST_SUITE_ERRORS=true `;
    return atEnd('--reporters=default --reporters=jest-junit', env);
  }
  if (runs('_?mocha')) {
    // mocha takes one reporter, so its failures are shown from the report.
    const tail = ` || { sed -n '/<failure/,/<.failure>/p' ${REPORT}; exit 1; }`;
    return atEnd(`--reporter xunit --reporter-options output=${REPORT}`, '', tail);
  }
  if (!NODE_TEST.test(step)) return null;
  // node takes whatever follows a file for another file, and NODE_OPTIONS would reach the tests' own children.
  const bare = step.replace(/\s--test-reporter(-destination)?[= ]\S+/g, '');
  const script = bare.replace(NODE_TEST, (start) => `${start} ${NODE_FLAGS}`);
  return { flags: NODE_FLAGS, env: '', tail: '', appends: bare === step && step.endsWith(' --test'), script };
}
