import { StepError } from '../../common/errors.js';
import type { Db } from '../../ledger/ledger.js';
import { type LoopRecord, updateLoop } from '../../ledger/loops.js';
import { forgetLapsedLimit, hitLimit, limitedUntil, spendOf, type Tokens } from '../../ledger/spend.js';
import { formatUsd } from '../../views/wording.js';

/** What a dollar of the budget allows a model that has no price. For input and output it is the default reviewer's rate. */
export const TOKENS_PER_USD = 250_000;
const OUTPUT_WEIGHT = 5;
const CACHE_READ_WEIGHT = 0.1;

/** A limit that an earlier call met. No call was made, so it must not lengthen the back-off. */
class KnownLimit extends StepError {
  constructor(readonly untilMs: number) {
    super({ kind: 'limit', resetAtMs: untilMs }, 'The account is under a limit.');
  }
}

/** The dollars that a loop may still spend. Throws where there are none, or the account is under a limit. */
export async function allowanceOf(db: Db, { id, spec }: LoopRecord, account: string): Promise<number> {
  const { batch, budgetUsd } = spec;
  const [ownUsd, sharedUsd, until] = await Promise.all([
    spendOf(db, 'id', id).then((spend) => leftOf(budgetUsd, spend, 'The loop')),
    batch
      ? spendOf(db, 'batch', batch.id).then((spend) => leftOf(batch.budgetUsd, spend, "The loop's batch"))
      : Infinity,
    limitedUntil(db, account),
  ]);
  if (until) throw new KnownLimit(until.getTime());
  return Math.min(ownUsd, sharedUsd);
}

export function isSpent(budgetUsd: number, spend: { usd: number; unpriced: Tokens }): boolean {
  return spend.usd + weigh(spend.unpriced) / TOKENS_PER_USD >= budgetUsd;
}

function leftOf(budgetUsd: number, spend: { usd: number; unpriced: Tokens }, who: string): number {
  const tokens = weigh(spend.unpriced);
  const leftUsd = budgetUsd - spend.usd - tokens / TOKENS_PER_USD;
  if (leftUsd > 0) return leftUsd;
  const rest = tokens > 0 ? `, and ${formatCount(tokens)} tokens with no price have used the rest` : '';
  throw new StepError(
    { kind: 'budget' },
    `${who} has spent ${formatUsd(spend.usd)} of ${formatUsd(budgetUsd)}${rest}.`,
  );
}

export function unknownCostWarning(model: string, budgetUsd: number): string {
  if (model === 'command') return 'What a command agent costs is not known, so the budget does not bind it.';
  const bound = formatCount(budgetUsd * TOKENS_PER_USD);
  return `What ${model} costs is not known, as it is not in the price table. The budget bounds it at ${bound} tokens.`;
}

export function weigh({ inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens }: Tokens): number {
  return inputTokens + cacheWriteTokens + outputTokens * OUTPUT_WEIGHT + cacheReadTokens * CACHE_READ_WEIGHT;
}

function formatCount(count: number): string {
  return Math.round(count).toLocaleString('en-US');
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
    await updateLoop(db, loopId, { limitedAccount: account });
    throw new StepError({ kind: 'limit', resetAtMs }, error.message, error.detail);
  }
}
