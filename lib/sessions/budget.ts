import { StepError } from '../common/errors.js';
import type { Db } from '../ledger/ledger.js';
import { forgetLapsedLimit, hitLimit, limitedUntil, noteLimited } from '../ledger/limits.js';
import type { LoopRecord } from '../ledger/loops.js';
import { spentUsdOf } from '../ledger/spend.js';
import { formatUsd } from '../views/wording.js';

/** A limit that an earlier call met. No call was made, so it must not lengthen the back-off. */
class KnownLimit extends StepError {
  constructor(readonly untilMs: number) {
    super({ kind: 'limit', resetAtMs: untilMs }, 'The account is under a limit.');
  }
}

/** The dollars that a loop may still spend. Throws where there are none, or the account is under a limit. */
export async function allowanceOf(db: Db, { id, spec }: LoopRecord, account: string): Promise<number> {
  const [spentUsd, until] = await Promise.all([spentUsdOf(db, id), limitedUntil(db, account)]);
  if (spentUsd >= spec.budgetUsd)
    throw new StepError({ kind: 'budget' }, `${formatUsd(spentUsd)} of ${formatUsd(spec.budgetUsd)} is spent.`);
  if (until) throw new KnownLimit(until.getTime());
  return spec.budgetUsd - spentUsd;
}

/** Runs an agent's work. A limit that it meets is recorded for every loop on its account. */
export async function sharingLimits<T>(db: Db, loopId: string, account: string, work: () => Promise<T>): Promise<T> {
  try {
    const result = await work();
    await forgetLapsedLimit(db, account);
    return result;
  } catch (error) {
    if (!(error instanceof StepError) || error.recovery.kind !== 'limit') throw error;
    const resetAtMs =
      error instanceof KnownLimit ? error.untilMs : await hitLimit(db, account, error.recovery.resetAtMs);
    await noteLimited(db, loopId, account);
    throw new StepError({ kind: 'limit', resetAtMs }, error.message, error.detail);
  }
}
