import { resolve } from 'node:path';
import { wholeTask } from '../../lib/agents/sessions/run-agent.js';
import { InputError } from '../../lib/common/errors.js';
import { hashOf } from '../../lib/common/hash.js';
import { summarize } from '../../lib/judging/verdicts/summarize.js';
import { barOf } from '../../lib/ledger/bars.js';
import { findWrite, ignoredIn, withContent } from '../../lib/ledger/drafts.js';
import type { Db } from '../../lib/ledger/ledger.js';
import { loopOf } from '../../lib/ledger/loops.js';
import { wishesOf } from '../../lib/ledger/notes.js';
import { seenIn } from '../../lib/ledger/requests.js';
import { rubricAt } from '../../lib/ledger/rubric-versions.js';
import { rubricByName, type RubricRecord } from '../../lib/ledger/rubrics.js';
import { judgedDrafts } from '../../lib/ledger/state.js';
import { type PastDraft, pastDrafts } from '../../lib/ledger/verdicts.js';
import { isBuiltin } from '../../lib/rubric/builtin.js';
import { knownRubric } from '../../lib/rubric/identity.js';
import { loadRubric } from '../../lib/rubric/load.js';
import { pathInLedger } from '../../lib/rubric/observe.js';
import type { Rubric } from '../../lib/rubric/rubric.js';
import { baseKey } from '../../lib/workspace/git/store.js';
import { passes } from '../../workflows/loop/state.js';
import type { Connection } from '../connection.js';
import type { Case } from './cases.js';

const NAME_CASES = 'Name a cases file with --cases, or try --cases starter.';
const RECENT_DRAFTS = 40;
/** Some rounds repeat a draft, or were never judged to the end. */
const ROUNDS_PER_CASE = 10;

/** A rubric's text, and the rubric of the ledger whose drafts it is tried on. */
export interface Candidate {
  rubric: Rubric;
  /** What messages call it. */
  label: string;
  path: string;
  record: RubricRecord | null;
}

export async function candidateInFile(connection: Connection, file: string): Promise<Candidate> {
  if (isBuiltin(file)) throw new InputError(`${file} is a built-in rubric, which keeps no past drafts. ${NAME_CASES}`);
  const given = resolve(connection.cwd, file);
  const rubric = await loadRubric(given, file);
  const db = await connection.ledger();
  const named = rubric.name === null ? null : await rubricByName(db, rubric.name);
  const path = await pathInLedger(db, given);
  return { rubric, label: file, path, record: (await knownRubric(db, path)) ?? named };
}

/** A rubric's recent drafts, each with the result that it got. It only reads the ledger. */
export async function pastCases(
  db: Db,
  { rubric, label, path, record }: Candidate,
  count = RECENT_DRAFTS,
): Promise<{ cases: Case[]; source: 'ledger'; isEdit: boolean }> {
  const drafts = await pastDrafts(db, { id: record?.id ?? null, path }, count * ROUNDS_PER_CASE);
  const [latest] = drafts;
  const standing = record?.version ?? (latest && (await loopOf(db, latest.loopId)).rubricVersion);
  const approved = standing && standing !== rubric.version ? await rubricAt(db, standing) : null;
  const cases = new Map<string, Case>();
  for (const past of drafts) {
    if (cases.size === count) break;
    const one = await caseOf(db, past, rubric, approved);
    const key = hashOf(one && [baseKey(one.spec.source), one.task, one.changes.files]);
    if (one && !cases.has(key)) cases.set(key, one);
  }
  if (cases.size === 0) throw new InputError(`The ledger has no draft that ${label} has judged. ${NAME_CASES}`);
  return { cases: [...cases.values()].toReversed(), source: 'ledger', isEdit: approved !== null };
}

/** Null for a draft that changes nothing, or on which a judge had yet to speak. */
async function caseOf(
  db: Db,
  { loopId, round, judgedAt }: PastDraft,
  rubric: Rubric,
  approved: Rubric | null,
): Promise<Case | null> {
  const loop = await loopOf(db, loopId);
  const judged = (await judgedDrafts(db, loop)).find((one) => one.round === round);
  if (!judged || judged.changes.length === 0) return null;
  const summary = summarize(judged.draft, judged.rubric, judged.verdicts, judged.dropped);
  if (summary.next !== null) return null;
  const write = await findWrite(db, loopId, round);
  return {
    name: `${loopId}, round ${round}`,
    expect: passes(summary) ? 'pass' : 'fail',
    task: wholeTask(loop.spec, await wishesOf(db, loopId, judgedAt)),
    rubric,
    spec: { ...loop.spec, seen: await seenIn(db, loopId), bar: await barOf(db, loop) },
    changes: await withContent(db, loopId, judged.changes),
    dropped: [...judged.dropped, ...ignoredIn(write)],
    ignoredWork: write?.ignoredWork,
    ...(approved && { approved: { rubric: approved, hasJudged: judged.rubric.version === approved.version } }),
  };
}
