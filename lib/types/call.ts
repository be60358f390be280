/** What one call of a model, or one run of an agent's program, has used. */
export interface Call {
  model: string;
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
  /** Null where the price is not known. */
  costUsd: number | null;
}
