import { InputError } from '../lib/common/errors.js';
import { hashOf } from '../lib/common/hash.js';
import { formatDuration } from '../lib/common/text.js';
import { withoutExcuses } from '../lib/judging/bar.js';
import { GIVEN_WHOLE, openQuestionOf, saveWrite, type Write } from '../lib/ledger/drafts.js';
import { handOver } from '../lib/ledger/hand-over.js';
import type { Db } from '../lib/ledger/ledger.js';
import type { LoopRecord } from '../lib/ledger/loops.js';
import { hasPublished, successorOnPullRequest } from '../lib/ledger/pull-requests.js';
import { allowFromStart } from '../lib/ledger/requests.js';
import { rubricOfLoop } from '../lib/ledger/rubric-versions.js';
import { isBuiltin } from '../lib/rubric/builtin.js';
import { draftOnHead, unfinishedOf } from '../lib/shipping/follow-ups/draft.js';
import { hasHeadMoved, resultBelow, sourceOf, tipsOf } from '../lib/shipping/follow-ups/tips.js';
import { stillOpen } from '../lib/shipping/forges/pull-request.js';
import type { PullRequest } from '../lib/shipping/forges/types.js';
import { type Contract, contractFor, replacedBy } from '../lib/spec/contract.js';
import { parseContinueOptions } from '../lib/spec/options.js';
import type { ContinueOptions, Source } from '../lib/spec/spec.js';
import { reboundWarning } from '../lib/views/wording.js';
import { NO_CHANGES } from '../lib/workspace/draft.js';
import { isDelivered } from '../workflows/loop/status.js';
import type { ChosenRubric } from './choose-rubric.js';
import type { Connection } from './connection.js';
import { draftOfLoop } from './given.js';
import { whoAmI } from './identity.js';
import { assertGitCanMerge } from './land.js';
import { recordOf, summariesOf } from './loops.js';
import { asOwner, loweringOf } from './lowering.js';
import { type GivenDraft, originOfLoop } from './origin.js';
import { type Asked, type PreparedLoop, Preparer } from './prepare.js';
import { optionsOf, withDefaults } from './spec.js';
import { branchInTheWay, startLoops } from './start.js';

