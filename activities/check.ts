import { LIMITS } from '../lib/common/limits.js';
import { clip } from '../lib/common/text.js';
import { documentText } from '../lib/judging/gate/document.js';
import type { Harness } from '../lib/judging/gate/harness.js';
import { prepare } from '../lib/judging/gate/prepare.js';
import { verdictWithoutRun } from '../lib/judging/gate/without-run.js';
import { judgeDraft, type Judgement } from '../lib/judging/judge.js';
import {
  asCheckedOut,
  changesTo,
  droppedInReview,
  type SortedWrite,
  sortWrite,
  stillDropped,
} from '../lib/judging/sort-write.js';
import type { GateVerdict } from '../lib/judging/verdicts/verdict.js';
import { draftsOf, findWrite, resumeDraft, saveDraft, withContent, type Write } from '../lib/ledger/drafts.js';
import { warn } from '../lib/ledger/events.js';
import {
  allowFromStart,
  permissionsOf,
  replaceRequest,
  requestsOf,
  type StoredRequest,
} from '../lib/ledger/requests.js';
import { baselinesOf, verdictsOf } from '../lib/ledger/verdicts.js';
import { droppedWarning } from '../lib/views/wording.js';
import { type Changes, type Dropped, merge } from '../lib/workspace/draft.js';
import { readableDiff } from '../lib/workspace/git/diff.js';
import { treeOf, writeTree } from '../lib/workspace/git/tree.js';
import type { Transition } from '../workflows/loop/state.js';
import { attempt, type Attempt, type StepInput } from './attempt.js';
import { checkBase, renewBase, shareKeyOf } from './check-base.js';
import { dropEarlyGate, takeEarlyGate } from './early-gate.js';
import { currentWorkflowId, type Services } from './services.js';

/** Makes a round's draft out of its write, under this rubric version, and runs the gate on it. */
export function check(services: Services, input: StepInput): Promise<Transition> {
  const { ledger } = services;
  return attempt(services, 'gate', input, async (current) => {
    const { loop, round, log } = current;
    const isJudged = async (draft: string): Promise<boolean> => {
      const { gate } = await verdictsOf(ledger, current.about(draft));
      return gate !== undefined && !gate.isOutdated && !(gate.isBorrowed && round > 0);
    };
    const stored = await resumeDraft(ledger, loop.id, round, input.version);
    const write = await findWrite(ledger, loop.id, round);
    // A write that ends in a question goes to a person, even if its files have been judged before.
    if (stored && write?.ending !== 'asked' && (await isJudged(stored.draft))) return current.judged(stored.draft);

    const harness = await current.harness();
    if (round === 0) return checkBase(current, harness);

    if (!write) throw new Error(`The ledger has no write of round ${round}.`);
    const permissions = permissionsOf(loop.spec, await requestsOf(ledger, loop.id));
    const written = await asCheckedOut(harness, await withContent(ledger, loop.id, write.changes), permissions);
    const sorted = sortWrite(harness, written, permissions);
    const gate = write.ending === 'asked' ? null : verdictWithoutRun(harness, written);
    await recordAllowedInAdvance(current, sorted);
    if (gate) {
      const draft = await storeDraft(current, harness, sorted.kept, sorted.dropped, null);
      const verdicts = { gate: await withGuarded(harness, gate, sorted) };
      return current.save((db) => current.saveVerdict(db, draft, 'gate', verdicts));
    }
    if (sorted.asksFirst.length > 0 || write.ending === 'asked') return askFirst(current, harness, write, sorted);

    // Another run of `setup` could write another lockfile, and so make another draft of the same write.
    const lockfiles = await withContent(ledger, loop.id, stored?.changes.filter(({ fromSetup }) => fromSetup) ?? []);
    const prepared = await prepare(harness, merge(sorted.kept, lockfiles), log);
    const { changes } = prepared;
    const draft = await storeDraft(current, harness, changes, [...sorted.dropped, ...prepared.dropped], null);
    if (draft === harness.base.tree) await renewBase(current, harness);
    if (await isJudged(draft)) return current.judged(draft);

    const unjudged = { changes, prepared, ignoredWork: write.ignoredWork, verdicts: {}, evidence: [] };
    const judge = async (): Promise<Judgement> => {
      const base = await baselinesOf(ledger, current.about(harness.base.tree));
      return judgeDraft(harness, unjudged, { judges: ['gate'], base, log });
    };
    let judgement = (await takeEarlyGate(current, harness, unjudged)) ?? (await judge());
    const restsOnBase = judgement.verdicts.gate?.checks.some(({ passed, retired }) => !passed || retired);
    if (restsOnBase && (await renewBase(current, harness))) judgement = await judge();
    const { verdicts, warnings, baselines, isLikeBase } = judgement;
    const ran = verdicts.gate && (await withGuarded(harness, verdicts.gate, { ...sorted, kept: changes }));
    // Once it has landed, the draft is the next loop's base.
    const asBase = isLikeBase ? { baselines, shareKey: shareKeyOf(current, harness, draft, []) } : undefined;
    return current.save(async (db) => {
      for (const warning of warnings) await warn(db, loop.id, warning);
      return current.saveVerdict(db, draft, 'gate', { gate: ran }, asBase);
    });
  }).finally(() => dropEarlyGate(currentWorkflowId()));
}

