import { defaultRound } from '../../workflows/loop/rounds.js';
import { followsRubric, type LoopStatus } from '../../workflows/loop/status.js';
import { some } from '../common/text.js';
import { standingIn } from '../judging/verdicts/defects.js';
import { notCovered, summarize } from '../judging/verdicts/summarize.js';
import { actionsOn, type Loop, type LoopSummary, totalCostOf } from '../views/loop.js';
import { baseCheck, describeRounds, isApprovable, type JudgedDraft, survivors } from '../views/rounds.js';
import { actsOfLoop } from './acts.js';
import { boundOf, findWrite, latestWrites } from './drafts.js';
import { warningsOf } from './events.js';
import type { Db } from './ledger.js';
import { listLoops } from './list-loops.js';
import { findLoop, loopOf, type LoopRecord } from './loops.js';
import { notesOf } from './notes.js';
import { loopsOnPullRequest } from './pull-requests.js';
import { chainOf } from './relatives.js';
import { proposalsOf, rubricOfLoop } from './rubric-versions.js';
import { costByRound, knownCostOfBatch } from './spend.js';
import { judgedDrafts, loopStateOf } from './state.js';
import { askedOf } from './status-detail.js';
import { findWatch } from './watches.js';

/** A loop in full, from the ledger alone. */
export async function viewLoop(db: Db, id: string, url: string | null): Promise<Loop | null> {
  const record = await findLoop(db, id);
  const [summary] = await listLoops(db, { ids: [id] });
  if (!record || !summary) return null;
  const { spec } = record;
  const drafts = await judgedDrafts(db, record);
  const [base, ...rounds] = describeRounds(drafts, await costByRound(db, id), await summariesByRound(db, id));
  const state = record.open ? await loopStateOf(db, record, drafts) : null;
  const governed = followsRubric(record);
  const rubric = await rubricOfLoop(db, record, governed ? record.standing.version : record.rubricVersion);
  const result = drafts.find(({ round }) => round === summary.resultRound);
  const shown = result ?? drafts.at(-1);
  const delivered = summary.status === 'approved' || summary.status === 'overridden';
  return {
    ...summary,
    task: spec.task,
    from: spec.contract.given?.label ?? null,
    head: spec.contract.given?.head ?? null,
    defaults: spec.defaults ?? null,
    ...(await storyOf(db, summary)),
    shipIt: spec.shipIt,
    budgetUsd: spec.budgetUsd,
    allowFailing: spec.allowFailing,
    ...(await requestOf(db, summary, drafts.at(-1))),
    rubric: {
      id: record.rubricId,
      label: spec.rubricLabel,
      path: spec.rubricFile?.path ?? (await pathOfPendingEdit(db, record)),
      version: rubric.version,
      pending: governed ? record.pendingVersion : null,
    },
    sandbox: record.sandbox,
    warnings: await warningsOf(db, id),
    notCovered: [
      ...notCovered(rubric, spec, base?.gate === 'passed'),
      ...(shown?.verdicts.gate?.gaps ?? []),
      ...(shown ? await gapsOfWrite(db, id, shown.round) : []),
      ...(!spec.contract.hasWriter && shown ? gapsOfReview(shown) : []),
    ],
    output: delivered ? (result?.output ?? null) : null,
    base: {
      commit: spec.source.kind === 'repo' ? spec.source.commit : null,
      score: base?.score ?? null,
      gate: base?.gate ?? null,
      checks: (drafts[0]?.verdicts.gate?.checks ?? []).map(baseCheck),
    },
    rounds,
    actions: actionsOn({ ...record, ...summary }, state, standingIn(shown?.verdicts.review).length > 0),
    roundToShip: summary.resultRound ?? defaultRoundOf(drafts, summary),
    approvableRounds: summary.open ? approvableRounds(drafts, record) : [],
    acts: await actsOfLoop(db, id),
    cancelledBy: await cancellerOf(db, id),
    survived: summary.status === 'escalated' ? survivors(rounds, summary.resultRound) : [],
    split: record.split ?? [],
    builtOn: spec.builtOn ?? [],
    target: null,
    // The watch does not follow a loop that is kept off its pull request.
    watch: record.isWithheld ? null : await watchOf(db, summary),
    url,
  };
}

/** A loop that watches no file is paused all the same by an edit that was noticed elsewhere. */
async function pathOfPendingEdit(db: Db, { rubricId, pendingVersion }: LoopRecord): Promise<string | null> {
  if (rubricId === null || pendingVersion === null) return null;
  return (await proposalsOf(db, rubricId)).find(({ state }) => state === 'pending')?.path ?? null;
}

