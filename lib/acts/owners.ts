import { messageOf } from '../common/errors.js';
import type { ActRequest } from '../loop/acts.js';
import type { Owner } from '../types/rubric.js';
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

/**
 * Whether an act comes from one of the approved version's owners. `suspect` says that the loop's own command could
 * have sent it, and that the client has not recorded it.
 */
export async function checkSender(
  owners: Owner[],
  act: ActRequest,
  subject: Subject,
  suspect: boolean,
): Promise<Sender> {
  const named = owners.filter(({ name }) => name.toLowerCase() === act.by.toLowerCase());
  if (owners.length > 0 && named.length === 0) return refused(`${act.by} is not an owner of the rubric`);
  if (!needsSignature(owners, act.kind)) {
    const advice = 'send it with the CLI or the library, or when the loop waits';
    return suspect
      ? refused(`it is unsigned, and came while the loop's own command was running: ${advice}`)
      : { verified: false, refusal: null };
  }

  const keys = named.flatMap(({ key }) => (key ? [key] : []));
  if (keys.length === 0) return refused(`the rubric needs a signature, and has no key for ${act.by}`);
  if (!act.signature) return refused("the rubric needs an owner's signature: give --key, or set git's user.signingkey");
  // A note may come before there is any draft.
  if (!act.target && act.kind !== 'revise') return refused('a signed act must name its draft or version');
  try {
    for (const key of keys) {
      if (await verify(signedText(act, subject), act.signature, key)) return { verified: true, refusal: null };
    }
  } catch (error) {
    return refused(`the worker cannot check the signature: ${messageOf(error)}`);
  }
  return refused(`the signature was not made by ${act.by} for this act`);
}
