import { posix } from 'node:path';
import { InputError, messageOf } from '../common/errors.js';
import { LIMITS } from '../common/limits.js';
import type { Rubric } from '../types/rubric.js';
import type { Path } from './fields.js';
import { splitFrontMatter, straySetting } from './front-matter.js';
import { parseItems } from './items.js';
import { type ReadFile, readRubricFiles, versionOf } from './rubric-files.js';
import { parseSettings, SETTING_KEYS } from './rubric-settings.js';
import { type Bar, gateCanFail, overlookedFailures, warningsOf } from './rubric-warnings.js';
import { compileSchema } from './schema.js';
import { decodeText, type Doubt, refusal } from './source.js';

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

  const { items, hasProse, unfenced, doubts: listDoubts } = parseItems(label, body, bodyOffset);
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
    policy: settings.policy === undefined ? null : parsePolicy(named(settings.policy)),
    schema: settings.schema === undefined ? null : await parseSchema(named(settings.schema)),
    protect: settings.protect,
    writable: settings.writable ?? null,
    mount: settings.mount,
    copy: settings.copy,
    reviewer: settings.reviewer ?? null,
    reviewerRuns: settings.reviewerRuns,
    retiredTests: settings.retiredTests,
    files: Object.fromEntries([...files].map(([file, content]) => [file, content.toString('base64')])),
  };

  const harmless = whyNothingBlocks(rubric);
  if (harmless) throw refuse(['threshold'], `nothing in this rubric can block a draft: ${harmless}.`);
  const unread =
    hasProse && items.length === 0
      ? [`The rubric has prose but no item, so no reviewer reads it. Write items ${AS_ITEMS}.`]
      : [];
  const policyDoubts = rubric.policy ? parseItems(label, rubric.policy.text).doubts : [];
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

function parsePolicy({ file, label, bytes }: NamedFile): Rubric['policy'] {
  const text = decodeMarkdown(label, bytes);
  const rules = parseItems(label, text).items;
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
  if (gateCanFail(rubric) || rubric.schema || judged.some((item) => !item.nit)) return null;
  if (rubric.checks.length > 0) return 'threshold is 0 and no check is required. Raise it, or require a check';
  if (judged.length > 0) return 'every item is a nit. Add a check, or an item that is no nit';
  return `it has no check and no item. Add checks to the front matter, or write items ${AS_ITEMS}`;
}
