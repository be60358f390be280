import type { Db } from './ledger.js';

export interface Proposal {
  id: string;
  version: string;
  /** Why the file could not be read. Such a proposal can be rejected, never approved. */
  problem: string | null;
  path: string;
  host: string;
  /** The commit that was checked out there. Empty where there was none, and null where nobody has looked. */
  commit: string | null;
  /** Whether `rubric propose` sent it. */
  explicit: boolean;
  state: 'pending' | 'approved' | 'rejected' | 'withdrawn';
  /** Null for the first version, which is accepted at first use. */
  decidedBy: string | null;
  createdAt: string;
  decidedAt: string | null;
}

/** Oldest first. */
export async function proposalsOf(db: Db, rubricId: string): Promise<Proposal[]> {
  const rows = await db.query<Omit<Proposal, 'createdAt' | 'decidedAt'> & { createdAt: Date; decidedAt: Date | null }>(
    `SELECT id, version, problem, path, host, seen_at_commit AS commit, explicit, state, decided_by AS "decidedBy", created_at AS "createdAt",
            decided_at AS "decidedAt" FROM proposals WHERE rubric_id = $1 ORDER BY seq`,
    [rubricId],
  );
  return rows.map((row) => ({
    ...row,
    createdAt: row.createdAt.toISOString(),
    decidedAt: row.decidedAt?.toISOString() ?? null,
  }));
}

export async function insertProposal(
  db: Db,
  rubricId: string,
  {
    version,
    problem,
    path,
    host,
    commit,
    explicit,
    state,
  }: Omit<Proposal, 'id' | 'decidedBy' | 'createdAt' | 'decidedAt'>,
): Promise<void> {
  await db.query(
    'INSERT INTO proposals (rubric_id, version, problem, path, host, seen_at_commit, explicit, state) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)',
    [rubricId, version, problem, path, host, commit, explicit, state],
  );
}

export async function closeProposal(db: Db, id: string, state: Proposal['state'], by: string | null): Promise<void> {
  await db.query('UPDATE proposals SET state = $2, decided_by = $3, decided_at = now() WHERE id = $1', [id, state, by]);
}

export async function saveCommit(db: Db, proposalId: string, commit: string): Promise<void> {
  await db.query('UPDATE proposals SET seen_at_commit = $2 WHERE id = $1', [proposalId, commit]);
}
