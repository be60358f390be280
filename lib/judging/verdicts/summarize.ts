import type { DraftSummary, Judge } from '../../../workflows/loop/state.js';
import { fingerprint } from '../../common/text.js';
import { type Check, reviewerRetires, type Rubric } from '../../rubric/rubric.js';
import type { LoopSpec } from '../../spec/spec.js';
import type { Dropped } from '../../workspace/draft.js';
import { dismissedIn, standingIn } from './defects.js';
import { dropFindings, findingsOf } from './findings.js';
import { type CheckResult, isAlreadyDone, retiredBy, type Verdicts, withStatus } from './verdict.js';

/** Cheap judges go first, and a draft that one of them has stopped goes no further. */
export function nextJudge(rubric: Rubric, { gate, evidence, review, policy }: Verdicts): Judge | null {
  if (!gate) return 'gate';
  if (!gate.passed && !gate.isExcused) return null;
  if (rubric.evidence && !evidence) return 'evidence';
  if (evidence?.failure) return null;
  if (rubric.items.length > 0 && !review) return 'review';
  return rubric.policy && !policy ? 'policy' : null;
}

export function summarize(draft: string, rubric: Rubric, verdicts: Verdicts, dropped: Dropped[] = []): DraftSummary {
  const { gate, review, policy } = verdicts;
  const refused = dropFindings(dropped);
  const blocking = [...refused, ...findingsOf(verdicts).filter((finding) => finding.blocking)];
  const retires = retiredBy(gate).length > 0 && !reviewerRetires(rubric);
  const visible = (gate?.checks ?? []).filter((check) => !check.hidden);
  // No reviewer is paid for a draft that its writer has to take up again.
  const goesNoFurther = dropped.some((one) => one.blocking && !one.isInReview);
  const isLeftToPerson =
    gate?.doubts !== undefined || withStatus(policy, 'NEEDS_HUMAN').length > 0 || Boolean(policy?.unseen);
  const ids = blocking.map((finding) => finding.id);
  return {
    draft,
    version: rubric.version,
    next: gate && goesNoFurther ? null : nextJudge(rubric, verdicts),
    ...(refused.length > 0 && { isPartial: true }),
    ...(standingIn(review).length > 0 && { isDismissible: true }),
    ...(dismissedIn(review).length > 0 && { hasDismissal: true }),
    ...(gate?.isOutdated && { isOutdated: true }),
    gatePassed: gate?.passed ?? false,
    ...(gate?.passed === false &&
      visible.every(({ passed }) => passed) &&
      gate.checks.some(({ hidden }) => hidden) && { failsOnlyHidden: true }),
    ...(gate?.isExcused && { isExcused: true }),
    ...(gate?.doubts && { isInDoubt: true }),
    score: gate?.score ?? null,
    blocking: blocking.length,
    blockingKey: fingerprint(ids.toSorted().join('\n')),
    blocked: withStatus(review, 'BLOCKED').length,
    needsPerson: retires || isLeftToPerson,
    ...(retires && !isLeftToPerson && { onlyRetires: true }),
    ...(gate?.guarded && { isGuarded: true }),
    ...(isAlreadyDone(review) && { isAlreadyDone: true }),
    progress: [
      visible.reduce((sum, check) => sum + (check.tests?.passed ?? 0), 0),
      ...visible.flatMap(({ metric }) => (metric ? [headroom(metric)] : [])),
    ],
  };
}

function headroom({ value, min, max }: NonNullable<CheckResult['metric']>): number | null {
  if (value === null) return null;
  return Math.min(0, value - (min ?? value), (max ?? value) - value);
}

const TEST_SCRIPT = /\b(npm|pnpm|yarn|bun)( run)? test(?![\w:-])/;

/** What a pass under this rubric does not show, in plain sentences. */
export function notCovered(
  rubric: Rubric,
  spec: Pick<LoopSpec, 'scripts' | 'calledByTest' | 'source' | 'unprotect' | 'allow'>,
  basePassed: boolean,
): string[] {
  const { checks } = rubric;
  const leftOut = (rubric.leftOut ?? []).filter(({ hidden }) => !hidden);
  const reviewed = rubric.items.some((item) => !item.nit) || rubric.policy !== null;
  const runsTestScript = checks.some(({ run }) => TEST_SCRIPT.test(run));
  const throughTest = runsTestScript ? (spec.calledByTest ?? []) : [];
  const isRun = (script: string): boolean =>
    throughTest.includes(script) || [...checks, ...leftOut].some(({ run }) => runs(run, script));
  const unrun = spec.scripts.filter((script) => !isRun(script));
  const exitOnly = checks
    .filter((check) => !check.junit && !check.metric && !check.hidden && !isStatic(check))
    .map(({ name }) => name);
  const isCode = spec.source.kind === 'repo';
  const gaps: [boolean, string][] = [
    [
      isCode && checks.every((check) => check.ifBasePasses && isStatic(check)),
      'No check runs the code: the draft was only read.',
    ],
    [
      leftOut.length > 0,
      `These checks were left out, since they do not pass on the base: ${leftOut.map(({ name }) => name).join(', ')}.`,
    ],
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
    [
      spec.allow !== undefined,
      `Changes to ${spec.allow?.join(', ')} were allowed in advance, so no person has read them.`,
    ],
  ];
  return gaps.filter(([applies]) => applies).map(([, text]) => text);
}

/** A linter or a compiler has no tests to skip, so its exit code is all that there is to know. */
export function isStatic({ name, run, ifBasePasses }: Check): boolean {
  // One that was found for the project may well name the folder of the tests.
  if (ifBasePasses && /^(lint|typecheck)$/.test(name)) return true;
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