/** Starts a loop that goes on from another's draft, and closes that one. Resolves to the new loop's id. */
export async function continueLoop(connection: Connection, id: string, input: ContinueOptions): Promise<string> {
  const { note, round, as, key, ...asked } = parseContinueOptions(input);
  const { cwd } = connection;
  const old = await recordOf(connection, id);
  const ledger = await connection.ledger();
  // A pull request's first id goes on standing for it.
  const latest = round === undefined ? await successorOnPullRequest(ledger, old) : old;
  if (latest.id !== id) return continueLoop(connection, latest.id, input);
  if (old.waitsOn && !old.open)
    throw new InputError(
      `${id} was cancelled before it began. Give it a new id in its batch file, and run that again.`,
    );
  if (old.waitsOn)
    throw new InputError(`The loop ${id} has yet to start. \`countersign status ${id}\` says what it waits for.`);
  if (old.spec.contract.delivery.kind === 'landing')
    throw new InputError(`${id} only ran a landing's gate. Continue one of the loops that it landed.`);
  if (note === undefined && (old.status === 'approved' || old.status === 'unchanged'))
    throw new InputError(`The loop ${id} has ended as ${old.status}. Say with --note what the writer is to do next.`);
  if (note === undefined && old.reason === 'ship' && Object.values(asked).every((value) => value === undefined))
    throw new InputError(`The loop ${id} waits for \`countersign ship ${id}\`. To go on, add --note.`);
  const open = await openQuestionOf(ledger, id);
  const question = open && (round ?? open.round) === open.round ? open.question : undefined;
  const firstNote =
    note === undefined ? null : { ...(await asOwner(connection, old, 'give a note', { note, as, key })), question };
  // A note is the answer. With none, the new loop asks the same.
  const asking = question !== undefined && !firstNote ? { ending: 'asked' as const, reason: question } : null;
  if (asking && asked.shipIt === 'off')
    throw new InputError(
      `The writer of ${id} has a question, and with --ship-it off nobody can be asked. Answer it with --note.`,
    );

  const own = await draftOfLoop(connection, old, round);
  const { source, pullRequest, pushes, allowed, ...start } = await onPullRequest(connection, old, own, {
    ...asked,
    note,
  });
  const draft = start.draft && asking ? endingInQuestion(start.draft, asking) : start.draft;
  const from = { ...old, spec: { ...old.spec, source } };
  const origin = await originOfLoop(connection, from, asked, cwd);
  const inherited = await inheritedRubric(ledger, old);
  const ofPullRequest = old.pullRequest && { pr: pushes, watch: undefined };
  const { options } = withDefaults(asked, { ...inheritedOptions(from, inherited), ...ofPullRequest });
  const preparer = new Preparer(connection);
  const asksForRubric = [asked.rubric, asked.check, asked.setup, asked.review].some((one) => one !== undefined);
  const chosen = asksForRubric ? await preparer.rubricOf(options, cwd, origin, draft) : inherited;
  // What was confirmed under one rubric is not confirmed under another.
  const given = draft && asksForRubric ? { ...draft, bar: withoutExcuses(draft.bar) } : draft;
  const found = {
    options,
    open: origin.open,
    onto: origin.onto,
    draft: asked.allowFailing ? withAnyFailure(given) : given,
    chosen,
    pullRequest,
  };
  const assembled = await preparer.assemble({ asked, cwd, idFrom: 'chance', purpose: 'repair' }, found);
  const lowering = await loweringOf(ledger, old, assembled);
  const owner = firstNote ?? (lowering ? await asOwner(connection, old, lowering, { as, key }) : null);
  const by = owner?.by ?? (await whoAmI(cwd, as));

  const rebinding = connection.rebindingOf({ ...assembled.spec, variables: old.spec.variables }, chosen.rubric);
  const prepared = asContinuation(assembled, old, input);
  prepared.spec.variables = rebinding?.variables ?? old.spec.variables;
  if (rebinding?.changed.length) prepared.warnings.push(reboundWarning(rebinding));
  prepared.allowedBy = prepared.spec.allow && { as, key, isInherited: asked.allow === undefined };
  if (lowering) prepared.warnings.push(`${by} chose to ${lowering}.`);

  const handed = { from: old, to: prepared.id, by, round: draft?.round ?? null, note: firstNote };
  await startLoops(connection, [prepared], async (db) => {
    await handOver(db, handed);
    if (asking && !draft) await saveWrite(db, prepared.id, 1, NO_CHANGES, { ...GIVEN_WHOLE, ...asking });
    await allowFromStart(db, prepared.id, draft?.changes.files ?? [], allowed);
  });
  return prepared.id;
}

/** The answer sends such a draft back to a writer, so it need not be marked as unfinished. */
function endingInQuestion(draft: GivenDraft, asking: Pick<Write, 'ending' | 'reason'>): GivenDraft {
  return { ...draft, given: { ...draft.given, isUnfinished: undefined }, write: { ...draft.write, ...asking } };
}

interface Start {
  draft: GivenDraft | null;
  source: Source;
  pullRequest: PullRequest | null;
  /** Whether its result goes onto that pull request. */
  pushes: boolean;
  allowed: string[];
}

