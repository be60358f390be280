import { notCovered } from '../verdicts/coverage.js';
import type { Loop } from '../views/loop.js';
import { describeRounds, type JudgedDraft, survivors } from '../views/rounds.js';
import { actsOfLoop } from './acts.js';
import { draftsOf } from './drafts.js';
import { warningsOf } from './events.js';
import type { Db } from './ledger.js';
import { findLoop, listLoops } from './loops.js';
import { rubricAt } from './rubrics.js';
import { costByRound } from './spend.js';
import { verdictsOf } from './verdicts.js';

/** The base and each round, with its rubric and verdicts, oldest first. */
export async function judgedDrafts(db: Db, loopId: string): Promise<JudgedDraft[]> {
  const all: JudgedDraft[] = [];
  for (const draft of await draftsOf(db, loopId)) {
    all.push({
      ...draft,
      rubric: await rubricAt(db, draft.version),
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
  const drafts = await judgedDrafts(db, id);
  const [base, ...rounds] = describeRounds(drafts, await costByRound(db, id));
  const governed = record.open && record.status !== 'escalated';
  const rubric = await rubricAt(db, governed ? record.standing.version : record.rubricVersion);
  const delivered = summary.status === 'approved' || summary.status === 'overridden';
  return {
    ...summary,
    task: spec.task,
    shipIt: spec.shipIt,
    budgetUsd: spec.budgetUsd,
    rubric: {
      id: record.rubricId,
      label: spec.rubricLabel,
      path: spec.rubricFile?.path ?? null,
      version: rubric.version,
      pending: governed ? record.pendingVersion : null,
    },
    sandbox: record.sandbox,
    warnings: await warningsOf(db, id),
    notCovered: notCovered(rubric, spec, base?.gate === 'passed'),
    output: delivered ? (drafts.find(({ round }) => round === summary.resultRound)?.output ?? null) : null,
    base: {
      commit: spec.source.kind === 'repo' ? spec.source.commit : null,
      score: base?.score ?? null,
      gate: base?.gate ?? null,
      checks: base?.checks ?? [],
    },
    rounds,
    acts: await actsOfLoop(db, id),
    survived: summary.status === 'escalated' ? survivors(rounds, summary.resultRound) : [],
    split: record.split ?? [],
    url,
  };
}
