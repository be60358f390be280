import { expect, test } from 'vitest';
import { loadPrices, priceCall } from '../../../lib/agents/prices.js';

test.each([
  ['claude-haiku-5-5', { input_tokens: 100_000, output_tokens: 10_000 }, 0.015],
  ['claude-haiku-5-5', { input_tokens: 100_000, cache_read_input_tokens: 100_000, output_tokens: 10_000 }, 0.08],
  ['claude-haiku-4-5-20251001', { input_tokens: 1e6 }, 1],
])('%s, for %o, costs $%d', async (model, usage, costUsd) => {
  expect(priceCall(model, usage, await loadPrices({})).costUsd).toBeCloseTo(costUsd, 9);
});
