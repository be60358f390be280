import { InputError } from '../lib/common/errors.js';
import { findCopies } from '../lib/judging/gate/copies.js';
import { type Harness, type Log, openHarness } from '../lib/judging/gate/harness.js';
import { uncountedWarning } from '../lib/judging/gate/if-base-passes.js';
import { prepare } from '../lib/judging/gate/prepare.js';
import { verdictWithoutRun } from '../lib/judging/gate/without-run.js';
import { judgeDraft } from '../lib/judging/judge.js';
import { asCheckedOut, droppedInReview, type SortedWrite, sortWrite } from '../lib/judging/sort-write.js';
import { dropFindings, findingsOf } from '../lib/judging/verdicts/findings.js';
import type { Place } from '../lib/judging/verdicts/place.js';
import { notCovered } from '../lib/judging/verdicts/summarize.js';
import { type GateVerdict, retiredBy, shownBy } from '../lib/judging/verdicts/verdict.js';
import { assertNoOmissions } from '../lib/rubric/parser/parse.js';
import { contractFor } from '../lib/spec/contract.js';
import { type Changes, type Dropped, NO_CHANGES } from '../lib/workspace/draft.js';
import { WORKING_TREE } from '../lib/workspace/git/compare.js';
import { assertSandbox } from '../lib/workspace/sandbox/find.js';
import { asServiceError, type CheckOptions, type CheckReport, type Here, nothingTested } from './check.js';
import { detectIn } from './choose-rubric.js';
import { Connection } from './connection.js';
import { originOfChange } from './origin.js';
import { filterWarning } from './differences.js';
import { readDefaults, withDefaults } from './spec.js';
import { chooseTrustedRubric, withoutApprovedRubric } from './trusted-rubric.js';

// The gate of a review, with no loop around it. Nothing is stored or signed, so nothing can take it for an approval.

export interface ChangeOptions extends CheckOptions {
  /** The branch that the change is meant for. */
  base: string;
}

/** It may be made public: a hidden check is not among its `checks`, and is never named. */
export interface ChangeReport extends Omit<CheckReport, 'gate'> {
  /** `undecided` where nothing fails, and a person has to look. */
  gate: CheckReport['gate'] | 'undecided';
  /** The `gaps`, each with its place. */
  findings: (Partial<Place> & { text: string })[];
  shownBy: string[];
  notCovered: string[];
}

/** Holds a change to its target's rubric and tests. It needs no stack and no model. */
export async function checkChange(asked: ChangeOptions, here: Here): Promise<ChangeReport> {
  if (asked.document !== undefined) throw new InputError('A document has no target. Leave --base out.');
  const connection = new Connection({ env: here.env, cwd: here.cwd });
  try {
    return await reportOn(await openChange(connection, asked, here));
  } catch (error) {
    throw asServiceError(error);
  } finally {
    await connection.disk.close();
  }
}

interface OpenChange {
  harness: Harness;
  changes: Changes;
  /** What the rubric's checks do not show. */
  limits: string[];
  warnings: string[];
}

async function openChange(connection: Connection, asked: ChangeOptions, here: Here): Promise<OpenChange> {
  const { env, cwd, signal, progress } = here;
  const from = asked.ref ?? WORKING_TREE;
  const asAsked = await originOfChange(connection, { ...asked, from }, cwd);
  const defaults = await readDefaults(asAsked);
  const { options } = withDefaults(asked, defaults.options);
  const { sandbox = 'auto', allowFailing = false } = options;
  // The code may be anybody's, so it gets a sandbox as a draft does.
  await assertSandbox([sandbox], env, progress);
  const { open, target, readDraft } =
    options.dir === asked.dir ? asAsked : await originOfChange(connection, { ...options, from }, cwd);
  if (!target) throw new Error('The change has no target.');

  const whole = await readDraft();
  const chosen = await chooseTrustedRubric({ db: null, options, cwd, open, target, changes: whole.changes });
  const { rubric, rubricFile, rubricLocation, rubricLabel, notes } = chosen;
  const { source } = open;
  assertNoOmissions(rubricLabel, rubric);
  if (rubric.schema) throw new InputError(`${rubricLabel} has a schema, which only a --document can satisfy.`);
  findCopies(source, rubric.copy, open.paths);

  const { given, changes, bar, warnings } = withoutApprovedRubric(whole, chosen, true);
  const contract = contractFor({ kind: 'review', given });
  const spec = { source, rubricFile, rubricLocation, unprotect: [], allowFailing, sandbox, contract, bar };
  const checksOnly = { ...rubric, items: [], policy: null };
  return {
    harness: await openHarness({ disk: connection.disk, env, signal }, spec, rubric),
    changes,
    limits: notCovered(checksOnly, { ...(await detectIn(open)), source, unprotect: [] }, false),
    // The rubric's own warnings may name a hidden check.
    warnings: [...defaults.warnings, ...warnings, ...(await filterWarning(open)), ...notes],
  };
}

