import { hash, isCacheMark, sequenceOf, tokensOf } from './blocks.js';
import type { Body, Usage } from './types.js';

/** How many blocks before a mark the API looks for an entry. */
const LOOKBACK = 20;

/**
 * Simulates the prompt cache: a mark stores the prefix that ends at it. Entries have no minimum size, and never expire.
 */
export class PromptCache {
  private readonly stored = new Set<string>();

  /** Splits a request's input tokens into cached and new. Call `store` if the request is then served. */
  look(body: Body): { usage: Usage; store: () => void } {
    let key = body.model;
    let total = 0;
    const prefixes = sequenceOf(body).map((block, index) => {
      key = hash(key, block);
      total += tokensOf(block);
      return { key, tokens: total, index, marked: isCacheMark(block) };
    });
    const marks = prefixes.filter(
      ({ marked, index }) => marked || (isCacheMark(body) && index === prefixes.length - 1),
    );
    const inReach = (index: number): boolean =>
      marks.some((mark) => index <= mark.index && index > mark.index - LOOKBACK);
    const read = prefixes.findLast((prefix) => this.stored.has(prefix.key) && inReach(prefix.index))?.tokens ?? 0;
    const cached = marks.at(-1)?.tokens ?? 0;
    return {
      usage: { inputTokens: total - cached, outputTokens: 0, cacheReadTokens: read, cacheWriteTokens: cached - read },
      store: () => marks.forEach((mark) => this.stored.add(mark.key)),
    };
  }
}
