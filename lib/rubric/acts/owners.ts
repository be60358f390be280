import type { ActRequest } from '../../../workflows/loop/signals.js';
import { messageOf } from '../../common/errors.js';
import type { Owner } from '../rubric.js';
import { signedText, type Subject, verify } from './signature.js';

export interface Sender {
  verified: boolean;
  /** Why the act does not count, or null if it does. */
  refusal: string | null;
}

const refused = (refusal: string): Sender => ({ verified: false, refusal });

export function needsSignature(owners: Owner[], kind: ActRequest['kind']): boolean {
  return kind !== 'retry' && owners.some((owner) => owner.key !== null);
}

/** Why no act of this kind from this person can count, whatever it says. Null where one can. */
export function whyUnable(
  owners: Owner[],
  { by, kind, canSign }: Pick<ActRequest, 'by' | 'kind'> & { canSign: boolean },
): string | null {
  if (owners.length > 0 && ownersNamed(owners, by).length === 0) return `${by} is not an owner of the rubric`;
  if (!needsSignature(owners, kind)) return null;
  if (keysOf(owners, by).length === 0) return `the rubric needs a signature, and has no key for ${by}`;
  return canSign ? null : "the rubric needs an owner's signature: give --key, or set git's user.signingkey";
}

/** Who could ship and approve before an edit, and cannot after it. */
export function lockOuts(before: Owner[], after: Owner[]): string[] {
  const can = (owners: Owner[], by: string): boolean => whyUnable(owners, { by, kind: 'ship', canSign: true }) === null;
  const names = [...new Set([...before, ...after].map(({ name }) => name))];
  const sentences = names
    .filter((name) => can(before, name) && !can(after, name))
    .map((name) =>
      ownersNamed(after, name).length > 0
        ? `${name} can no longer ship or approve: that needs a signature, and the rubric has no key for them.`
        : `${name} can no longer ship or approve: they are no longer an owner.`,
    );
  const able = names.filter((name) => can(after, name));
  if (needsSignature(after, 'ship') && !needsSignature(before, 'ship'))
    return [
      `Only ${able.join(', ')} can ship or approve from then on, and only by signing with their key.`,
      ...sentences,
    ];
  const hasFirstOwners = before.length === 0 && after.length > 0;
  return hasFirstOwners ? [`Only ${able.join(', ')} can ship or approve from then on.`, ...sentences] : sentences;
}

function ownersNamed(owners: Owner[], name: string): Owner[] {
  return owners.filter((owner) => owner.name.toLowerCase() === name.toLowerCase());
}

export function keysOf(owners: Owner[], name: string): string[] {
  return ownersNamed(owners, name).flatMap(({ key }) => key ?? []);
}

const NOT_VOUCHED_FOR =
  'anyone can send a signal, so it needs the loop\'s present "ticket", which `countersign status ID --json` gives';

/**
 * Whether an act counts as one of the approved version's owners'. It `isVouchedFor` where the ledger recorded it, it has
 * the loop's ticket, or Temporal is trusted. Any other has to be signed.
 */
export async function checkSender(
  owners: Owner[],
  act: ActRequest,
  subject: Subject,
  isVouchedFor: boolean,
): Promise<Sender> {
  const unable = whyUnable(owners, { ...act, canSign: Boolean(act.signature) });
  if (unable) return refused(unable);
  if (isVouchedFor && !needsSignature(owners, act.kind)) return { verified: false, refusal: null };
  if (!act.signature || keysOf(owners, act.by).length === 0) return refused(NOT_VOUCHED_FOR);

  // A note may come before there is any draft, and a retry names none.
  if (!act.target && act.kind !== 'revise' && act.kind !== 'retry')
    return refused('a signed act must name its draft or version');
  try {
    for (const key of keysOf(owners, act.by)) {
      if (await verify(signedText(act, subject), act.signature, key)) return { verified: true, refusal: null };
    }
  } catch (error) {
    return refused(`the worker cannot check the signature: ${messageOf(error)}`);
  }
  return refused(`the signature was not made by ${act.by} for this act`);
}
