import { InputError } from '../../lib/common/errors.js';
import { LIMITS } from '../../lib/common/limits.js';
import { clip } from '../../lib/common/text.js';
import { actsOfRubric } from '../../lib/ledger/acts.js';
import type { Db } from '../../lib/ledger/ledger.js';
import { type Proposal, proposalsOf, rubricAt } from '../../lib/ledger/rubric-versions.js';
import { loopsJudgedUnder, rubricById } from '../../lib/ledger/rubrics.js';
import type { Connection } from '../connection.js';
import { editOf } from '../rubrics.js';
import { pageOfLoops } from './page.js';
import type { VersionDetail } from './views.js';

/** The proposal that `matches`, and those before it. */
export async function findProposal(
  db: Db,
  rubricId: string,
  matches: (one: Proposal) => boolean,
): Promise<{ proposal: Proposal; earlier: Proposal[] }> {
  const all = (await rubricById(db, rubricId)) ? await proposalsOf(db, rubricId) : [];
  const proposal = all.find(matches);
  if (!proposal) throw new InputError('This rubric has no such version.');
  return { proposal, earlier: all.slice(0, all.indexOf(proposal)) };
}

/** The file as one version had it, or why it could not be read. */
export async function rubricSource(connection: Connection, rubricId: string, version: string): Promise<string> {
  const db = await connection.ledger();
  const { proposal } = await findProposal(db, rubricId, (one) => one.version === version);
  return proposal.problem ?? (await rubricAt(db, version)).source;
}

export async function versionDetail(
  connection: Connection,
  rubricId: string,
  proposalId: string,
): Promise<VersionDetail> {
  const db = await connection.ledger();
  const { proposal, earlier } = await findProposal(db, rubricId, ({ id }) => id === proposalId);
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
