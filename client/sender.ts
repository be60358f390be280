import { randomUUID } from 'node:crypto';
import { needsSignature } from '../lib/acts/owners.js';
import { sign, signedText, type Subject } from '../lib/acts/signature.js';
import { InputError } from '../lib/common/errors.js';
import { shownAct } from '../lib/ledger/acts.js';
import { type ActKind, type ActRequest, readSignal } from '../lib/loop/acts.js';
import type { Owner } from '../lib/types/rubric.js';
import type { Act } from '../lib/views/loop.js';
import type { ActOptions } from './api.js';
import type { Connection } from './connection.js';
import { signingKey, whoAmI } from './identity.js';

/** Longer than the local stack takes to bring a killed worker back. */
export const ANSWER_MS = 20_000;

/** An act in the user's name, signed where the owners have keys. Without a key it goes unsigned, to be refused on record. */
export async function prepareAct(
  connection: Connection,
  { kind, target, subject, owners }: { kind: ActKind; target: string | null; subject: Subject; owners: Owner[] },
  options: ActOptions,
): Promise<ActRequest & { id: string }> {
  const act = {
    kind,
    target,
    id: randomUUID(),
    by: await whoAmI(connection.cwd, options.as),
    note: options.note ?? null,
  };
  const { malformed } = readSignal(kind, { by: act.by, note: act.note });
  if (malformed) throw new InputError(`In this act, ${malformed}.`);
  const isSigned = needsSignature(owners, kind) && (target !== null || kind === 'revise');
  const key = isSigned ? await signingKey(connection.cwd, options.key) : null;
  return {
    ...act,
    signature: key && (await sign(signedText(act, subject), key, { mayAsk: connection.isAtTerminal })),
  };
}

/** Waits for a worker's ruling. Past the deadline `accepted` is still null, and the act stays queued. */
export async function answerTo(connection: Connection, seq: string): Promise<Act> {
  const { ledger, watcher } = await connection.open();
  const deadlineMs = Date.now() + ANSWER_MS;
  for (;;) {
    const changed = watcher.next(({ kind }) => kind === 'act' || kind === 'status');
    const act = await shownAct(ledger, seq);
    if (!act) throw new Error('The ledger has lost the act.');
    if (act.accepted !== null || Date.now() > deadlineMs) return act;
    await changed;
  }
}