async function reportOn({ harness, changes, limits, warnings }: OpenChange): Promise<ChangeReport> {
  const logs = new Map<string, string>();
  const judged = await gateOf(harness, changes, (name, text) => void logs.set(name, text));
  const { gate } = judged;
  const { score, threshold, setupFailure } = gate;
  const visible = { ...gate, checks: gate.checks.filter(({ hidden }) => !hidden) };

  // Where all checks are hidden, there are checks all the same.
  const isUntold = gate.conflicts !== undefined || (visible.checks.length === 0 && gate.checks.length > 0);
  const faults = [
    ...[...dropFindings(judged.dropped.map(droppedInReview)), ...findingsOf({ gate })]
      .filter(({ blocking }) => blocking)
      .map(({ file, line, forPublic }) => ({ file, line, text: forPublic })),
    ...(isUntold ? [] : nothingTested(visible, logs)).map((text) => ({ text })),
  ];
  const forAPerson = [
    ...judged.unseen.map(({ path, reason }) => ({ file: path, text: `The change to ${path} is guarded: ${reason}.` })),
    ...retiredBy(visible).map(({ id, why }) => ({ text: `The test "${id}" is retired: ${why}.` })),
    ...(retiredBy(gate).length > retiredBy(visible).length ? [{ text: 'A test of a hidden check is retired.' }] : []),
    ...(gate.doubts ?? []).map(({ text }) => ({ text })),
  ];
  const hasFailed = faults.length > 0 || !(gate.passed || gate.isExcused);
  const findings = [...faults, ...forAPerson];
  return {
    score,
    threshold,
    gate: hasFailed ? 'failed' : gate.passed && forAPerson.length === 0 ? 'passed' : 'undecided',
    gaps: findings.map(({ text }) => text),
    findings,
    checks: visible.checks.map(({ excerpt, ...one }) => ({ ...one, output: one.passed ? '' : excerpt })),
    setup: setupFailure && { problem: setupFailure.problem, output: setupFailure.excerpt },
    shownBy: shownBy(visible),
    notCovered: [...limits, ...(gate.gaps ?? []), ...(gate.uncounted ?? []).map(uncountedWarning)],
    sandbox: harness.confinement.sandbox?.kind ?? 'none',
    warnings,
  };
}

interface Judged extends Pick<SortedWrite, 'unseen'> {
  gate: GateVerdict;
  dropped: Dropped[];
}

/** Nobody can be asked first, so guarded changes are run, as `check` runs any commit. They are still `unseen`. */
async function gateOf(harness: Harness, changes: Changes, log: Log): Promise<Judged> {
  const { unseen } = sortWrite(harness, changes, { allowed: [], whyNotAsk: null });
  const allowed = changes.files.filter(({ path }) => unseen.some((one) => one.path === path));
  const permissions = { allowed, whyNotAsk: null };
  const written = await asCheckedOut(harness, changes, permissions);
  const { kept, dropped } = sortWrite(harness, written, permissions);
  const unrun = verdictWithoutRun(harness, written);
  if (unrun) return { gate: unrun, dropped, unseen };

  const unjudged = { verdicts: {}, evidence: [] };
  const { baselines } = await judgeDraft(
    harness,
    { ...unjudged, changes: NO_CHANGES },
    { judges: ['gate'], log: () => undefined },
  );
  const withSeen = unseen.length > 0 ? { ...harness, spec: { ...harness.spec, seen: kept } } : harness;
  const prepared = await prepare(withSeen, kept, log);
  const { verdicts } = await judgeDraft(
    withSeen,
    { ...unjudged, changes: prepared.changes, prepared },
    { judges: ['gate'], base: baselines, log },
  );
  if (!verdicts.gate) throw new Error('The gate gave no verdict.');
  return { gate: verdicts.gate, dropped: [...dropped, ...prepared.dropped], unseen };
}
