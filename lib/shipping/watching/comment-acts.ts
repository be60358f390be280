import { hasEnded } from '../../../workflows/loop/actions.js';
import { readSignal } from '../../../workflows/loop/signals.js';
import { LIMITS } from '../../common/limits.js';
import { recordActOnce, settleAct, signalOf } from '../../ledger/acts.js';
import type { Ledger } from '../../ledger/ledger.js';
import { lockLoop, loopOf, type LoopRecord } from '../../ledger/loops.js';
import { post } from '../../ledger/outbox.js';
import { rubricAt } from '../../ledger/rubric-versions.js';
import { viewLoop } from '../../ledger/view.js';
import { takeUp, type Watch } from '../../ledger/watches.js';
import { needsSignature } from '../../rubric/acts/owners.js';
import type { Loop } from '../../views/loop.js';
import type { Asker } from '../forges/types.js';
import type { Comment, User } from '../github/comments.js';
import { commentTextAside } from '../github/markdown.js';
import type { Command, People } from './directions.js';

// A comment such as `/countersign ship HASH` is recorded as that act. The loop then rules on it as on any other.

const LEAST_HASH_CHARS = 7;

export function actIdOf(key: string): string {
  return `github-${key}`;
}

export function askerOf({ author, url, thread }: Comment): Asker {
  return { login: author?.login ?? '', url, thread };
}

export async function actOn(
  ledger: Ledger,
  { watch, last, people }: { watch: Watch; last: LoopRecord; people: People },
  comment: Comment & { author: User },
  command: Command,
): Promise<void> {
  const { owners } = await rubricAt(ledger, last.standing.version);
  const by = await people.nameOf(comment.author, owners, watch.spec.startedBy);
  const { target, fault } = targetOf(command, await viewLoop(ledger, last.id, null));
  const { kind } = command;
  const note = command.note && (await commentTextAside(command.note));
  const refusal =
    (needsSignature(owners, 'ship') && "the rubric's owners sign their acts, so no comment can act") ||
    // Anyone with write access can edit anyone's comment.
    (comment.isEdited && 'an act has to be a new comment of its own, and not a review or one that was edited') ||
    command.fault ||
    fault ||
    (kind && readSignal(kind, { by, note }, LIMITS.noteChars).malformed);

  await ledger.transaction(async (db) => {
    await lockLoop(db, last.id);
    const item = { key: comment.key, loopId: last.id, isCommand: true, answerTo: askerOf(comment) };
    if (!(await takeUp(db, watch.url, item)) || kind === null) return null;
    const act = { kind, id: actIdOf(comment.key), by, note, target, signature: null };
    const { open, status } = await loopOf(db, last.id);
    const reason = refusal || (open ? null : hasEnded(last.id, status));
    return recordActOnce(db, { loopId: last.id, rubricId: null }, act, (stored) =>
      reason
        ? settleAct(db, stored, null, { accepted: false, verified: false, reason })
        : post(db, signalOf(stored, last.id)),
    );
  });
}

/** A comment names its draft, so that nobody accepts one that appeared after they looked. */
function targetOf({ kind, target, note }: Command, loop: Loop | null): { target: string | null; fault: string | null } {
  if (kind === 'dismiss')
    return { target, fault: target && note ? null : "it needs a finding's id, and then why that does not count" };
  if (kind !== 'ship' && kind !== 'allow') return { target: null, fault: null };
  const isHash = target !== null && target.length >= LEAST_HASH_CHARS;
  const draft = isHash ? loop?.rounds.findLast((one) => one.draft.startsWith(target))?.draft : undefined;
  return {
    target: draft ?? null,
    fault: draft ? null : `it has to name a draft of ${loop?.id} by the hash that the summary gives`,
  };
}
