import { existsSync } from 'node:fs';
import { hostname } from 'node:os';
import { resolve } from 'node:path';
import { InputError } from '../lib/common/errors.js';
import { actsOfRubric, recordActOnce, settleAct, signalOf } from '../lib/ledger/acts.js';
import type { Db } from '../lib/ledger/ledger.js';
import { post } from '../lib/ledger/outbox.js';
import { type Proposal, proposalsOf, rubricAt } from '../lib/ledger/rubric-versions.js';
import { governedLoops, lockRubric, rubricById, rubricByName, type RubricRecord } from '../lib/ledger/rubrics.js';
import { lockOuts } from '../lib/rubric/acts/owners.js';
import { isBuiltin } from '../lib/rubric/builtin.js';
import { knownRubric, rubricOrOriginal } from '../lib/rubric/identity.js';
import { readRubric } from '../lib/rubric/load.js';
import { diffRubrics, loosenings } from '../lib/rubric/loosening.js';
import { observe, pathInLedger } from '../lib/rubric/observe.js';
import type { Act } from '../lib/views/loop.js';
import { EDIT_PREFIX } from '../workflows/loop/names.js';
import { answerTo, prepareAct } from './acts.js';
import type { EditOptions, RubricEdit, RubricStatus } from './api.js';
import type { Connection } from './connection.js';

/** A rubric by its file or, for the dashboard, by its id in the ledger. */
export type RubricRef = { file: string } | { id: string };

const UNUSED = 'No loop has used this rubric yet, so it has no edits. The first loop accepts it as it is then.';

/** The status of a rubric that the ledger does not know. Merely looking at one must not accept it. */
async function unusedStatus(connection: Connection, ref: RubricRef): Promise<RubricStatus | null> {
  if (!('file' in ref) || isBuiltin(ref.file)) return null;
  const ledger = await connection.ledger();
  const path = await pathInLedger(ledger, resolve(connection.cwd, ref.file));
  const { rubric } = await readRubric(path);
  if (await rubricOrOriginal(ledger, path, rubric?.version)) return null;
  if (!rubric || (rubric.name !== null && (await rubricByName(ledger, rubric.name)))) return null;
  const { name, version } = rubric;
  return { id: '', name, paths: [path], version, warnings: [UNUSED], pending: null, history: [], acts: [], loops: [] };
}

/** Finds the rubric, and first brings the ledger in line with its file. */
async function look(
  connection: Connection,
  ref: RubricRef,
  explicit = false,
): Promise<{ record: RubricRecord; warnings: string[] }> {
  const ledger = await connection.ledger();
  const path = 'file' in ref ? await pathInLedger(ledger, resolve(connection.cwd, ref.file)) : null;
  if ('file' in ref && isBuiltin(ref.file) && !existsSync(path ?? ''))
    throw new InputError(`${ref.file} is a built-in rubric, which has no edits.`);
  const known = 'file' in ref ? await knownRubric(ledger, path ?? '') : await rubricById(ledger, ref.id);
  const pending = known && (await proposalsOf(ledger, known.id)).find(({ state }) => state === 'pending');
  // The edit may come from another clone, whose file has to be as it was proposed.
  const paths = new Set([
    ...(path ? [path] : (known?.paths ?? []).filter((one) => existsSync(one))),
    ...(pending?.host === hostname() ? [pending.path] : []),
  ]);

  let id = known?.id;
  const warnings: string[] = [];
  for (const one of paths) {
    const reading = await readRubric(one);
    if (explicit && one === path && reading.problem) throw new InputError(reading.problem);
    const observed = await ledger.transaction((db) => observe(db, reading, explicit && one === path));
    id = observed.rubricId;
    if (observed.warning) warnings.push(observed.warning);
  }
  const record = id ? await rubricById(ledger, id) : null;
  if (!record) throw new InputError('There is no such rubric.');
  return { record, warnings };
}

export async function rubricStatus(connection: Connection, ref: RubricRef, explicit = false): Promise<RubricStatus> {
  const unused = explicit ? null : await unusedStatus(connection, ref);
  if (unused) return unused;
  const { record, warnings } = await look(connection, ref, explicit);
  const { id, name, paths, version } = record;
  return (await connection.ledger()).snapshot(async (db) => {
    const proposals = await proposalsOf(db, id);
    const pending = proposals.find(({ state }) => state === 'pending');
    return {
      id,
      name,
      paths,
      version,
      warnings,
      pending: pending ? await editOf(db, version, pending) : null,
      history: proposals.map(({ state, decidedBy, createdAt, decidedAt, ...one }) => ({
        proposal: one.id,
        version: one.version,
        state,
        decidedBy,
        createdAt,
        decidedAt,
      })),
      acts: await actsOfRubric(db, id),
      loops: (await governedLoops(db, id)).map((loop) => loop.id),
    };
  });
}

export async function editOf(db: Db, against: string, { id, version, problem }: Proposal): Promise<RubricEdit> {
  const edit = { proposal: id, version, against, problem };
  if (problem) return { ...edit, diff: '', loosens: [], locksOut: [] };
  const [before, after] = [await rubricAt(db, against), await rubricAt(db, version)];
  return {
    ...edit,
    diff: diffRubrics(before, after),
    loosens: loosenings(before, after),
    locksOut: lockOuts(before.owners, after.owners),
  };
}

export function propose(connection: Connection, file: string): Promise<RubricStatus> {
  return rubricStatus(connection, { file }, true);
}

/** Records the decision, and signals the edit's workflow, which verifies it. */
export async function decideOnEdit(
  connection: Connection,
  ref: RubricRef,
  kind: 'approve' | 'reject',
  options: EditOptions,
): Promise<Act> {
  if (await unusedStatus(connection, ref)) throw new InputError(UNUSED);
  const { record } = await look(connection, ref);
  const ledger = await connection.ledger();
  const pending = (await proposalsOf(ledger, record.id)).find(({ state }) => state === 'pending');
  const { version: asked, against = record.version, proposal = pending?.id } = options;
  if ([asked, against].some((hash) => hash !== undefined && !/^[\da-f]{6,64}$/.test(hash)))
    throw new InputError('A version is its hash, or at least the first 6 characters of it.');
  const target = (pending?.version.startsWith(asked ?? '') ? pending.version : asked) ?? null;
  const rubric = await rubricAt(ledger, record.version);
  const subject = { rubricId: record.id, proposalId: proposal ?? '' };
  const act = await prepareAct(connection, { kind, target, subject, rubric }, options);
  const noEdit = { accepted: false, verified: false, reason: 'no edit of the rubric waits for a decision' };
  const seq = await ledger.transaction(async (db) => {
    // Under the lock, so that the edit's workflow cannot end without seeing this act.
    const { pendingId } = await lockRubric(db, record.id);
    return recordActOnce(
      db,
      { loopId: null, rubricId: record.id },
      { ...act, conditions: { proposal, against } },
      (stored) =>
        pending && pendingId
          ? post(db, signalOf(stored, EDIT_PREFIX + pendingId))
          : settleAct(db, stored, null, noEdit),
    );
  });
  return answerTo(connection, seq);
}
