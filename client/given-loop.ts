import { InputError } from '../lib/common/errors.js';
import { short } from '../lib/common/text.js';
import { tipOfRef, userGit } from '../lib/git/repository.js';
import { boundOf } from '../lib/ledger/drafts.js';
import type { LoopRecord } from '../lib/ledger/loops.js';
import type { Given } from '../lib/types/contract.js';
import type { LoopSummary } from '../lib/views/loop.js';
import type { Connection } from './connection.js';
import { summariesOf } from './loops.js';
import type { GivenDraft } from './origin.js';
import { pickDraft } from './pick-draft.js';

/**
 * A round of a loop as a draft: by default the one that `pickDraft` takes. It is the whole
 * write, so that other options may keep what was dropped. Null where the loop has changed nothing.
 */
export async function draftOfLoop(
  connection: Connection,
  loop: LoopRecord,
  asked?: number,
): Promise<GivenDraft | null> {
  const { id, spec } = loop;
  const [summary] = await summariesOf(connection, [id]);
  const picked = await pickDraft(connection, loop, { asked, goesOn: true });
  if (!picked && asked !== undefined) throw new InputError(`The loop ${id} has no draft of round ${asked}.`);
  if (!summary || !picked) return null;
  const { draft, write } = picked;
  const { round } = draft;
  const changes = await picked.written();
  if (changes.files.length === 0) return null;
  if (loop.pruned) {
    const advice = summary.branch ? ` Start from its branch: \`countersign run TASK --from ${summary.branch}\`.` : '';
    throw new InputError(`The drafts of ${id} were pruned.${advice}`);
  }

  const delivery = await deliveryOf(loop, summary);
  const isDone = write.ending === 'done';
  const isDelivered = delivery.commit !== null && round === summary.resultRound;
  const older = spec.contract.given;
  const given: Given = {
    label: `round ${round} of the loop ${id}`,
    onTopOf: delivery.commit ?? older?.onTopOf ?? null,
    isCommitted: delivery.commit ? isDelivered : round === 1 && older?.isCommitted === true,
    committed: older?.committed,
    isForeign: older?.isForeign,
    loop: id,
    keepsTestsOf: older && !isDelivered ? (older.keepsTestsOf ?? id) : undefined,
    isUnfinished: isDone ? undefined : true,
    earlier: { draft: draft.draft, dropped: draft.dropped },
  };
  return {
    round,
    given,
    changes,
    // A question, or a reason for giving up, was put to the old loop.
    write: isDone || boundOf(write) ? write : { ending: 'done', reason: null, ignored: write.ignored },
    account: spec.task,
    warnings: delivery.warnings,
  };
}

/** The commit that a loop delivered, while its repository still has it. */
async function deliveryOf(
  { spec: { source } }: LoopRecord,
  { branch, commit }: LoopSummary,
): Promise<{ commit: string | null; warnings: string[] }> {
  if (source.kind !== 'repo' || !branch || !commit) return { commit: null, warnings: [] };
  const tip = await tipOfRef(source.location, `refs/heads/${branch}`);
  if (tip === commit) return { commit, warnings: [] };
  const found =
    source.host !== null &&
    (await userGit(source.location, ['rev-parse', '-q', '--verify', `${commit}^{commit}`], [1]));
  const moved = `${branch} has moved on from ${short(commit)}, and those changes are left out. To keep them, use \`countersign run TASK --from ${branch}\`.`;
  return { commit: found || null, warnings: tip ? [moved] : [] };
}
