import { LRUCache } from 'lru-cache';
import { RELEASE } from '../package.js';
import type { LoopSpec } from '../types/options.js';
import { type Rubric, withDefaults } from '../types/rubric.js';
import { type Db, json } from './ledger.js';

/** A version names its content, and a release its parser, so what was read once stays right. */
const recent = new LRUCache<string, Rubric>({ max: 32 });

export async function saveVersion(db: Db, rubric: Rubric): Promise<void> {
  const known = await db.query('SELECT FROM rubric_versions WHERE version = $1', [rubric.version]);
  if (known.length > 0) return;
  const sql = 'INSERT INTO rubric_versions (version, rubric, release) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING';
  await db.query(sql, [rubric.version, json(rubric), RELEASE]);
}

/** The version as that release has read it, or null where it has not. */
export async function parsedBy(db: Db, version: string, release: string): Promise<Rubric | null> {
  const sql = `SELECT rubric FROM rubric_versions WHERE version = $1 AND release = $2
               UNION ALL SELECT rubric FROM rubric_parses WHERE version = $1 AND release = $2`;
  return read(db, sql, [version, release]);
}

export async function saveParse(db: Db, rubric: Rubric, release: string): Promise<void> {
  const sql = 'INSERT INTO rubric_parses (version, release, rubric) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING';
  await db.query(sql, [rubric.version, release, json(rubric)]);
}

/** A version as it was first stored. That serves to govern it; a loop's judges get `rubricOfLoop`. */
export async function rubricAt(db: Db, version: string): Promise<Rubric> {
  const rubric = await read(db, 'SELECT rubric FROM rubric_versions WHERE version = $1', [version]);
  if (!rubric) throw new Error(`The ledger has no rubric version ${version}.`);
  return rubric;
}

/** A version as the release that started the loop reads it, so that no upgrade moves the bar in mid-loop. */
export async function rubricOfLoop(
  db: Db,
  loop: { release: string; spec?: Pick<LoopSpec, 'merge'> },
  version: string,
): Promise<Rubric> {
  const rubric = (await parsedBy(db, version, loop.release)) ?? (await rubricAt(db, version));
  // The other judges have passed each part, so a combination meets the checks alone.
  return loop.spec?.merge?.kind === 'gate' ? { ...rubric, items: [], evidence: null, policy: null } : rubric;
}

async function read(db: Db, sql: string, key: string[]): Promise<Rubric | null> {
  const known = recent.get(key.join(' '));
  if (known) return known;
  const [row] = await db.query<{ rubric: Rubric }>(sql, key);
  if (!row) return null;
  const rubric = withDefaults(row.rubric);
  recent.set(key.join(' '), rubric);
  return rubric;
}
