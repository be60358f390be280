import { posix } from 'node:path';
import { InputError, messageOf } from '../../common/errors.js';
import { LIMITS } from '../../common/limits.js';
import type { Rubric, RubricCommand } from '../rubric.js';
import { type Path, unquoted } from './fields.js';
import { type ReadFile, readRubricFiles, versionOf } from './files.js';
import { parseItemsAside } from './items-aside.js';
import { compileSchema } from './schema.js';
import { parseSettings, SETTING_KEYS } from './settings.js';
import { decodeText, type Doubt, type Problem, refusal } from './yaml.js';

// Parses a rubric, and warns of what its author probably did not mean.

interface NamedFile {
  file: string;
  label: string;
  bytes: Uint8Array;
}

const AS_ITEMS = 'as the entries of a list or the rows of a table, under the heading "Criteria" if there is one';

/** `label` names the file in messages. `readFile` takes a path relative to the rubric. */
export async function parseRubric(label: string, bytes: Uint8Array, readFile: ReadFile): Promise<Rubric> {
  const source = decodeMarkdown(label, bytes);
  const { frontMatter, body, bodyOffset } = splitFrontMatter(label, source);
  const { settings, lineOf, doubts } = parseSettings(label, frontMatter ?? '');
  const refuse = (path: Path, text: string): InputError => refusal(label, [{ line: lineOf(path), text }]);

  const { items, hasProse, unfenced, doubts: listDoubts } = await parseItemsAside(label, body, bodyOffset);
  // Beside real front matter, settings in a code block are an example. Without it, they are a mistake.
  const stray =
    straySetting(unfenced, bodyOffset, SETTING_KEYS) ??
    (frontMatter === null ? straySetting(body.split('\n'), bodyOffset, ['checks']) : null);
  if (stray) throw refusal(label, [stray]);
  if (settings.evidence && items.length === 0) {
    throw refuse(
      ['evidence'],
      'evidence is for the reviewer, who has no item to judge. Add items below, or remove it.',
    );
  }

  const files = await readRubricFiles(settings, readFile, refuse);
  const named = (path: string): NamedFile => {
    const file = posix.normalize(path);
    const beside = posix.isAbsolute(file) ? file : posix.join(posix.dirname(label), file);
    return { file, label: beside, bytes: files.get(file) ?? new Uint8Array() };
  };
  const rubric = {
    version: versionOf(source, files),
    source,
    body,
    name: settings.name ?? null,
    owners: settings.owners,
    setup: settings.setup ?? null,
    threshold: settings.threshold,
    checks: settings.checks,
    evidence: settings.evidence ?? null,
    items,
    policy: settings.policy === undefined ? null : await parsePolicy(named(settings.policy)),
    schema: settings.schema === undefined ? null : await parseSchema(named(settings.schema)),
    protect: settings.protect,
    writable: settings.writable ?? null,
    mount: settings.mount,
    copy: settings.copy,
    reviewer: settings.reviewer ?? null,
    reviewerRuns: settings.reviewerRuns,
    secondReading: settings.secondReading,
    retiredTests: settings.retiredTests,
    files: Object.fromEntries([...files].map(([file, content]) => [file, content.toString('base64')])),
  };

  const harmless = whyNothingBlocks(rubric);
  if (harmless) throw refuse(['threshold'], `nothing in this rubric can block a draft: ${harmless}.`);
  const unread =
    hasProse && items.length === 0
      ? [`The rubric has prose but no item, so no reviewer reads it. Write items ${AS_ITEMS}.`]
      : [];
  const policyDoubts = rubric.policy ? (await parseItemsAside(label, rubric.policy.text, 0, 'policy')).doubts : [];
  const byLine = [...atLines('The rubric', [...doubts, ...listDoubts]), ...atLines('The policy', policyDoubts)];
  const overlooked = overlookedFailures(rubric);
  return {
    ...rubric,
    warnings: [...unread, ...byLine.map(({ text }) => text), ...overlooked, ...warningsOf(rubric)],
    omissions: [...byLine.filter(({ isOmission }) => isOmission).map(({ text }) => text), ...overlooked],
  };
}

function atLines(file: string, doubts: Doubt[]): Doubt[] {
  return doubts.map((doubt) => ({ ...doubt, text: `${file}, line ${doubt.line}: ${doubt.text}` }));
}

function decodeMarkdown(label: string, bytes: Uint8Array): string {
  if (bytes.length <= LIMITS.rubricBytes) return decodeText(label, bytes);
  throw new InputError(`${label}: the file is over the limit of ${LIMITS.rubricBytes / 1024} KiB. Shorten it.`);
}

async function parsePolicy({ file, label, bytes }: NamedFile): Promise<Rubric['policy']> {
  const text = decodeMarkdown(label, bytes);
  const { items: rules } = await parseItemsAside(label, text, 0, 'policy');
  if (rules.length === 0) throw refusal(label, [{ line: 1, text: `the policy has no rules. Write them ${AS_ITEMS}.` }]);
  return { file, text, rules };
}

async function parseSchema({ file, label, bytes }: NamedFile): Promise<Rubric['schema']> {
  const text = decodeText(label, bytes);
  await compileSchema(text).catch((error: unknown) => {
    const position = Number(/at position (\d+)/.exec(messageOf(error))?.[1] ?? 0);
    const line = text.slice(0, position).split('\n').length;
    throw refusal(label, [{ line, text: `this is not a valid JSON Schema: ${messageOf(error)}.` }]);
  });
  return { file, text };
}

