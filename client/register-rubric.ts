import { relative } from 'node:path';
import { isWithin } from '../lib/common/paths.js';
import type { Db } from '../lib/ledger/ledger.js';
import type { NewLoop } from '../lib/ledger/loops.js';
import { rubricAt, saveVersion } from '../lib/ledger/rubric-versions.js';
import { lockRegistry, lockRubric, rubricByName, type RubricRecord } from '../lib/ledger/rubrics.js';
import { isBuiltin } from '../lib/rubric/builtin.js';
import { originalOf, rubricIn, rubricOrOriginal } from '../lib/rubric/identity.js';
import { readAgain, readingOf } from '../lib/rubric/load.js';
import { observe, pathInLedger } from '../lib/rubric/observe.js';
import type { LoopSpec } from '../lib/spec/spec.js';
import { assertNoBuiltinOptions } from './choose-rubric.js';
import type { PreparedLoop } from './prepare.js';

export type Registered = Pick<NewLoop, 'spec' | 'rubricId' | 'rubricVersion'> & { warning: string | null };

/** Accepts the rubric at its first use, and notices an edit otherwise. */
export async function registerRubric(db: Db, prepared: PreparedLoop): Promise<Registered> {
  const { spec, rubric, rubricId, givenPath } = prepared;
  if (rubricId !== undefined) {
    // Nothing watches a rubric while no loop of it runs.
    const reading = await readAgain(spec.rubricFile);
    if (reading) await observe(db, reading);
    return { spec, rubricId, rubricVersion: (await lockRubric(db, rubricId)).version, warning: null };
  }
  if (spec.rubricFile) {
    // To tell whose a link is may write rows, and the registry's lock has to come before theirs.
    if (givenPath !== undefined && givenPath !== spec.rubricFile.path) await lockRegistry(db);
    const path = await pathInLedger(db, givenPath ?? spec.rubricFile.path);
    const { version, ...observed } = await observe(db, readingOf(path, rubric));
    return { spec: { ...spec, rubricFile: { ...spec.rubricFile, path } }, ...observed, rubricVersion: version };
  }
  // A copy that is committed somewhere is held to what the owners approved.
  const known = await approvedTwin(db, prepared);
  if (known) {
    const warning =
      known.version === rubric.version
        ? null
        : `${spec.rubricLabel} is not the approved version, which applies in its place.`;
    return { spec, rubricId: known.id, rubricVersion: known.version, warning };
  }
  const missing = await missingDefault(db, prepared);
  if (missing?.hasOwners) return inPlaceOfBuiltin(spec, missing);
  await saveVersion(db, rubric);
  const builtin = spec.rubricLabel;
  const warning =
    missing &&
    `Earlier loops used ${missing.place}, which is gone, so the built-in rubric "${builtin}" applies. Restore the file, or add --rubric ${builtin}.`;
  return { spec, rubricId: null, rubricVersion: rubric.version, warning };
}

async function approvedTwin(db: Db, { spec, rubric }: PreparedLoop): Promise<RubricRecord | null> {
  const { source, rubricLocation, rubricLabel } = spec;
  const isCommitted = source.kind === 'repo' && rubricLocation?.inSource === true && !isBuiltin(rubricLabel);
  const place = isCommitted ? { repository: source, path: rubricLocation.path } : null;
  const byPlace = place && ((await rubricIn(db, place)) ?? (await originalOf(db, place, rubric.version)));
  return byPlace ?? (rubric.name === null ? null : rubricByName(db, rubric.name));
}

interface Missing {
  place: string;
  record: RubricRecord;
  hasOwners: boolean;
}

/** A default rubric that the ledger knows, and that this checkout does not have. */
async function missingDefault(db: Db, { lookedAt = [] }: PreparedLoop): Promise<Missing | null> {
  for (const place of lookedAt) {
    const record = await rubricOrOriginal(db, await pathInLedger(db, place));
    if (record) return { place, record, hasOwners: (await rubricAt(db, record.version)).owners.length > 0 };
  }
  return null;
}

/** To delete a rubric is to lower the bar, which takes an owner. */
function inPlaceOfBuiltin(spec: LoopSpec, { place, record }: Missing): Registered {
  assertNoBuiltinOptions({ ...spec.builtinOptions, rubric: place });
  const { source } = spec;
  const path = source.kind === 'repo' && isWithin(place, source.location) ? relative(source.location, place) : null;
  return {
    spec: { ...spec, rubricLabel: path ?? place, rubricLocation: path === null ? null : { path, inSource: true } },
    rubricId: record.id,
    rubricVersion: record.version,
    warning: `${place} is gone, so the version that its owners approved applies. For the built-in rubric, add --rubric ${spec.rubricLabel}.`,
  };
}
