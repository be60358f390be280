import { LRUCache } from 'lru-cache';
import { EDIT_PREFIX, WAKE_SIGNAL } from '../../workflows/loop/names.js';
import type { EditState } from '../../workflows/loop/state.js';
import { RELEASE } from '../common/package.js';
import { type Rubric, withDefaults } from '../rubric/rubric.js';
import type { LoopSpec } from '../spec/spec.js';
import { type Db, json, NOW } from './ledger.js';
import { addWorkflow, wake } from './outbox.js';

// Every content that a rubric has had, and the proposals that brought them.

/** A version names its content, and a release its parser, so what was read once stays right. */
const recent = new LRUCache<string, Rubric>({ max: 32 });

export async function saveVersion(db: Db, rubric: Rubric): Promise<void> {
  const { version } = rubric;
  if (await db.selectFrom('rubricVersions').select('version').where('version', '=', version).executeTakeFirst()) return;
  await db
    .insertInto('rubricVersions')
    .values({ version, rubric: json(rubric), release: RELEASE })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

/** The version as that release has read it, or null where it has not. */
export function parsedBy(db: Db, version: string, release: string): Promise<Rubric | null> {
  return remembered(`${version} ${release}`, () => {
    const first = db
      .selectFrom('rubricVersions')
      .select('rubric')
      .where((eb) => eb.and({ version, release }));
    const later = db
      .selectFrom('rubricParses')
      .select('rubric')
      .where((eb) => eb.and({ version, release }));
    return first.unionAll(later).executeTakeFirst();
  });
}

export async function saveParse(db: Db, rubric: Rubric): Promise<void> {
  await db
    .insertInto('rubricParses')
    .values({ version: rubric.version, release: RELEASE, rubric: json(rubric) })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

/** A version as it was first stored. That serves to govern it; a loop's judges get `rubricOfLoop`. */
export async function rubricAt(db: Db, version: string): Promise<Rubric> {
  const rubric = await remembered(version, () =>
    db.selectFrom('rubricVersions').select('rubric').where('version', '=', version).executeTakeFirst(),
  );
  if (!rubric) throw new Error(`The ledger has no rubric version ${version}.`);
  return rubric;
}

/** A version as the release that runs a loop reads it, with only the judges that the loop has. */
export async function rubricOfLoop(
  db: Db,
  loop: { id: string; release: string; spec: Pick<LoopSpec, 'contract' | 'continues'> },
  version: string,
): Promise<Rubric> {
  const parsed = (await parsedBy(db, version, loop.release)) ?? (await rubricAt(db, version));
  const rubric = await withAdmittedChecks(db, parsed, [loop.id, loop.spec.continues ?? loop.id]);
  return loop.spec.contract.judges === 'gate' ? { ...rubric, items: [], evidence: null, policy: null } : rubric;
}

/** The first run of the base settles which checks with `ifBasePasses` count, also for a loop that continues it. */
async function withAdmittedChecks(db: Db, rubric: Rubric, loopIds: string[]): Promise<Rubric> {
  if (!rubric.checks.some(({ ifBasePasses }) => ifBasePasses)) return rubric;
  const first = await db
    .selectFrom('verdicts')
    .select('testsRun')
    .where('loopId', 'in', loopIds)
    .where('version', '=', rubric.version)
    .where('testsRun', 'is not', null)
    .orderBy('createdAt')
    .executeTakeFirst();
  const baselines = first?.testsRun;
  if (!baselines) return rubric;
  const leftOut = rubric.checks.filter(({ name, ifBasePasses }) => ifBasePasses && !baselines[name]);
  const checks = rubric.checks
    .filter((check) => !leftOut.includes(check))
    .map((check) => (check.ifBasePasses ? { ...check, isAdmitted: true as const } : check));
  return { ...rubric, checks, leftOut };
}

async function remembered(key: string, read: () => Promise<{ rubric: Rubric } | undefined>): Promise<Rubric | null> {
  const known = recent.get(key);
  if (known) return known;
  const row = await read();
  if (!row) return null;
  const rubric = withDefaults(row.rubric);
  recent.set(key, rubric);
  return rubric;
}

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
  state: EditState;
  /** Null for the first version, which is accepted at first use. */
  decidedBy: string | null;
  createdAt: string;
  decidedAt: string | null;
}

/** Oldest first. */
export async function proposalsOf(db: Db, rubricId: string): Promise<Proposal[]> {
  const rows = await db
    .selectFrom('proposals')
    .select(['id', 'version', 'problem', 'path', 'host', 'seenAtCommit as commit', 'explicit', 'state'])
    .select(['decidedBy', 'createdAt', 'decidedAt'])
    .where('rubricId', '=', rubricId)
    .orderBy('seq')
    .execute();
  return rows.map((row) => ({
    ...row,
    createdAt: row.createdAt.toISOString(),
    decidedAt: row.decidedAt?.toISOString() ?? null,
  }));
}

export async function findProposal(
  db: Db,
  id: string,
): Promise<{ rubricId: string; version: string; state: EditState } | null> {
  return (
    (await db
      .selectFrom('proposals')
      .select(['rubricId', 'version', 'state'])
      .where((eb) => eb(eb.cast('id', 'text'), '=', id))
      .executeTakeFirst()) ?? null
  );
}

/** One that is pending gets a workflow, which waits for an owner. */
export async function insertProposal(
  db: Db,
  rubricId: string,
  proposal: Omit<Proposal, 'id' | 'decidedBy' | 'createdAt' | 'decidedAt'>,
): Promise<void> {
  const { version, problem, path, host, commit, explicit, state } = proposal;
  const { id } = await db
    .insertInto('proposals')
    .values({ rubricId, version, problem, path, host, seenAtCommit: commit, explicit, state })
    .returning('id')
    .executeTakeFirstOrThrow();
  if (state === 'pending') await addWorkflow(db, { id: EDIT_PREFIX + id, kind: 'rubric-edit', taskQueue: null });
}

/** Its workflow is woken, since the decision may have come another way. */
export async function closeProposal(db: Db, id: string, state: EditState, by: string | null): Promise<void> {
  await db.updateTable('proposals').set({ state, decidedBy: by, decidedAt: NOW }).where('id', '=', id).execute();
  await wake(db, [EDIT_PREFIX + id], WAKE_SIGNAL, { state });
}

export async function saveCommit(db: Db, proposalId: string, commit: string): Promise<void> {
  await db.updateTable('proposals').set({ seenAtCommit: commit }).where('id', '=', proposalId).execute();
}
