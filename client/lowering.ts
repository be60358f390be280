import { IN_ADVANCE } from '../workflows/loop/signals.js';
import { InputError } from '../lib/common/errors.js';
import type { Db } from '../lib/ledger/ledger.js';
import { loopOf, type LoopRecord } from '../lib/ledger/loops.js';
import { type FirstNote, notesOf } from '../lib/ledger/notes.js';
import { continuationsOf } from '../lib/ledger/relatives.js';
import { rubricAt, rubricOfLoop } from '../lib/ledger/rubric-versions.js';
import { checkSender } from '../lib/rubric/acts/owners.js';
import { signedText } from '../lib/rubric/acts/signature.js';
import { knownRubric } from '../lib/rubric/identity.js';
import { haveSameReviewers, type Judging, type LoopSpec } from '../lib/spec/spec.js';
import { prepareAct } from './acts.js';
import type { ActOptions } from './api.js';
import type { Connection } from './connection.js';
import type { PreparedLoop } from './prepare.js';
import { registerRubric } from './register-rubric.js';

// A loop that goes on from another's draft meets the same bar, unless an owner chooses a lower one.

/**
 * What an owner has to choose for `now` to go on from `old`, in words, or null. The loops that have continued `old`
 * count too, or going back to it would undo what an owner has asked of them.
 */
export async function loweringOf(db: Db, old: LoopRecord, now: PreparedLoop): Promise<string | null> {
  const options = new Map((await optionsBelow(db, old, now)).map((option) => [option, option]));
  for (const id of await continuationsOf(db, old.id)) {
    if (id === now.id) continue;
    for (const option of await optionsBelow(db, await loopOf(db, id), now))
      if (!options.has(option)) options.set(option, `${option} (unlike ${id})`);
    if ((await notesOf(db, id)).length > 0) options.set('notes', `none of the notes on ${id}`);
  }
  return options.size > 0 ? `lower the bar with ${[...options.values()].join(' and ')}` : null;
}

async function optionsBelow(db: Db, old: LoopRecord, now: PreparedLoop): Promise<string[]> {
  const rubric = await rubricOfLoop(db, old, old.standing.version);
  // A copy of the file is another rubric, which its owners' next edit would not reach.
  const file = now.spec.rubricFile;
  const rubricId = now.rubricId ?? (file && (await knownRubric(db, file.path))?.id);
  const isSame = old.rubricId && rubricId !== null ? old.rubricId === rubricId : rubric.version === now.rubric.version;
  return loweringOptions({ spec: old.spec, rubric }, { spec: now.spec, rubric: isSame ? rubric : now.rubric }, isSame);
}

export async function hasOwners(db: Db, version: string): Promise<boolean> {
  return (await rubricAt(db, version)).owners.length > 0;
}

/** Refuses a `run --from` that lowers the bar, unless git's user is an owner. */
export async function assertKeepsBar(connection: Connection, now: PreparedLoop): Promise<void> {
  const from = now.spec.continues === undefined ? now.spec.contract.given?.loop : undefined;
  if (from === undefined) return;
  const db = await connection.ledger();
  const old = await loopOf(db, from);
  const lowering = (await hasOwners(db, old.standing.version)) && (await loweringOf(db, old, now));
  if (!lowering) return;
  const { by } = await asOwner(connection, old, `start from ${from} and ${lowering}`, {}).catch((error: unknown) => {
    if (!(error instanceof InputError)) throw error;
    throw new InputError(
      `${error.message} Repeat that loop's options, or use \`countersign continue ${from}\`, which keeps them.`,
    );
  });
  now.warnings.push(`${by} chose to ${lowering}.`);
}

/** Writers and reviewers take a note for an owner's word, so it needs what `revise` needs. So does a lower bar. */
export function asOwner(
  connection: Connection,
  old: LoopRecord,
  what: string,
  options: ActOptions,
): Promise<FirstNote> {
  return ownersAct(connection, { kind: 'revise', loopId: old.id, version: old.standing.version }, what, options);
}

/** The act that a loop's `--allow` is. The approved version's owners count, whatever the rubric's file says now. */
export async function allowInAdvance(connection: Connection, loop: PreparedLoop): Promise<FirstNote | undefined> {
  if (!loop.allowedBy) return undefined;
  const { rubricVersion } = await (await connection.ledger()).transaction((db) => registerRubric(db, loop));
  const act = { kind: 'allow', loopId: loop.id, version: rubricVersion } as const;
  const { isInherited, ...who } = loop.allowedBy;
  try {
    return await ownersAct(connection, act, 'give --allow', { ...who, note: loop.spec.allow?.join('\n') });
  } catch (error) {
    if (!isInherited || !(error instanceof InputError)) throw error;
    // Anyone may continue a loop, and choose its writer. An owner's leave is not theirs to use.
    loop.spec.allow = undefined;
    loop.warnings.push(`The old loop's --allow does not apply. ${error.message}`);
    return undefined;
  }
}

async function ownersAct(
  connection: Connection,
  { kind, loopId, version }: { kind: 'revise' | 'allow'; loopId: string; version: string },
  what: string,
  options: ActOptions,
): Promise<FirstNote> {
  const rubric = await rubricAt(await connection.ledger(), version);
  const subject = { loopId };
  const target = kind === 'allow' ? IN_ADVANCE : null;
  const act = await prepareAct(connection, { kind, target, subject, rubric }, options);
  const { verified, refusal } = await checkSender(rubric.owners, act, subject, true);
  if (refusal) throw new InputError(`Only an owner can ${what}, and ${refusal}.`);
  return {
    by: act.by,
    note: act.note ?? '',
    signed: verified ? { text: signedText(act, subject), signature: act.signature } : undefined,
  };
}

/** The options by which a draft could pass in the new loop, and not in the old one. */
function loweringOptions(old: Judging, now: Judging, isSameRubric: boolean): string[] {
  const [before, after] = [old.spec, now.spec];
  const dirOf = ({ source }: LoopSpec): string => (source.kind === 'repo' ? source.dir : '');
  return [
    !isSameRubric && 'another rubric',
    // Even a stronger reviewer is a second chance to pass.
    isSameRubric && !haveSameReviewers(old, now) && 'another reviewer',
    before.shipIt === 'required' && after.shipIt !== 'required' && `--ship-it ${after.shipIt}`,
    after.unprotect.some((glob) => !before.unprotect.includes(glob)) && '--unprotect',
    (after.allow ?? []).some((glob) => !before.allow?.includes(glob)) && '--allow',
    after.allowFailing === true && !before.allowFailing && '--allow-failing',
    after.sandbox === 'off' && before.sandbox !== 'off' && '--sandbox off',
    dirOf(after) !== dirOf(before) && 'another --dir',
  ].filter((option) => option !== false);
}