async function recordAllowedInAdvance(current: Attempt, { kept, allowedInAdvance }: SortedWrite): Promise<void> {
  const { files } = changesTo(allowedInAdvance, kept);
  const paths = files.map(({ path }) => path);
  if (files.length > 0) await current.save((db) => allowFromStart(db, current.loop.id, files, paths));
}

/** The gate's verdict, with the guarded changes that a person is asked about once every judge has spoken. */
export async function withGuarded(
  harness: Harness,
  gate: GateVerdict,
  { kept, unseen }: SortedWrite,
): Promise<GateVerdict> {
  const guarded = changesTo(unseen, kept);
  if (guarded.files.length === 0) return gate;
  const reasons = new Map(unseen.map(({ path, reason }) => [path, reason]));
  const changes = guarded.files.map((change) => ({ ...change, reason: reasons.get(change.path) ?? '' }));
  return { ...gate, guarded: { changes, diff: await diffToRead(harness, guarded) } };
}

/** Puts a write's question to a person, or the changes without which it cannot be run. No judge has seen any of it. */
async function askFirst(current: Attempt, harness: Harness, write: Write, sorted: SortedWrite): Promise<Transition> {
  const { round } = current;
  const { kept, dropped, unseen, asksFirst } = sorted;
  // Where a person is asked anyway, that is for all the guarded changes so far.
  const guarded = asksFirst.length > 0 ? unseen : [];
  const diff = await diffToRead(harness, changesTo(guarded, kept));
  const request = { round, n: write.n, changes: kept.files, guarded, diff };
  const asked = { kind: 'asked', round, write: await storeDraft(current, harness, kept, dropped, request) } as const;
  return write.ending === 'asked' ? { ...asked, question: guarded.length > 0 ? 'with-changes' : 'alone' } : asked;
}

async function diffToRead({ disk, base }: Harness, changes: Changes): Promise<string> {
  return clip((await readableDiff(base, await treeOf(disk, base, changes))).text, LIMITS.diffChars);
}

/** Stores a round's draft, with what it asks of a person. Resolves to the draft's hash. */
export async function storeDraft(
  current: Attempt,
  harness: Harness,
  changes: Changes,
  leftOut: Dropped[],
  request: Omit<StoredRequest, 'draft' | 'answer'> | null,
): Promise<string> {
  const { loop, round, rubric } = current;
  const dropped = loop.spec.contract.hasWriter ? leftOut : leftOut.map(droppedInReview);
  const { tree: draft, patch } = await writeTree(harness.disk, harness.base, changes);
  const output = documentText(harness, changes);
  await current.save(async (db) => {
    const made = { round, version: rubric.version, draft, changes: changes.files, dropped, output };
    const inherited = round === 1 ? loop.spec.contract.given?.earlier : undefined;
    const last = inherited ?? (await draftsOf(db, loop.id)).find((one) => one.round === round - 1);
    const hasBlockingItem = rubric.items.some(({ nit }) => !nit);
    const carried = last ? stillDropped(last, made, hasBlockingItem) : [];
    const row = { ...made, dropped: [...dropped, ...carried] };
    await saveDraft(db, loop.id, row, changes, patch);
    await replaceRequest(db, loop.id, request && { ...request, draft });
    if (dropped.length > 0) await warn(db, loop.id, droppedWarning(round, dropped));
  });
  return draft;
}
