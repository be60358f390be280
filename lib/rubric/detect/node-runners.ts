import { REPORT, TAP_REPORT, tee } from './project.js';

// Makes the test runner in a script write a report.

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
const WRAPPERS = String.raw`^(?:(?:\w+=\S*|cross-env|npx|bunx|c8|nyc|--\S+|(?:pnpm|yarn)(?: exec)?|node)\s+)*(?:\S*/)?`;
const NODE_TEST = new RegExp(`${WRAPPERS}(?:node|tsx)\\s(?:.*\\s)?--test(?=\\s|$)`);
const NODE_FILE = new RegExp(`${WRAPPERS}node\\s+(?:\\./)?tests?\\b\\S*$`);
const NODE_FLAGS =
  '--test-reporter=spec --test-reporter-destination=stdout ' +
  `--test-reporter=junit --test-reporter-destination=${REPORT}`;
/** A program that turns TAP into something else. */
const TAP_FORMATTER = /\s*\|\s*(?:tap-[\w-]+|faucet|tspec|tnyan|colortape)[^&|;]*?(?=\s*(?:&&|$))/;

/** Whether it is steps joined by `&&`, all in one folder. Beyond that, there is no telling where flags would end up. */
export function isChain(script: string): boolean {
  return !/[|;#<>`()]|(?<!&)&(?!&)|(^|&&)\s*cd\s/.test(script.replace(/'[^'&]*'|"[^"&`$]*"/g, 'text'));
}

/** Null unless the script runs exactly one runner that can write a report. `usesTap` tells what `node test.js` prints. */
export function reportingOf(script: string, usesTap: boolean): Reporting | null {
  const unformatted = script.replace(TAP_FORMATTER, '');
  if (!isChain(unformatted)) return null;
  const steps = unformatted.split('&&').map((step) => step.trim());
  const runners = steps.flatMap((step, index) => {
    const runner = runnerOf(step, usesTap);
    return runner ? [{ ...runner, index }] : [];
  });
  const [runner] = runners;
  if (!runner || runners.length > 1) return null;
  const { index, ...reporting } = runner;
  const appends = reporting.appends && unformatted === script && (index === steps.length - 1 || !reporting.flags);
  return { ...reporting, appends, script: steps.with(index, reporting.script).join(' && ') };
}

function runnerOf(step: string, usesTap: boolean): Reporting | null {
  const runs = (program: string): boolean => new RegExp(`${WRAPPERS}(?:${program})(\\.js)?(\\s|$)`).test(step);
  const atEnd = (flags: string, report = REPORT, tail = ''): Reporting => {
    return { flags, report, tail, appends: true, script: `${step} ${flags}`.trim() };
  };
  const asTap = (flags: string): Reporting => atEnd(flags, TAP_REPORT, tee(TAP_REPORT));

  // `--run` outranks a `watch` in its configuration.
  if (runs('vitest'))
    return atEnd(
      `--reporter=default --reporter=junit --outputFile.junit=${REPORT}${/ --run\b/.test(step) ? '' : ' --run'}`,
    );
  const wrapsJest = runs('(?:react-scripts|react-app-rewired|craco) test');
  if (runs('jest') || wrapsJest) {
    const json = wrapsJest && !step.includes('--watchAll') ? '--watchAll=false --json' : '--json';
    // jest takes only one such file, so where the script names its own, that is the report.
    const own = /\s--outputFile[= ]([\w./-]+)(\s|$)/.exec(step)?.[1];
    return own ? atEnd(json, own) : atEnd(`${json} --outputFile=${JEST_REPORT}`, JEST_REPORT);
  }
  if (runs('_?mocha')) {
    // mocha takes one reporter, so its failures are shown from the report.
    const tail = ` || { sed -n '/<failure/,/<.failure>/p' ${REPORT}; exit 1; }`;
    return atEnd(`--reporter xunit --reporter-options output=${REPORT}`, REPORT, tail);
  }
  if (runs('bun test')) return atEnd(`--reporter=junit --reporter-outfile=${REPORT}`);
  if (runs('ava|bats')) return asTap(/\s(--tap|-t)(\s|$)/.test(step) ? '' : '--tap');
  if (runs('tap')) return asTap('--reporter=tap');
  if (runs('tape') || (usesTap && NODE_FILE.test(step))) return asTap('');
  if (!NODE_TEST.test(step)) return null;
  // node takes whatever follows a file for another file, and NODE_OPTIONS would reach the tests' own children.
  const bare = step.replace(/\s--test-reporter(-destination)?[= ]\S+/g, '');
  const script = bare.replace(NODE_TEST, (start) => `${start} ${NODE_FLAGS}`);
  return { flags: NODE_FLAGS, report: REPORT, tail: '', appends: bare === step && step.endsWith(' --test'), script };
}
