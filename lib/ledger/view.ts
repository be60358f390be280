import { some } from '../common/text.js';
import { defaultRound } from '../loop/rounds.js';
import { followsRubric, type LoopStatus } from '../loop/status.js';
import { notCovered } from '../verdicts/coverage.js';
import { summarize } from '../verdicts/summarize.js';
import type { Loop, LoopSummary } from '../views/loop.js';
import { describeRounds, type JudgedDraft, survivors } from '../views/rounds.js';
import { actsOfLoop } from './acts.js';
import { boundOf, draftsOf, findWrite, summariesByRound } from './drafts.js';
import { warningsOf } from './events.js';
import type { Db } from './ledger.js';
import { findLoop, listLoops, type LoopRecord } from './loops.js';
import { requestsOf } from './requests.js';
import { rubricOfLoop } from './rubric-versions.js';
import { costByRound } from './spend.js';
import { verdictsOf } from './verdicts.js';

/** The base and each round, with its rubric and verdicts, oldest first. */
export async function judgedDrafts(db: Db, loop: LoopRecord): Promise<JudgedDraft[]> {
  const loopId = loop.id;
  const all: JudgedDraft[] = [];
  for (const draft of await draftsOf(db, loopId)) {
    all.push({
      ...draft,
      rubric: await rubricOfLoop(db, loop, draft.version),
      verdicts: await verdictsOf(db, { loopId, ...draft }),
    });
  }
  return all;
}

/** A loop in full, from the ledger alone. */
export async function viewLoop(db: Db, id: string, url: string | null): Promise<Loop | null> {
  const record = await findLoop(db, id);
  const [summary] = await listLoops(db, { ids: [id] });
  if (!record || !summary) return null;
  const { spec } = record;
  const drafts = await judgedDrafts(db, record);
  const [base, ...rounds] = describeRounds(drafts, await costByRound(db, id), await summariesByRound(db, id));
  const governed = followsRubric(record);
  const rubric = await rubricOfLoop(db, record, governed ? record.standing.version : record.rubricVersion);
  const shown = drafts.find(({ round }) => round === summary.resultRound) ?? drafts.at(-1);
  const delivered = summary.status === 'approved' || summary.status === 'overridden';
  return {
    ...summary,
    task: spec.task,
    shipIt: spec.shipIt,
    budgetUsd: spec.budgetUsd,
    allowFailing: spec.allowFailing ?? false,
    ...(await requestOf(db, summary)),
    rubric: {
      id: record.rubricId,
      label: spec.rubricLabel,
      path: spec.rubricFile?.path ?? null,
      version: rubric.version,
      pending: governed ? record.pendingVersion : null,
    },
    sandbox: record.sandbox,
    warnings: await warningsOf(db, id),
    notCovered: [
      ...notCovered(rubric, spec, base?.gate === 'passed'),
      ...(shown?.verdicts.gate?.gaps ?? []),
      ...(shown ? await gapsOfWrite(db, id, shown.round) : []),
    ],
    output: delivered ? (drafts.find(({ round }) => round === summary.resultRound)?.output ?? null) : null,
    base: {
      commit: spec.source.kind === 'repo' ? spec.source.commit : null,
      score: base?.score ?? null,
      gate: base?.gate ?? null,
      checks: base?.checks ?? [],
    },
    rounds,
    roundToShip: summary.resultRound ?? defaultRoundOf(drafts, summary),
    acts: await actsOfLoop(db, id),
    survived: summary.status === 'escalated' ? survivors(rounds, summary.resultRound) : [],
    split: record.split ?? [],
    url,
  };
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

function defaultRoundOf(drafts: JudgedDraft[], { status }: LoopStatus): number | null {
  const rounds = drafts.map(({ draft, rubric, verdicts, dropped }) => ({
    summary: verdicts.gate ? summarize(draft, rubric, verdicts, dropped) : null,
  }));
  return defaultRound(rounds, { isEscalated: status === 'escalated', isWaiting: status === 'waiting' });
}

async function requestOf(db: Db, { id, reason }: LoopSummary): Promise<Pick<Loop, 'request' | 'requestDiff'>> {
  const waiting =
    reason === 'permission' ? (await requestsOf(db, id)).find(({ answer }) => answer === null) : undefined;
  if (!waiting) return { request: null, requestDiff: null };
  const write = await findWrite(db, id, waiting.round);
  const request = { paths: waiting.guarded.map(({ path }) => path), reason: write?.reason ?? '' };
  return { request, requestDiff: waiting.diff };
}
