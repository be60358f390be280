import type { Db } from '../../ledger/ledger.js';
import type { LoopRecord } from '../../ledger/loops.js';
import { allowInAdvanceOf } from '../../ledger/notes.js';
import type { Owner } from '../rubric.js';
import { keysOf, needsSignature, whyUnable } from './owners.js';
import { verify } from './signature.js';

/** A loop's `--allow`, for as long as it would still count: its giver is an owner, with the key that signed it. */
export async function allowedInAdvance(
  db: Db,
  { id, spec }: LoopRecord,
  owners: Owner[],
): Promise<string[] | undefined> {
  const act = spec.allow && (await allowInAdvanceOf(db, id));
  if (!act || whyUnable(owners, { by: act.by, kind: 'allow', canSign: true }) !== null) return undefined;
  if (!needsSignature(owners, 'allow')) return spec.allow;
  const { signedText, signature } = act;
  for (const key of keysOf(owners, act.by))
    if (signedText && signature && (await verify(signedText, signature, key))) return spec.allow;
  return undefined;
}
