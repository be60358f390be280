import { shellQuote } from '../../common/text.js';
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

/** What a step's own words do not tell. */
export interface Surroundings {
  /** Whether `node test.js` prints TAP. */
  usesTap: boolean;
  /** The files that scripts hand to `node`, and that hold tests of node:test. */
  nodeTests: string[];
  /** What a step such as `npm run unit` comes to. */
  spelledOut(call: string): string;
}

const JEST_REPORT = 'jest-report.json';
const COVERAGE = String.raw`(?:c8|nyc)(?:\s+--?\w\S*(?:\s+[^-\s]\S*)??)*?(?:\s+--)?`;
const LAUNCHERS = String.raw`\w+=\S*|cross-env|npx|bunx|(?:pnpm|yarn)(?: exec)?`;
const WRAPPERS = String.raw`^(?:(?:${LAUNCHERS}|--\S+|node)\s+)*(?:${COVERAGE}\s+(?:(?:${LAUNCHERS}|node(?:\s+--\S+)*)\s+)*)?(?:\S*/)?`;
const COVERED_CALL = new RegExp(String.raw`^((?:(?:${LAUNCHERS})\s+)*${COVERAGE})\s+((?:npm|pnpm|yarn|bun) .+)$`);
/** node with options, and last of all one file. */
const NODE_RUNS = new RegExp(String.raw`(${WRAPPERS}(?:node|tsx))(?:\s+-\S+(?:\s+[^-\s]\S*)?)*\s+(?:\./)?([\w./-]+)$`);
/** A step that later ones depend on, since it changes their shell. */
const CHANGES_SHELL = /^(export|source|\.|set|unset|umask|ulimit)\s|^(\w+=\S*\s*)+$/;
const NODE_TEST = new RegExp(`${WRAPPERS}(?:node|tsx)\\s(?:.*\\s)?--test(?=\\s|$)`);
const NODE_FILE = new RegExp(`${WRAPPERS}node\\s+(?:\\./)?tests?\\b\\S*$`);
const NODE_FLAGS = '--test-reporter=spec --test-reporter-destination=stdout --test-reporter=junit';
/** A program that turns TAP into something else. */
const TAP_FORMATTER = /(?<!\s)\s*\|\s*(?:tap-[\w-]+|faucet|tspec|tnyan|colortape)[^&|;]*?(?=\s*(?:&&|$))/g;

