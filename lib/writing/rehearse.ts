import { plural } from '../common/text.js';
import { runGate } from '../gate/gate.js';
import { prepare } from '../gate/prepare.js';
import type { Harness } from '../gate/testbed.js';
import { asCheckedOut } from '../judges/as-checked-out.js';
import { runnablePart, sortWrite } from '../judges/sort-write.js';
import type { Changes, Permissions } from '../types/draft.js';
import { visibleChecks } from '../types/rubric.js';
import type { Baselines } from '../verdicts/baseline.js';
import { findingsOf } from '../verdicts/findings.js';
import { type CheckResult, type GateVerdict, retiredBy } from '../verdicts/verdict.js';

const LISTED = 30;

export function hasVisibleGate({ rubric }: Harness): boolean {
  return visibleChecks(rubric).length > 0 || rubric.schema !== null;
}

/** Runs the gate on a writer's work so far, without the hidden checks, and tells the writer. Nothing is stored. */
export async function previewGate(
  harness: Harness,
  { changes: written, ignored }: { changes: Changes; ignored: string[] },
  { permissions, baselines }: { permissions: Permissions; baselines: Baselines },
): Promise<string> {
  const visible = { ...harness, rubric: { ...harness.rubric, checks: visibleChecks(harness.rubric) } };
  const changes = await asCheckedOut(harness, written, permissions);
  const sorted = sortWrite(harness, changes, permissions);
  const { dropped, unseen } = sorted;
  const unlogged = (): void => undefined;
  const prepared = await prepare(visible, runnablePart(sorted), unlogged);
  const { verdict } = await runGate(visible, prepared, baselines, unlogged);

  const withReason = ({ path, reason }: { path: string; reason: string }): string => `${path}: ${reason}`;
  const retired = retiredBy(verdict).map(({ id, why }) => `${id}: ${why}`);
  const excluded = ignored.map((path) => `${path}: the base's .gitignore excludes it`);
  const paragraphs = [
    verdict.checks.map(resultLine).join('\n'),
    listed(
      'Your work changes these files:',
      prepared.changes.files.map(({ path }) => path),
    ),
    listed('These guarded changes were not run, since a person has to allow them first:', unseen.map(withReason)),
    listed('These would be left out of the draft:', [
      ...[...dropped, ...prepared.dropped].map(withReason),
      ...excluded,
    ]),
    listed('These tests would be retired, which is accepted only where the task calls for it:', retired),
    ...failures(verdict),
  ];
  return paragraphs.filter((text) => text !== '').join('\n\n');
}

function resultLine({ name, passed, tests }: CheckResult): string {
  const counts = tests
    ? ` (${plural(tests.passed, 'test')} passed, ${tests.failed} failed, ${tests.skipped} skipped)`
    : '';
  return `${name}: ${passed ? 'passed' : 'FAILED'}${counts}`;
}

function failures(gate: GateVerdict): string[] {
  return findingsOf({ gate }).flatMap(({ forWriter }) => forWriter ?? []);
}

function listed(lead: string, entries: string[]): string {
  if (entries.length === 0) return '';
  const more = entries.length > LISTED ? [`… and ${entries.length - LISTED} more`] : [];
  return [lead, ...[...entries.slice(0, LISTED), ...more].map((entry) => `- ${entry}`)].join('\n');
}
