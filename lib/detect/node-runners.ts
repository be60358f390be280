import { REPORT } from './project.js';

/** How to make one test runner write a report. */
export interface Reporting {
  flags: string;
  /** The file that it then writes. */
  report: string;
  /** Goes after the whole command. */
  tail: string;
  /** Whether the flags work at the end of the script, where a package manager puts its arguments. */
  appends: boolean;
  /** The script with the flags in their place. */
  script: string;
}

const JEST_REPORT = 'jest-report.json';
const WRAPPERS = String.raw`^(?:(?:\w+=\S*|cross-env|npx|c8|nyc|--\S+|(?:pnpm|yarn)(?: exec)?|node)\s+)*(?:\S*/)?`;
const NODE_TEST = new RegExp(`${WRAPPERS}(?:node|tsx)\\s(?:.*\\s)?--test(?=\\s|$)`);
const NODE_FLAGS =
  '--test-reporter=spec --test-reporter-destination=stdout ' +
  `--test-reporter=junit --test-reporter-destination=${REPORT}`;

/** Null unless the script runs exactly one runner that can write a report. */
export function reportingOf(script: string): Reporting | null {
  // Beyond a chain of `&&`, there is no telling where flags would end up.
  if (/[|;#<>`]|\$\(|(?<!&)&(?!&)/.test(script)) return null;
  const steps = script.split('&&').map((step) => step.trim());
  const runners = steps.flatMap((step, index) => {
    const runner = runnerOf(step);
    return runner ? [{ ...runner, index }] : [];
  });
  const [runner] = runners;
  if (!runner || runners.length > 1) return null;
  const { index, ...reporting } = runner;
  const appends = reporting.appends && index === steps.length - 1;
  return { ...reporting, appends, script: steps.with(index, reporting.script).join(' && ') };
}

function runnerOf(step: string): Reporting | null {
  const runs = (program: string): boolean => new RegExp(`${WRAPPERS}${program}(\\.js)?(\\s|$)`).test(step);
  const atEnd = (flags: string, report = REPORT, tail = ''): Reporting => {
    return { flags, report, tail, appends: true, script: `${step} ${flags}` };
  };
  if (runs('vitest')) return atEnd(`--reporter=default --reporter=junit --outputFile.junit=${REPORT}`);
  if (runs('jest') || runs('react-scripts test')) {
    // jest takes only one such file, so where the script names its own, that is the report.
    const own = /\s--outputFile[= ]([\w./-]+)(\s|$)/.exec(step)?.[1];
    return own ? atEnd('--json', own) : atEnd(`--json --outputFile=${JEST_REPORT}`, JEST_REPORT);
  }
  if (runs('_?mocha')) {
    // mocha takes one reporter, so its failures are shown from the report.
    const tail = ` || { sed -n '/<failure/,/<.failure>/p' ${REPORT}; exit 1; }`;
    return atEnd(`--reporter xunit --reporter-options output=${REPORT}`, REPORT, tail);
  }
  if (!NODE_TEST.test(step)) return null;
  // node takes whatever follows a file for another file, and NODE_OPTIONS would reach the tests' own children.
  const bare = step.replace(/\s--test-reporter(-destination)?[= ]\S+/g, '');
  const script = bare.replace(NODE_TEST, (start) => `${start} ${NODE_FLAGS}`);
  return { flags: NODE_FLAGS, report: REPORT, tail: '', appends: bare === step && step.endsWith(' --test'), script };
}