/** A loop with an open pull request goes on from what its branch has on the remote. */
async function onPullRequest(
  connection: Connection,
  old: LoopRecord,
  own: GivenDraft | null,
  asked: Pick<ContinueOptions, 'pr' | 'note'>,
): Promise<Start> {
  const asItIs = { draft: own, source: old.spec.source, pullRequest: old.pullRequest, pushes: false, allowed: [] };
  if (!old.pullRequest || asked.pr === false || !own) return asItIs;
  const db = await connection.ledger();
  const source = sourceOf(old);
  const pr = await stillOpen(source, old.pullRequest, connection.settings.env);
  if (!pr) return { ...asItIs, pullRequest: null, pushes: old.spec.pr === true };

  // Somebody else's pull request is pushed to only where that was asked for.
  const result = await resultBelow(db, old);
  const pushes = !old.isWithheld && (old.spec.pr === true || (await hasPublished(db, old)));
  const tips = await tipsOf(connection.disk, source, pr, result);
  const { head, isCommitted, merges } = own.given;
  const isOnHead = isDelivered(old) ? head === undefined && !(await hasHeadMoved(tips, result)) : tips.head === head;
  if (isOnHead) return { ...asItIs, pullRequest: pr, pushes };

  await assertGitCanMerge();
  const isResult = isDelivered(old) && own.round === old.resultRound;
  const draftOnly = unfinishedOf(old, own.changes);
  // Another round of a delivered loop takes the place of its result.
  const ofRound = old.commit ? { ...draftOnly, onTopOf: old.commit, merges: undefined } : draftOnly;
  const unfinished = isCommitted || isResult ? null : ofRound;
  const context = { db, disk: connection.disk, repository: source, target: pr.onto };
  const wanted = {
    last: old,
    result,
    mergesTarget: merges !== undefined && !isResult,
    hasNotes: asked.note !== undefined || unfinished !== null,
    unfinished,
  };
  const { given, changes, bar, allowed, warnings, ...onHead } = await draftOnHead(context, tips, wanted);
  const { loop, earlier } = own.given;
  const draft = { ...own, given: { ...given, loop, earlier }, changes, bar, warnings, write: GIVEN_WHOLE };
  return { draft, source: onHead.source, pullRequest: pr, pushes, allowed };
}

/** A repair may leave only certain tests failing, until a person gives it `--allow-failing` anew. */
function withAnyFailure(draft: GivenDraft | null): GivenDraft | null {
  return draft && { ...draft, bar: { ...draft.bar, mayFail: null } };
}

/** Why a loop that was shown with this status should no longer be continued or cancelled unseen. Null where it may be. */
export async function changeSinceShown(connection: Connection, id: string, status?: string): Promise<string | null> {
  const [now] = await summariesOf(connection, [id]);
  if (now?.continuedBy) return `the loop already goes on as ${now.continuedBy}`;
  return now && status !== undefined && now.status !== status ? `the loop is now ${now.status}` : null;
}

async function inheritedRubric(db: Db, old: LoopRecord): Promise<ChosenRubric> {
  const { rubricFile, rubricLocation, rubricLabel } = old.spec;
  const rubric = await rubricOfLoop(db, old, old.standing.version);
  return { rubric, rubricId: old.rubricId ?? undefined, rubricFile, rubricLocation, rubricLabel, notes: [] };
}

function inheritedOptions({ spec }: LoopRecord, { rubric }: ChosenRubric): Asked {
  const { source } = spec;
  return {
    ...optionsOf(spec, rubric),
    ...(isBuiltin(spec.rubricLabel)
      ? { rubric: spec.rubricLabel, ...spec.builtinOptions }
      : { rubric: spec.rubricFile?.path }),
    task: spec.task,
    base: source.kind === 'repo' ? source.commit : undefined,
    waitFor: formatDuration(spec.waitForMs),
    notify: spec.notify ?? undefined,
    branch: spec.branch,
  };
}

function asContinuation(prepared: PreparedLoop, old: LoopRecord, input: ContinueOptions): PreparedLoop {
  const { isTaskInferred, builtOn, request, issue } = old.spec;
  const post = prepared.pullRequest && prepared.spec.contract.given?.head ? old.spec.post : undefined;
  const contract = contractAfter(old.spec.contract, prepared.spec.contract);
  const spec = { ...prepared.spec, continues: old.id, isTaskInferred, contract, builtOn, request, issue, post };
  // A branch is never moved, so a name that the old loop has used is of no use to this one.
  if (input.branch === undefined && branchInTheWay(prepared) !== null) spec.branch = undefined;
  const stopped = `${old.id} was still running. Its step under way is stopped, and the new loop has its files as they were a moment ago.`;
  return {
    ...prepared,
    spec,
    parent: old.parent,
    inputHash: hashOf(prepared.inputHash, old.id, input.note),
    warnings: [...prepared.warnings, ...(old.status === 'running' ? [stopped] : [])],
  };
}

/** A repair that is continued is still that repair. */
function contractAfter(old: Contract, asked: Contract): Contract {
  const replaces = replacedBy(old);
  return replaces ? contractFor({ kind: 'repair', given: asked.given, replaces }) : asked;
}