async function storyOf(db: Db, loop: LoopSummary): Promise<Pick<Loop, 'chain' | 'story' | 'totalCostUsd'>> {
  const chain = await linksOf(db, loop.continues ? await chainOf(db, loop.id) : []);
  const onPullRequest = loop.pr === null ? [] : await loopsOnPullRequest(db, loop.pr);
  const isLonger = onPullRequest.includes(loop.id) && onPullRequest.length > Math.max(1, chain.length);
  const story = isLonger ? await linksOf(db, onPullRequest) : chain;
  return { chain, story, totalCostUsd: totalCostOf(chain.length > 0 ? chain : [loop]) };
}

async function linksOf(db: Db, ids: string[]): Promise<Loop['chain']> {
  const loops = ids.length > 0 ? await listLoops(db, { ids }) : [];
  const links: Loop['chain'] = [];
  for (const one of loops.toSorted((a, b) => ids.indexOf(a.id) - ids.indexOf(b.id))) {
    const { id, status, reason, round, commit, costUsd } = one;
    const { given } = (await loopOf(db, id)).spec.contract;
    const notes = (await notesOf(db, id)).map(({ by, note }) => ({ by, note }));
    links.push({ id, status, reason, round, commit, costUsd, from: given?.head ? given.label : null, notes });
  }
  return links;
}

async function watchOf(db: Db, { pr }: LoopSummary): Promise<Loop['watch']> {
  const watch = pr === null ? null : await findWatch(db, 'url', pr);
  if (!watch) return null;
  const { id, state, spec, reports } = watch;
  return { state, budgetUsd: spec.budgetUsd, spentUsd: await knownCostOfBatch(db, id), reports };
}

/** Why a round's draft may be less than its writer meant it to be. */
async function gapsOfWrite(db: Db, id: string, round: number): Promise<string[]> {
  const write = await findWrite(db, id, round);
  const ignored = write?.ignored ?? [];
  const bound = boundOf(write);
  return [
    ...(bound ? [`The writer was stopped at ${bound}, so its work may be unfinished.`] : []),
    ...(ignored.length > 0 ? [`The writer made ${some(ignored)}, which .gitignore keeps out of the draft.`] : []),
  ];
}

/** A review delivers nothing, so what `setup` added to the draft is not in the change itself. */
function gapsOfReview({ changes }: JudgedDraft): string[] {
  const added = changes.filter(({ fromSetup }) => fromSetup).map(({ path }) => path);
  return added.length > 0
    ? [`The checks had ${some(added)} as the rubric's setup wrote it, which the change does not.`]
    : [];
}

function approvableRounds(drafts: JudgedDraft[], { standing }: LoopRecord): number[] {
  return drafts.filter((one) => one.changes.length > 0 && isApprovable(one, standing)).map(({ round }) => round);
}

function defaultRoundOf(drafts: JudgedDraft[], { status }: LoopStatus): number | null {
  const rounds = drafts.map(({ draft, rubric, verdicts, dropped, sentBack, stoppedAt }) => ({
    summary: verdicts.gate ? summarize(draft, rubric, verdicts, dropped) : null,
    sentBack: sentBack.length > 0,
    ...(stoppedAt !== null && { toWriter: true as const }),
  }));
  return defaultRound(rounds, { isEscalated: status === 'escalated', isWaiting: status === 'waiting' });
}

async function requestOf(
  db: Db,
  { id, reason }: LoopSummary,
  last: JudgedDraft | undefined,
): Promise<Pick<Loop, 'request' | 'requestDiff'>> {
  const isAsking = last !== undefined && (reason === 'permission' || reason === 'ship');
  const asked = isAsking ? await askedOf(db, id, last.verdicts.gate) : null;
  if (!last || !asked) return { request: null, requestDiff: null };
  const write = await findWrite(db, id, last.round);
  const request = { paths: asked.guarded.map(({ path }) => path), reason: write?.reason ?? '' };
  return { request, requestDiff: asked.diff };
}

/** The writer's last words in each round. */
async function summariesByRound(db: Db, loopId: string): Promise<Map<number, string | null>> {
  return new Map([...(await latestWrites(db, loopId))].map(([round, { reason }]) => [round, reason]));
}

async function cancellerOf(db: Db, loopId: string): Promise<Loop['cancelledBy']> {
  const { cancelledBy: name, cancelledAt: at } = await db
    .selectFrom('loops')
    .select(['cancelledBy', 'cancelledAt'])
    .where('id', '=', loopId)
    .executeTakeFirstOrThrow();
  return name !== null && at !== null ? { name, at: at.toISOString() } : null;
}
