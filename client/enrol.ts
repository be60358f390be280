import type { Db } from '../lib/ledger/ledger.js';
import type { NewLoop } from '../lib/ledger/loops.js';
import { saveVersion } from '../lib/ledger/rubric-versions.js';
import { lockRubric, rubricByName, rubricByPath } from '../lib/ledger/rubrics.js';
import { observe, pathInLedger } from '../lib/rubric/observe.js';
import { readAgain, readingOf } from '../lib/rubric/reading.js';
import type { PreparedLoop } from './prepare.js';

type Enrolled = Pick<NewLoop, 'spec' | 'rubricId' | 'rubricVersion'> & { warning: string | null };

/** Accepts the rubric at its first use, and notices an edit otherwise. */
export async function enrol(
  db: Db,
  { spec, rubric, rubricId, givenPath, lookedAt = [] }: PreparedLoop,
): Promise<Enrolled> {
  if (rubricId !== undefined) {
    // Nothing watches a rubric while no loop of it runs.
    const reading = await readAgain(spec.rubricFile);
    if (reading) await observe(db, reading);
    return { spec, rubricId, rubricVersion: (await lockRubric(db, rubricId)).version, warning: null };
  }
  if (spec.rubricFile) {
    const path = await pathInLedger(db, givenPath ?? spec.rubricFile.path);
    const { version, ...observed } = await observe(db, readingOf(path, rubric));
    return { spec: { ...spec, rubricFile: { ...spec.rubricFile, path } }, ...observed, rubricVersion: version };
  }
  // A name is global, so a copy that is committed somewhere is held to what the owners approved.
  const named = rubric.name === null ? null : await rubricByName(db, rubric.name);
  if (!named) await saveVersion(db, rubric);
  const differs = named && named.version !== rubric.version;
  const warning = differs
    ? `${spec.rubricLabel} is not the approved version of "${named.name}", which applies in its place.`
    : await deletedDefault(db, lookedAt, spec.rubricLabel);
  return { spec, rubricId: named?.id ?? null, rubricVersion: named?.version ?? rubric.version, warning };
}

async function deletedDefault(db: Db, places: string[], builtin: string): Promise<string | null> {
  for (const place of places) {
    if (!(await rubricByPath(db, await pathInLedger(db, place)))) continue;
    return `Earlier loops used ${place}, which is gone, so the built-in rubric "${builtin}" applies. Restore the file, or add --rubric ${builtin}.`;
  }
  return null;
}
