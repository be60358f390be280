import { lineCounts } from '../git/line-counts.js';
import { draftOf, patchOf } from '../ledger/drafts.js';
import type { Db } from '../ledger/ledger.js';
import { listLoops } from '../ledger/list-loops.js';
import { loopOf } from '../ledger/loops.js';
import { allowedIn } from '../ledger/requests.js';
import { rubricOfLoop } from '../ledger/rubric-versions.js';
import { visibleChecks } from '../types/rubric.js';
import type { Loop, Round } from '../views/loop.js';
import { type DraftFacts, renderReport } from '../views/report.js';

const NO_DRAFT: DraftFacts = { files: [], commands: {}, allowed: [], opened: [], below: [] };

/** The report of one round: by default the result, or else the latest. */
export async function reportOf(db: Db, loop: Loop, asked?: Round): Promise<string> {
  const round = asked ?? loop.rounds.find(({ n }) => n === loop.resultRound) ?? loop.rounds.at(-1);
  return renderReport(loop, round, round ? await factsOf(db, loop.id, round) : NO_DRAFT);
}

export async function factsOf(db: Db, id: string, { n, rubricVersion, files }: Round): Promise<DraftFacts> {
  const record = await loopOf(db, id);
  const draft = await draftOf(db, id, n, rubricVersion);
  const checks = visibleChecks(await rubricOfLoop(db, record, rubricVersion));
  const counts = await lineCounts(await patchOf(db, id, draft));
  return {
    files: files.map((path) => ({ path, lines: counts.get(path) ?? null })),
    commands: Object.fromEntries(checks.map(({ name, run }) => [name, run])),
    allowed: await allowedIn(db, id, draft),
    opened: record.spec.unprotect,
    below: record.spec.builtOn?.length ? (await listLoops(db, { ids: record.spec.builtOn })).toReversed() : [],
  };
}