function whyNothingBlocks(rubric: Bar): string | null {
  const judged = [...rubric.items, ...(rubric.policy?.rules ?? [])];
  const checks = rubric.checks.filter(({ ifBasePasses }) => !ifBasePasses);
  if (gateCanFail({ ...rubric, checks }) || rubric.schema || judged.some((item) => !item.nit)) return null;
  if (gateCanFail(rubric)) return 'each check that could has ifBasePasses. Take that from one, or add an item';
  if (rubric.checks.length > 0) return 'threshold is 0 and no check is required. Raise it, or require a check';
  if (judged.length > 0) return 'every item is a nit. Add a check, or an item that is no nit';
  return `it has no check and no item. Add checks to the front matter, or write items ${AS_ITEMS}`;
}

interface Parts {
  /** Padded with empty lines, so that its line numbers are the file's. Null where there is none. */
  frontMatter: string | null;
  body: string;
  /** How many lines of the file come before the body. */
  bodyOffset: number;
}

export function splitFrontMatter(label: string, source: string): Parts {
  const lines = source.split('\n');
  const open = lines.findIndex((line) => line.trim() !== '');
  const first = lines[open]?.trimEnd() ?? '';
  if (first.trim() === '+++') {
    throw refusal(label, [{ line: open + 1, text: 'front matter must be YAML, between two lines of "---".' }]);
  }
  if (/^(```|~~~)/.test(first) && (lines[open + 1]?.trim() === '---' || /^\W+(md|markdown)$/i.test(first))) {
    throw refusal(label, [{ line: open + 1, text: 'the file begins with a code fence. Remove it, and its twin.' }]);
  }
  if (first.trim() !== '---') return { frontMatter: null, body: source, bodyOffset: 0 };

  // Dashes that are indented further belong to a multi-line command.
  const fences = [first, first.replace('---', '...'), '---'];
  const close = lines.findIndex((line, i) => i > open && fences.includes(line.trimEnd()));
  if (close === -1) {
    throw refusal(label, [{ line: open + 1, text: 'the front matter is never closed. End it with a line of "---".' }]);
  }
  return {
    frontMatter: `${'\n'.repeat(open + 1)}${lines.slice(open + 1, close).join('\n')}\n`,
    body: lines.slice(close + 1).join('\n'),
    bodyOffset: close + 1,
  };
}

/** Finds a setting among the prose, where it would be read as text and its checks would never run. */
function straySetting(lines: string[], offset: number, settings: string[]): Problem | null {
  const patterns = [
    new RegExp(`^"?(${settings.join('|')})"? ?:(?:\\s|$)`),
    /^\s*(?:-+\s*|\{\s*)?"?(checks|threshold)"? ?:\s*(?:$|[[\d#])/,
    /^\s*-\s+(?:\{(?:.*,)?\s*)?(run):\s/,
  ];
  for (const [i, line] of lines.entries()) {
    const key = patterns.map((pattern) => pattern.exec(line)?.[1]).find(Boolean);
    if (!key) continue;
    const fix = 'Settings go between two lines of "---" at the very top. If this is prose, reword it.';
    return { line: offset + i + 1, text: `"${key}:" stands outside the front matter, where it has no effect. ${fix}` };
  }
  return null;
}

type Bar = Omit<Rubric, 'warnings' | 'omissions'>;

const SCRIPT =
  /(?<![^\s'"])(?:[\w./-]+\.(?:[cm]?[jt]s|py|sh|rb)|\.\/[\w./-]+|(?:npm|pnpm|yarn) run \S+|make \w+)(?![^\s'";])/;

const RUNNER = /\b(?:playwright test|cypress run|pytest|vitest|jest|npm test)\b/;

/** `set -e` overlooks the failure of `a` in `a && b`, unless that is the last line, or `||` follows. */
const AND_BEFORE_LAST_LINE =
  /^(?![^\S\r\n]*(?:if|elif|while|until|\[|test)\W)(?=.*&&(?:(?!&&|\|\|).)*$).*[^\s&|\\][ \t]*\n\s*[^\s#]/m;

/** The shell would take the second command of `a, b` for arguments of the first, and never run it. */
function listsCommands(shell: string): boolean {
  const steps = shell.trim().includes('\n') ? [] : unquoted(shell).split(/[;&|]/);
  return steps.some((step) => /,[ \t]+[\w.]/.test(step) && !/^\s*((then|else|do) )?(echo|printf) /.test(step));
}

/** What is allowed, yet unlikely to do what its author meant. */
function warningsOf(rubric: Bar): string[] {
  const signs = rubric.owners.some((owner) => owner.key);
  const keyless = signs ? rubric.owners.filter((owner) => !owner.key) : [];
  return [
    ...captureWarnings(rubric.evidence),
    ...rubric.checks.flatMap((check) =>
      unlisted(check).map((file) => `The check "${check.name}" uses .rubric/${file}, which is not among its files.`),
    ),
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

function overlookedFailures({ checks, setup }: Bar): string[] {
  const commands = [
    { what: 'setup', run: setup ?? '' },
    ...checks.map(({ name, run }) => ({ what: `the check "${name}"`, run })),
  ];
  return [
    ...checks
      .filter(({ run }) => AND_BEFORE_LAST_LINE.test(run))
      .map(({ name }) => `In the check "${name}", bash goes on past a failure before "&&". Give each command a line.`),
    ...commands
      .filter(({ run }) => listsCommands(run))
      .map(
        ({ what }) =>
          `With its comma, ${what} is run as one command. Write a list, join them with &&, or quote the comma.`,
      ),
  ];
}

/** Call it before judging. It throws if part of the rubric might be silently ignored. */
export function assertNoOmissions(label: string, { omissions }: Rubric): void {
  if (omissions.length > 0)
    throw new InputError([`A part of ${label} might go unused, so nothing is judged by it.`, ...omissions].join('\n'));
}

function gateCanFail({ checks, threshold }: Pick<Rubric, 'checks' | 'threshold'>): boolean {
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
