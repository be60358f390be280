import { existsSync } from 'node:fs';
import type { Connection } from '../../client/connection.js';
import type { Actor } from '../../client/identity.js';
import { editOf, rubricStatus } from '../../client/rubrics.js';
import { InputError } from '../../lib/common/errors.js';
import { LIMITS } from '../../lib/common/limits.js';
import { clip } from '../../lib/common/text.js';
import { actsOfRubric } from '../../lib/ledger/acts.js';
import type { Db } from '../../lib/ledger/ledger.js';
import { type Proposal, proposalsOf, rubricAt } from '../../lib/ledger/rubric-versions.js';
import { allRubrics, loopsJudgedUnder, rubricById, type RubricRecord } from '../../lib/ledger/rubrics.js';
import { whyUnable } from '../../lib/rubric/acts/owners.js';
import { isCheckoutGone } from '../../lib/rubric/identity.js';
import { isReadableHere, RubricFileReader } from '../../lib/rubric/load.js';
import { isNewContent } from '../../lib/rubric/observe.js';
import type { Owner } from '../../lib/rubric/rubric.js';
import { pageOfLoops } from './loops.js';
import type { FileFault, RubricDetail, RubricSummary, VersionDetail } from './views.js';

// The dashboard's queries about rubrics.

const files = new RubricFileReader();

/** Those with an undecided edit come first. */
export async function rubricsOf(connection: Connection): Promise<RubricSummary[]> {
  const ledger = await connection.ledger();
  const summaries: RubricSummary[] = [];
  for (const record of await allRubrics(ledger)) {
    const { pendingId, ...rubric } = record;
    const isEdited = pendingId !== null || (await hasUnseenEdit(ledger, record));
    summaries.push({ ...rubric, isEdited, faults: await faultsOf(ledger, record.paths) });
  }
  const label = ({ name, paths }: RubricSummary): string => name ?? paths[0] ?? '';
  return summaries.toSorted((a, b) => Number(b.isEdited) - Number(a.isEdited) || label(a).localeCompare(label(b)));
}

/** No worker watches a rubric that no open loop uses. Nothing is proposed here, since that would pause a review. */
async function hasUnseenEdit(db: Db, { id, version, paths }: RubricRecord): Promise<boolean> {
  for (const path of paths.filter((one) => existsSync(one))) {
    const reading = await files.read(path);
    if (reading.version !== version && (await isNewContent(db, reading, version, await proposalsOf(db, id))))
      return true;
  }
  return false;
}

/** The ledger's version stays approved whatever its file holds, but a new loop reads the file. */
async function faultsOf(db: Db, paths: string[]): Promise<FileFault[]> {
  const faults: FileFault[] = [];
  for (const path of paths) {
    if (existsSync(path)) {
      const { rubric, problem } = await files.read(path);
      const why = problem ?? rubric.omissions.join('\n');
      if (why) faults.push({ path, problem: why });
    } else if (isReadableHere(path, true) && !(await isCheckoutGone(db, path))) faults.push({ path, problem: null });
  }
  return faults;
}

export async function rubricDetail(connection: Connection, id: string, actor: Actor): Promise<RubricDetail> {
  const ledger = await connection.ledger();
  const status = await rubricStatus(connection, { id });
  const { source: _source, body: _body, files: _files, ...approved } = await rubricAt(ledger, status.version);
  const { loops: summaries } = await pageOfLoops(ledger, { ids: status.loops });
  const faults = await faultsOf(ledger, status.paths);
  const edited = status.pending && !status.pending.problem ? await rubricAt(ledger, status.pending.version) : null;
  const unableUnder = (owners: Owner[]): string | null => whyUnable(owners, { ...actor, kind: 'approve' });
  return {
    ...status,
    // These say that the approved version applies in the file's place, which is not true of a new loop.
    warnings: status.warnings.filter((text) => !faults.some(({ path }) => text.startsWith(`${path} `))),
    approved,
    summaries,
    unable: unableUnder(approved.owners),
    faults,
    ofEdit: { warnings: edited?.warnings ?? [], omissions: edited?.omissions ?? [] },
    unableAfterEdit: edited && unableUnder(edited.owners),
  };
}

/** The proposal that `matches`, and those before it. */
export async function findProposal(
  db: Db,
  rubricId: string,
  proposalId: string,
): Promise<{ proposal: Proposal; earlier: Proposal[] }> {
  const all = (await rubricById(db, rubricId)) ? await proposalsOf(db, rubricId) : [];
  const proposal = all.find(({ id }) => id === proposalId);
  if (!proposal) throw new InputError('This rubric has no such version.');
  return { proposal, earlier: all.slice(0, all.indexOf(proposal)) };
}

export async function versionDetail(
  connection: Connection,
  rubricId: string,
  proposalId: string,
): Promise<VersionDetail> {
  const db = await connection.ledger();
  const { proposal, earlier } = await findProposal(db, rubricId, proposalId);
  const approvedThen = earlier.findLast(({ state }) => state === 'approved');
  const ids = proposal.state === 'approved' ? await loopsJudgedUnder(db, rubricId, proposal.version) : [];
  const rubric = proposal.problem ? null : await rubricAt(db, proposal.version);
  return {
    source: rubric?.source ?? null,
    files: Object.entries(rubric?.files ?? {}).map(([name, content]) => ({ name, text: textOf(content) })),
    edit: approvedThen ? await editOf(db, approvedThen.version, proposal) : null,
    note: await noteOn(db, rubricId, proposal),
    loops: (await pageOfLoops(db, { ids })).loops,
    loopCount: ids.length,
  };
}

async function noteOn(db: Db, rubricId: string, { version, decidedBy, decidedAt }: Proposal): Promise<string | null> {
  if (decidedBy === null || decidedAt === null) return null;
  const acts = await actsOfRubric(db, rubricId);
  return acts.findLast(({ accepted, target, at }) => accepted && target === version && at <= decidedAt)?.note ?? null;
}

function textOf(base64: string): string {
  return clip(Buffer.from(base64, 'base64').toString(), LIMITS.logBytes);
}
