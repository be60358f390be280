// A rubric is one in all the worktrees and clones of its repository, so that a new checkout is no way round its owners.
import { existsSync } from 'node:fs';
import { hostname } from 'node:os';
import { join, relative, resolve } from 'node:path';
import type { Db } from '../ledger/ledger.js';
import type { Proposal } from '../ledger/rubric-versions.js';
import {
  pathInRepositoryOf,
  pathsToLookAt,
  placesAt,
  rubricById,
  rubricByPath,
  type RubricRecord,
  savePlace,
} from '../ledger/rubrics.js';
import {
  areCommitted,
  checkoutAround,
  headOf,
  isAncestor,
  lastChangeOf,
  namesOf,
  type Repository,
} from '../workspace/git/repository.js';
import { type Reading, realPathOf } from './load.js';
import type { Rubric } from './rubric.js';

/** A path in a repository. */
export interface Place {
  repository: Repository;
  path: string;
}

export async function placeOf(file: string): Promise<Place | null> {
  const root = await checkoutAround(file);
  return root === null ? null : { repository: { location: root, host: hostname() }, path: relative(root, file) };
}

/** The rubric that a file is, or would join at its first use. */
export async function knownRubric(db: Db, file: string): Promise<RubricRecord | null> {
  const bound = await rubricByPath(db, file);
  const place = bound ? null : await placeOf(file);
  return place ? rubricIn(db, place) : bound;
}

/** The rubric that a file is, or is a copy of. `version` is what the file holds, if anything. */
export async function rubricOrOriginal(db: Db, file: string, version?: string): Promise<RubricRecord | null> {
  return (await knownRubric(db, file)) ?? originalOf(db, await placeOf(file), version);
}

/** The rubric at a path of a repository, in whichever checkout it was used. */
export async function rubricIn(db: Db, { repository, path }: Place): Promise<RubricRecord | null> {
  // A checkout may have gained a remote, or a commit of its rubric, since it was last looked at.
  for (const known of await pathsToLookAt(db, path)) if (existsSync(known)) await locate(db, known);
  const places = await placesAt(db, path);
  if (places.length === 0) return null;

  const names = await namesOf(repository);
  const same = places.find(({ repositories }) => repositories.some((name) => names.includes(name)));
  return same ? rubricById(db, same.rubricId) : null;
}

/**
 * Where no remote leads to it, only history tells a copy: it has the commit that gave the original its rubric. That
 * matters only where owners would be passed by, so not where the copy holds their `version`.
 */
export async function originalOf(db: Db, place: Place | null, version?: string): Promise<RubricRecord | null> {
  if (!place || place.repository.host === null) return null;
  const history = { cwd: place.repository.location, asUser: true };
  const owned: RubricRecord[] = [];
  for (const { rubricId, rubricCommit, hasOwners } of await placesAt(db, place.path)) {
    if (!hasOwners || rubricCommit === null || !(await isAncestor(history, rubricCommit, 'HEAD'))) continue;
    owned.push(...[await rubricById(db, rubricId)].filter((record) => record !== null));
  }
  return owned.some((one) => one.version === version) ? null : (owned[0] ?? null);
}

/** Notes where in git a known file stands. */
export async function locate(db: Db, path: string): Promise<void> {
  const root = await checkoutAround(path);
  if (root === null) return savePlace(db, path, { repositories: [], pathInRepository: null, rubricCommit: null });
  const [repositories, lastChange] = await Promise.all([
    namesOf({ location: root, host: hostname() }),
    lastChangeOf(root, [path]),
  ]);
  await savePlace(db, path, { repositories, pathInRepository: relative(root, path), rubricCommit: lastChange || null });
}

/** Whether a file is gone with the whole checkout that held it, as when a worktree is removed. That edits nothing. */
export async function isCheckoutGone(db: Db, path: string): Promise<boolean> {
  const inRepository = existsSync(path) ? null : await pathInRepositoryOf(db, path);
  return inRepository !== null && !existsSync(join(path.slice(0, -inRepository.length), '.git'));
}

/** The commit that is checked out around a file. Empty where there is none. */
export async function commitAround(path: string): Promise<string> {
  const root = await checkoutAround(path);
  return root === null ? '' : headOf(root);
}

/** Whether a file differs from the approved version only because its checkout is on an older branch. */
export async function isOlderCheckout(reading: Reading, approved: Rubric, proposals: Proposal[]): Promise<boolean> {
  const { path } = reading;
  const root = await checkoutAround(path);
  const filesOf = (rubric: Rubric | null): string[] =>
    [path, ...Object.keys(rubric?.files ?? {}).map((name) => resolve(path, '..', name))].map(realPathOf);
  if (root === null || !(await areCommitted(root, [...filesOf(approved), ...filesOf(reading.rubric)]))) return false;

  const lastChange = await lastChangeOf(root, filesOf(approved));
  // The branch is older than the file itself.
  if (lastChange === '') return (await lastChangeOf(root, [path], '--all')) !== '';
  for (const { state, commit, path: seenAt } of proposals.toReversed()) {
    if (state !== 'approved' || !commit) continue;
    // A clone that was never fetched lacks the later commit, which the checkout that proposed it has.
    for (const one of new Set([root, await checkoutAround(seenAt)]))
      if (one !== null && (await isAncestor({ cwd: one, asUser: true }, lastChange, commit))) return true;
  }
  return false;
}
