import { StepError, Superseded } from '../../common/errors.js';
import type { Lease } from '../../ledger/lease.js';
import type { Db } from '../../ledger/ledger.js';
import { type LoopRecord, updateLoop } from '../../ledger/loops.js';
import { beforeCall, forgetLapsedLimit, hitLimit, type Spend, spendOfBatch, type Tokens } from '../../ledger/spend.js';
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

/** An agent's calls to one account. A limit that they meet is recorded for every loop on that account. */
export class Spending {
  private hasLapsedLimit = false;

  constructor(
    private readonly db: Db,
    private readonly loop: LoopRecord,
    private readonly lease: Lease,
    private readonly account: string,
  ) {}

  /** The dollars that the loop may still spend. Throws where there are none, or the account is under a limit. */
  async allowance(): Promise<number> {
    const { batch, budgetUsd } = this.loop.spec;
    const found = await beforeCall(this.db, this.lease, this.account);
    if (!found) throw new Superseded();
    const { spend, limitEndsAt, now } = found;
    const ownUsd = leftOf(budgetUsd, spend, 'The loop');
    const sharedUsd = batch
      ? leftOf(batch.budgetUsd, await spendOfBatch(this.db, batch.id), "The loop's batch")
      : Infinity;
    if (limitEndsAt && limitEndsAt > now) throw new KnownLimit(limitEndsAt.getTime());
    this.hasLapsedLimit = limitEndsAt !== null;
    return Math.min(ownUsd, sharedUsd);
  }

  /** A reply ends a run of limits, so the next back-off starts from 1 s again. */
  async wentThrough(): Promise<void> {
    if (this.hasLapsedLimit) await forgetLapsedLimit(this.db, this.account);
    this.hasLapsedLimit = false;
  }

  async during<T>(work: () => Promise<T>): Promise<T> {
    const { db, loop, account } = this;
    try {
      const result = await work();
      await this.wentThrough();
      return result;
    } catch (error) {
      if (!(error instanceof StepError) || error.recovery.kind !== 'limit') throw error;
      const resetAtMs =
        error instanceof KnownLimit ? error.untilMs : await hitLimit(db, account, error.recovery.resetAtMs);
      await updateLoop(db, loop.id, { limitedAccount: account });
      throw new StepError({ kind: 'limit', resetAtMs }, error.message, error.detail);
    }
  }
}

export function isSpent(budgetUsd: number, spend: Spend): boolean {
  return spend.usd + weigh(spend.unpriced) / TOKENS_PER_USD >= budgetUsd;
}

function leftOf(budgetUsd: number, spend: Spend, who: string): number {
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
