import { posix } from 'node:path';
import { InputError } from '../common/errors.js';
import type { Rubric, RubricCommand } from '../types/rubric.js';

export type Bar = Omit<Rubric, 'warnings' | 'omissions'>;

const SCRIPT =
  /(?<![^\s'"])(?:[\w./-]+\.(?:[cm]?[jt]s|py|sh|rb)|\.\/[\w./-]+|(?:npm|pnpm|yarn) run \S+|make \w+)(?![^\s'";])/;

const RUNNER = /\b(?:playwright test|cypress run|pytest|vitest|jest|npm test)\b/;

/** `set -e` overlooks the failure of `a` in `a && b`, unless that is the last line. */
const AND_BEFORE_LAST_LINE = /^(?!\s*(?:if|elif|while|until|\[|test)\W).*&&.*[^\s&|\\][ \t]*\n\s*[^\s#]/m;

const COMMA_BEFORE_COMMAND = /^[^'"\n]*, +(?:(?:npm|npx|pnpm|yarn|make|pytest|ruff|mypy|cargo|go|mvn)\b|\.\/)/;

/** What is allowed, yet unlikely to do what its author meant. */
export function warningsOf(rubric: Bar): string[] {
  const signs = rubric.owners.some((owner) => owner.key);
  const keyless = signs ? rubric.owners.filter((owner) => !owner.key) : [];
  return [
    ...captureWarnings(rubric.evidence),
    ...rubric.checks.flatMap((check) =>
      unlisted(check).map((file) => `The check "${check.name}" uses .rubric/${file}, which is not among its files.`),
    ),
    ...rubric.checks
      .filter(({ run }) => COMMA_BEFORE_COMMAND.test(run))
      .map(({ name }) => `The check "${name}" is run as one command, with its commas. Make a check of each command.`),
    ...leaks(rubric),
    ...(rubric.checks.length > 0 && !gateCanFail(rubric)
      ? ['The threshold is 0 and no check is required, so the gate always passes.']
      : []),
    ...(rubric.retiredTests === 'reviewer' && rubric.items.length === 0
      ? ['retiredTests names the reviewer, but with no item none runs, so a retired test still takes a person.']
      : []),
    ...keyless.map(({ name }) => `The owner ${name} has no key, and so cannot act while another owner has one.`),
  ];
}

export function overlookedFailures({ checks }: Bar): string[] {
  return checks
    .filter(({ run }) => AND_BEFORE_LAST_LINE.test(run))
    .map(({ name }) => `In the check "${name}", bash goes on past a failure before "&&". Give each command a line.`);
}

/** Call it before judging. It throws if part of the rubric might be silently ignored. */
export function assertNoOmissions(label: string, { omissions }: Rubric): void {
  if (omissions.length > 0)
    throw new InputError([`A part of ${label} might go unused, so nothing is judged by it.`, ...omissions].join('\n'));
}

export function gateCanFail({ checks, threshold }: Pick<Rubric, 'checks' | 'threshold'>): boolean {
  return checks.some((check) => threshold > 0 || check.required || check.hidden);
}

function captureWarnings(capture: RubricCommand | null): string[] {
  if (!capture) return [];
  const outside = capture.run.includes('.rubric')
    ? undefined
    : (SCRIPT.exec(capture.run) ?? RUNNER.exec(capture.run))?.[0];
  const script = unlisted(capture)[0] ?? outside;
  if (script === undefined) return [];
  return [
    `The capture script (${script}) is not among the evidence's files, so mending it would change nothing for a ` +
      'running loop. Put it beside the rubric, list it in files, and run it from .rubric/.',
  ];
}

/** Paths under `.rubric/` that a command names and will not find there. */
function unlisted({ run, files }: RubricCommand): string[] {
  const named = [...run.matchAll(/\.rubric\/([\w./-]+)(?![^\s'";)])/g)].map(([, path = '']) => posix.normalize(path));
  return [...new Set(named)].filter((path) => !files.some((file) => file.startsWith(path)));
}

function leaks({ checks, evidence, policy }: Bar): string[] {
  const visible = new Set([...checks.filter((check) => !check.hidden), evidence].flatMap((run) => run?.files ?? []));
  const hidden = new Set(checks.filter((check) => check.hidden).flatMap((check) => check.files));
  const exposed = 'is also among the files of a visible command, where code from the writer can read it.';
  return [
    ...[...hidden].filter((file) => visible.has(file)).map((file) => `${file}, a file of a hidden check, ${exposed}`),
    ...(policy && visible.has(policy.file) ? [`${policy.file}, the policy, ${exposed}`] : []),
  ];
}