/** Whether it is steps joined by `&&`, all in one folder. Beyond that, there is no telling where flags would end up. */
export function isChain(script: string): boolean {
  return !/[|;#<>`()]|(?<!&)&(?!&)|(^|&&)\s*cd\s/.test(script.replace(/'[^'&]*'|"[^"&`$]*"/g, 'text'));
}

export interface Step {
  text: string;
  /** Null where it is no runner that can write a report. */
  reporting: Reporting | null;
}

/** The steps of a script that has a runner, and otherwise none. Each runner has a report of its own. */
export function stepsOf(script: string, around: Surroundings): Step[] {
  const written = script.split('&&').map((step) => step.trim());
  const texts = written.map((step) => step.replace(TAP_FORMATTER, ''));
  if (!isChain(texts.join(' && '))) return [];
  let runners = 0;
  const steps = texts.map((text, i) => {
    const reporting = runnerOf(text, around, runners + 1);
    if (reporting) runners++;
    // Where no report is read, it is the formatter that fails on a `not ok`.
    return { text: reporting ? text : (written[i] ?? text), reporting };
  });
  const reports = new Set(steps.flatMap(({ reporting }) => reporting?.report ?? []));
  // Several runners are started one by one.
  const canBeParted = reports.size === runners && !texts.some((text) => CHANGES_SHELL.test(text));
  return runners === 1 || (runners > 1 && canBeParted) ? steps : [];
}

/** Null unless the script runs exactly one runner that can write a report. */
export function reportingOf(script: string, around: Surroundings): Reporting | null {
  const steps = stepsOf(script, around);
  const [runner, another] = steps.flatMap(({ reporting }) => reporting ?? []);
  if (!runner || another) return null;
  const isLast = steps.at(-1)?.reporting === runner;
  const appends = runner.appends && script.search(TAP_FORMATTER) === -1 && (isLast || !runner.flags);
  return { ...runner, appends, script: steps.map(({ text, reporting }) => reporting?.script ?? text).join(' && ') };
}

/** Parts a step such as `c8 --all npm run unit` into the tool and the call. Null for any other step. */
export function coveredCall(step: string): { coverage: string; call: string } | null {
  const [, coverage, call] = COVERED_CALL.exec(step) ?? [];
  return coverage && call ? { coverage, call } : null;
}

/** The file that a step hands to `node`, if any. */
export function fileRunBy(step: string): string | undefined {
  return NODE_RUNS.exec(step.trim())?.[2];
}

/** `nth` tells the runners of one script apart. */
function runnerOf(step: string, around: Surroundings, nth: number): Reporting | null {
  const named = (report: string): string => (nth === 1 ? report : report.replace('.', `${nth}.`));
  const [xml, tap, json] = [named(REPORT), named(TAP_REPORT), named(JEST_REPORT)];
  const runs = (program: string): boolean => new RegExp(`${WRAPPERS}(?:${program})(\\.js)?(\\s|$)`).test(step);
  const atEnd = (flags: string, report = xml, tail = ''): Reporting => {
    return { flags, report, tail, appends: true, script: `${step} ${flags}`.trim() };
  };
  const asTap = (flags: string): Reporting => atEnd(flags, tap, tee(tap));

  const covered = coveredCall(step);
  const called = covered && around.spelledOut(covered.call);
  if (called && called !== covered.call) return underCoverage(covered.coverage, called, around, nth);

  // `--run` outranks a `watch` in its configuration.
  if (runs('vitest'))
    return atEnd(
      `--reporter=default --reporter=junit --outputFile.junit=${xml}${/ --run\b/.test(step) ? '' : ' --run'}`,
    );
  const wrapsJest = runs('(?:react-scripts|react-app-rewired|craco) test');
  if (runs('jest') || wrapsJest) {
    const flags = wrapsJest && !step.includes('--watchAll') ? '--watchAll=false --json' : '--json';
    // jest takes only one such file, so where the script names its own, that is the report.
    const own = /\s--outputFile[= ]([\w./-]+)(\s|$)/.exec(step)?.[1];
    return own ? atEnd(flags, own) : atEnd(`${flags} --outputFile=${json}`, json);
  }
  if (runs('_?mocha')) {
    // mocha takes one reporter, so its failures are shown from the report.
    const tail = ` || { sed -n '/<failure/,/<.failure>/p' ${xml}; exit 1; }`;
    return atEnd(`--reporter xunit --reporter-options output=${xml}`, xml, tail);
  }
  if (runs('bun test')) return atEnd(`--reporter=junit --reporter-outfile=${xml}`);
  if (runs('ava|bats')) return asTap(/\s(--tap|-t)(\s|$)/.test(step) ? '' : '--tap');
  if (runs('tap')) return asTap('--reporter=tap');
  const isNodeTest = NODE_TEST.test(step);
  if (!isNodeTest && !around.nodeTests.includes(fileRunBy(step) ?? ''))
    return runs('tape') || (around.usesTap && NODE_FILE.test(step)) ? asTap('') : null;
  // node takes whatever follows a file for another file, and NODE_OPTIONS would reach the tests' own children.
  const flags = `${NODE_FLAGS} --test-reporter-destination=${xml}`;
  const bare = step.replace(/\s--test-reporter(-destination)?[= ]\S+/g, '');
  const start = (isNodeTest ? NODE_TEST.exec(bare)?.[0] : NODE_RUNS.exec(bare)?.[1]) ?? '';
  const script = `${start} ${flags}${bare.slice(start.length)}`;
  return { flags, report: xml, tail: '', appends: bare === step && step.endsWith(' --test'), script };
}

/** c8 and nyc take one program, so a shell runs the script that they were to call. Without `--`, c8 takes its `-c`. */
function underCoverage(coverage: string, script: string, around: Surroundings, nth: number): Reporting | null {
  const inner = { ...around, spelledOut: (call: string) => call };
  const steps = stepsOf(script, inner);
  const [runner, another] = steps.filter(({ reporting }) => reporting);
  const reporting = runner && !another ? runnerOf(runner.text, inner, nth) : null;
  if (!reporting) return null;
  const shell = steps.map((step) => (step === runner ? reporting.script : step.text)).join(' && ');
  return {
    ...reporting,
    appends: false,
    script: `${coverage.replace(/(?<!\s)\s+--$/, '')} -- sh -c ${shellQuote(shell)}`,
  };
}
