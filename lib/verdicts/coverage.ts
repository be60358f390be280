import type { LoopSpec } from '../types/options.js';
import type { Check, Rubric } from '../types/rubric.js';

const TEST_SCRIPT = /\b(npm|pnpm|yarn)( run)? test(?![\w:-])/;

/** What a pass under this rubric does not show, in plain sentences. */
export function notCovered(
  rubric: Rubric,
  spec: Pick<LoopSpec, 'scripts' | 'calledByTest' | 'source' | 'unprotect'>,
  basePassed: boolean,
): string[] {
  const { checks } = rubric;
  const reviewed = rubric.items.some((item) => !item.nit) || rubric.policy !== null;
  const runsTestScript = checks.some(({ run }) => TEST_SCRIPT.test(run));
  const throughTest = runsTestScript ? (spec.calledByTest ?? []) : [];
  const isRun = (script: string): boolean =>
    throughTest.includes(script) || checks.some(({ run }) => runs(run, script));
  const unrun = spec.scripts.filter((script) => !isRun(script));
  const exitOnly = checks
    .filter((check) => !check.junit && !check.metric && !check.hidden && !isStatic(check))
    .map(({ name }) => name);
  const isCode = spec.source.kind === 'repo';
  const gaps: [boolean, string][] = [
    [isCode && checks.length === 0, 'No check runs the code: the draft was only read.'],
    [unrun.length > 0, `No check runs ${unrun.map((script) => `\`${script}\``).join(', ')}.`],
    [
      isCode && exitOnly.length > 0,
      `Of these checks, only the exit code counts: ${exitOnly.join(', ')}. Without a \`junit\` report, a run that skips its tests or exits early passes too.`,
    ],
    [
      !reviewed && basePassed,
      'The checks passed before any work, and no reviewer read the draft, so nothing shows that the task was done.',
    ],
    [!reviewed && !basePassed, 'No reviewer read the draft: the checks alone decided.'],
    [
      rubric.threshold < 100 && checks.length > 0,
      `A threshold of ${rubric.threshold} lets a draft pass with a failing check.`,
    ],
    [spec.unprotect.length > 0, `Protection was lifted for ${spec.unprotect.join(', ')}.`],
  ];
  return gaps.filter(([applies]) => applies).map(([, text]) => text);
}

/** A linter or a compiler has no tests to skip, so its exit code is all that there is to know. */
export function isStatic({ name, run }: Check): boolean {
  return /lint|format|syntax|types|type-?check|build/i.test(name) && !/test|spec/i.test(`${name} ${run}`);
}

/** Whether a command runs a script such as `npm run lint`: it names the script's last word, or the whole of it. */
function runs(shell: string, script: string): boolean {
  // The shell's own `test -f FILE` is no test suite.
  const command = shell.replace(/(^|[;&|(]\s*)test\s/g, '$1');
  const name = script.split(' ').findLast((word) => /^\w/.test(word)) ?? script;
  return (
    command.includes(script) ||
    command.split(/[\s;&|()'"]+/).includes(name) ||
    (name === 'test' && /test|jest|mocha/.test(command))
  );
}
