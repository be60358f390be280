import { basename, dirname, join } from 'node:path';
import type { Reason } from '../../workflows/loop/status.js';
import { InputError } from '../common/errors.js';
import { short } from '../common/text.js';
import { warn, withdrawFileWarnings, withdrawWarnings } from '../ledger/events.js';
import type { Db } from '../ledger/ledger.js';
import {
  closeProposal,
  insertProposal,
  type Proposal,
  proposalsOf,
  rubricAt,
  saveCommit,
  saveVersion,
} from '../ledger/rubric-versions.js';
import {
  bindPath,
  governedLoops,
  insertRubric,
  lockRegistry,
  lockRubric,
  rubricByName,
  rubricByPath,
} from '../ledger/rubrics.js';
import { recordStatus } from '../ledger/status.js';
import {
  commitAround,
  isCheckoutGone,
  isOlderCheckout,
  knownRubric,
  locate,
  originalOf,
  placeOf,
  rubricOrOriginal,
} from './identity.js';
import { type Reading, readingOf, realPathOf } from './load.js';
import type { Rubric } from './rubric.js';

interface Observed {
  rubricId: string;
  /** The approved version. */
  version: string;
  /** Set where the file holds an earlier or a rejected version. */
  warning: string | null;
}

/**
 * Brings the ledger in line with what a rubric's file holds: a first use is accepted, new content becomes the
 * proposal, and an undone edit is withdrawn. `explicit` proposes even content that was decided on before.
 * Call it in a transaction.
 */
export async function observe(db: Db, seen: Reading, explicit = false): Promise<Observed> {
  const { id: rubricId, version } = await lockRubric(db, await identify(db, seen));
  const reading = (await isCheckoutGone(db, seen.path)) ? readingOf(seen.path, await rubricAt(db, version)) : seen;
  const proposals = await proposalsOf(db, rubricId);
  const pending = proposals.find(({ state }) => state === 'pending');
  const decided = decisionOn(proposals, reading.version);
  if (reading.version === version && decided?.commit === null)
    await saveCommit(db, decided.id, await commitAround(reading.path));
  const isEdit = reading.version !== version && (explicit || (await isNewContent(db, reading, version, proposals)));
  // A clone that still holds the approved text must not withdraw another clone's edit.
  const ownsPending = pending?.path === reading.path && pending.host === reading.host;
  if (explicit && pending && !ownsPending && pending.version !== reading.version) {
    const other = `${short(pending.version)}, from ${pending.path} on ${pending.host}`;
    throw new InputError(
      `Another edit of this rubric waits for an owner: ${other}. Propose yours once that is decided.`,
    );
  }

  if (pending?.version !== reading.version && (pending ? ownsPending : isEdit)) {
    if (pending) await closeProposal(db, pending.id, 'withdrawn', null);
    if (pending && !pending.problem) await replaceWarnings(db, rubricId, { from: pending.version, to: version });
    if (isEdit && reading.rubric) await saveVersion(db, reading.rubric);
    if (isEdit)
      await insertProposal(db, rubricId, {
        ...reading,
        explicit,
        state: 'pending',
        commit: await commitAround(reading.path),
      });
    if (!isEdit) await endWaitsOnEdit(db, rubricId, { isNewVersion: false });
  }

  const isOutdated = !isEdit && reading.version !== version && pending?.version !== reading.version;
  const held = decided?.state === 'rejected' ? 'content that was rejected' : 'an earlier version';
  const warning = isOutdated
    ? `${reading.path} holds ${held}, so the approved version ${short(version)} applies. To change that: countersign rubric propose`
    : null;
  await withdrawFileWarnings(db, reading.path, warning);
  if (warning) for (const { id } of await governedLoops(db, rubricId)) await warn(db, id, warning, reading.path);
  return { rubricId, version, warning };
}

/** Whether a file that is not the approved version is an edit: nobody has decided on it, and it is not just older. */
export async function isNewContent(
  db: Db,
  reading: Reading,
  approved: string,
  proposals: Proposal[],
): Promise<boolean> {
  if (decisionOn(proposals, reading.version)) return false;
  if (proposals.some(({ state, version }) => state === 'pending' && version === reading.version)) return true;
  return !(await isOlderCheckout(reading, await rubricAt(db, approved), proposals));
}

function decisionOn(proposals: Proposal[], version: string): Proposal | undefined {
  return proposals.findLast((one) => one.version === version && ['approved', 'rejected'].includes(one.state));
}

/** The path that a file is known by: its real one, unless a link has taken the place of a known rubric. */
export async function pathInLedger(db: Db, given: string): Promise<string> {
  const place = join(realPathOf(dirname(given)), basename(given));
  const real = realPathOf(given);
  return place !== real && (await rubricOrOriginal(db, place)) ? place : real;
}

/** A known path stays bound to its rubric. An unknown one joins the rubric of its place or its name, or founds one. */
async function identify(db: Db, reading: Reading): Promise<string> {
  const known =
    (await rubricByPath(db, reading.path)) ?? (await lockRegistry(db).then(() => rubricByPath(db, reading.path)));
  if (known) return known.id;
  if (!reading.rubric) throw new InputError(reading.problem);
  const { name } = reading.rubric;
  const joined = (await knownRubric(db, reading.path)) ?? (name === null ? null : await rubricByName(db, name));
  const id = joined?.id ?? (await found(db, reading.path, reading.rubric));
  await bindPath(db, reading.path, id);
  await locate(db, reading.path);
  return id;
}

/**
 * A copy of an owned rubric begins at the version that those owners approved, so that what it holds is an edit. It is a
 * rubric of its own all the same, since it may be another project from the same template.
 */
async function found(db: Db, path: string, held: Rubric): Promise<string> {
  const original = await originalOf(db, await placeOf(path), held.version);
  const first = original ? { ...(await rubricAt(db, original.version)), name: null } : held;
  const id = await insertRubric(db, first);
  const commit = original ? '' : await commitAround(path);
  await insertProposal(db, id, { ...readingOf(path, first), explicit: false, state: 'approved', commit });
  return id;
}

/**
 * Shows as running the loops that the end of an edit lets go on, so that a `wait` which follows does not report the
 * wait that has just ended. The edit's workflow wakes them next.
 */
export async function endWaitsOnEdit(
  db: Db,
  rubricId: string,
  { isNewVersion }: { isNewVersion: boolean },
): Promise<void> {
  // A new version has each draft judged afresh, and may be the very mend that an error waited for.
  const over: (Reason | null)[] = isNewVersion
    ? ['rubric', 'base', 'ship', 'permission', 'evidence', 'error']
    : ['rubric'];
  for (const { id, reason } of await governedLoops(db, rubricId))
    if (over.includes(reason)) await recordStatus(db, id, { kind: 'working' });
}

/** What the parser said of one version is no longer true of a rubric's loops once another stands in its place. */
export async function replaceWarnings(
  db: Db,
  rubricId: string,
  { from, to }: { from: string; to: string },
): Promise<void> {
  const before = (await rubricAt(db, from)).warnings;
  const after = (await rubricAt(db, to)).warnings;
  const gone = before.filter((text) => !after.includes(text));
  const added = after.filter((text) => !before.includes(text));
  const loopIds = (await governedLoops(db, rubricId)).map(({ id }) => id);
  await withdrawWarnings(db, loopIds, gone);
  for (const text of added) for (const id of loopIds) await warn(db, id, text);
}
