import { LIMITS } from '../lib/common/limits.js';
import { clip } from '../lib/common/text.js';
import { verdictOnConflicts } from '../lib/gate/conflicts.js';
import { prepare } from '../lib/gate/prepare.js';
import type { Harness } from '../lib/gate/testbed.js';
import { readableDiff } from '../lib/git/readable-diff.js';
import { writeTree } from '../lib/git/tree.js';
import { asCheckedOut } from '../lib/judges/as-checked-out.js';
import { judgeDraft } from '../lib/judges/judge.js';
import { type SortedWrite, sortWrite } from '../lib/judges/sort-write.js';
import { changeToKeep, findWrite, resumeDraft, withContent, type Write } from '../lib/ledger/drafts.js';
import { warn } from '../lib/ledger/events.js';
import { permissionsOf, requestsOf } from '../lib/ledger/requests.js';
import { baselinesOf, verdictsOf } from '../lib/ledger/verdicts.js';
import type { Transition } from '../lib/loop/state.js';
import { merge, only } from '../lib/types/draft.js';
import { attempt, type Attempt, type StepInput } from './attempt.js';
import { checkBase } from './check-base.js';
import type { Services } from './services.js';
import { storeDraft } from './store-draft.js';

/** Makes a round's draft out of its write, under this rubric version, and runs the gate on it. */
export function check(services: Services, input: StepInput): Promise<Transition> {
  const { ledger } = services;
  return attempt(services, 'gate', input, async (current) => {
    const { loop, round, log } = current;
    const isJudged = async (draft: string): Promise<boolean> => {
      const { gate } = await verdictsOf(ledger, current.about(draft));
      return gate !== undefined && !gate.isOutdated;
    };
    const stored = await resumeDraft(ledger, loop.id, round, input.version);
    const write = await findWrite(ledger, loop.id, round);
    // A question may come with files that an earlier round had judged.
    if (stored && write?.ending !== 'asked' && (await isJudged(stored.draft))) return current.judged(stored.draft);

    const harness = await current.harness();
    if (round === 0) return checkBase(current, harness);

    if (!write) throw new Error(`The ledger has no write of round ${round}.`);
    const permissions = permissionsOf(loop.spec, await requestsOf(ledger, loop.id));
    const written = await asCheckedOut(harness, await withContent(ledger, loop.id, write.changes), permissions);
    const sorted = sortWrite(harness, written, permissions);
    // Nothing can run on a conflict, so nobody has to allow it either.
    const gate =
      write.ending === 'asked'
        ? null
        : verdictOnConflicts(loop.spec.contract.bar.conflicts, written, current.rubric.threshold);
    if (gate) {
      const draft = await storeDraft(current, harness, sorted.kept, sorted.dropped, null);
      return current.save((db) => current.saveVerdict(db, draft, 'gate', { gate }));
    }
    if (sorted.unseen.length > 0 || write.ending === 'asked') return ask(current, harness, write, sorted);

    // Another run of `setup` could write another lockfile, and so make another draft of the same write.
    const lockfiles = await withContent(ledger, loop.id, stored?.changes.filter(({ fromSetup }) => fromSetup) ?? []);
    const prepared = await prepare(harness, merge(sorted.kept, lockfiles), log);
    const { changes } = prepared;
    const draft = await storeDraft(current, harness, changes, [...sorted.dropped, ...prepared.dropped], null);
    if (await isJudged(draft)) return current.judged(draft);

    const base = await baselinesOf(ledger, current.about(harness.base.tree));
    const given = await changeToKeep(ledger, loop);
    const unjudged = { changes, prepared, given, verdicts: {}, evidence: [] };
    const { verdicts, warnings } = await judgeDraft(harness, unjudged, { judges: ['gate'], base, log });
    return current.save(async (db) => {
      for (const warning of warnings) await warn(db, loop.id, warning);
      return current.saveVerdict(db, draft, 'gate', verdicts);
    });
  });
}

/** Puts a write's guarded changes, or its question, to a person. No judge has run any of it. */
async function ask(current: Attempt, harness: Harness, { n, ending }: Write, sorted: SortedWrite): Promise<Transition> {
  const { round } = current;
  const { kept, dropped, unseen } = sorted;
  const guarded = only(kept, ({ path }) => unseen.some((one) => one.path === path));
  const { tree } = await writeTree(harness.disk, harness.base, guarded);
  const diff = clip((await readableDiff(harness.base, tree)).text, LIMITS.diffChars);
  const request = { round, n, changes: kept.files, guarded: unseen, diff };
  const write = await storeDraft(current, harness, kept, dropped, request);
  if (ending !== 'asked') return { kind: 'asked', round, write };
  return { kind: 'asked', round, write, question: unseen.length > 0 ? 'with-changes' : 'alone' };
}
