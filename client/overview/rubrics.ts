import { existsSync } from 'node:fs';
import { whyUnable } from '../../lib/acts/owners.js';
import type { Db } from '../../lib/ledger/ledger.js';
import { proposalsOf, rubricAt } from '../../lib/ledger/rubric-versions.js';
import { allRubrics, type RubricRecord } from '../../lib/ledger/rubrics.js';
import { RubricFileReader } from '../../lib/rubric/file-reader.js';
import { isNewContent } from '../../lib/rubric/observe.js';
import type { Connection } from '../connection.js';
import type { Actor } from '../identity.js';
import { rubricStatus } from '../rubrics.js';
import { pageOfLoops } from './page.js';
import type { RubricDetail, RubricSummary } from './views.js';

const files = new RubricFileReader();

/** Those with an undecided edit come first. */
export async function rubricsOf(connection: Connection): Promise<RubricSummary[]> {
  const ledger = await connection.ledger();
  const summaries: RubricSummary[] = [];
  for (const record of await allRubrics(ledger)) {
    const { pendingId, ...rubric } = record;
    summaries.push({ ...rubric, isEdited: pendingId !== null || (await hasUnseenEdit(ledger, record)) });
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

export async function rubricDetail(connection: Connection, id: string, actor: Actor): Promise<RubricDetail> {
  const ledger = await connection.ledger();
  const status = await rubricStatus(connection, { id });
  const { source: _source, body: _body, files: _files, ...approved } = await rubricAt(ledger, status.version);
  const { loops: summaries } = await pageOfLoops(ledger, { ids: status.loops });
  return { ...status, approved, summaries, unable: whyUnable(approved.owners, { ...actor, kind: 'approve' }) };
}
