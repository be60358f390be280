import { readFile } from 'node:fs/promises';
import * as z from 'zod';
import { messageOf, StepError } from '../common/errors.js';
import type { Call } from './registry.js';

const dollars = z.number().nonnegative();
const RATES = z.strictObject({ input: dollars, output: dollars, cacheRead: dollars, cacheWrite: dollars });
/** `long` is what the whole of a call costs when its prompt has more than `above` tokens. */
const PRICE = RATES.extend({ long: RATES.extend({ above: z.int().positive() }).optional() });

type Price = z.infer<typeof PRICE>;

/** US dollars for a million tokens, by model. */
export type Prices = ReadonlyMap<string, Price>;

/** The SDK has no prices. docs/agents.md says where these come from. */
const BUILT_IN: Prices = new Map<string, Price>([
  ['claude-fable-5-2', { input: 8, output: 40, cacheRead: 0.2, cacheWrite: 10 }],
  ['claude-opus-5-6', { input: 4, output: 20, cacheRead: 0.2, cacheWrite: 5 }],
  ['claude-opus-5-5', { input: 4, output: 20, cacheRead: 0.2, cacheWrite: 5 }],
  ['claude-sonnet-5-6', { input: 2, output: 10, cacheRead: 0.1, cacheWrite: 2.5 }],
  ['claude-sonnet-5-5', { input: 2, output: 10, cacheRead: 0.1, cacheWrite: 2.5 }],
  ['claude-haiku-4-5', { input: 1, output: 5, cacheRead: 0.1, cacheWrite: 1.25 }],
  [
    'claude-haiku-5-5',
    {
      input: 0.1,
      output: 0.5,
      cacheRead: 0.01,
      cacheWrite: 0.125,
      long: { above: 100_000, input: 0.5, output: 2.5, cacheRead: 0.05, cacheWrite: 0.625 },
    },
  ],
]);

/** Called for each attempt, so that a corrected file takes effect without a restart. */
export async function loadPrices(env: NodeJS.ProcessEnv): Promise<Prices> {
  const file = env.COUNTERSIGN_PRICES;
  if (!file) return BUILT_IN;
  try {
    const added = z.record(z.string(), PRICE).parse(JSON.parse(await readFile(file, 'utf8')));
    return new Map([...BUILT_IN, ...Object.entries(added)]);
  } catch (error) {
    throw new StepError(
      { kind: 'person' },
      'COUNTERSIGN_PRICES must name a JSON file that gives each model its "input", "output", "cacheRead" and "cacheWrite" prices, in dollars for a million tokens.',
      `${file}: ${error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error)}`,
    );
  }
}

/** Token counts as the API reports them. */
export interface Usage {
  input_tokens?: number | null;
  output_tokens?: number | null;
  cache_read_input_tokens?: number | null;
  cache_creation_input_tokens?: number | null;
  cache_creation?: { ephemeral_1h_input_tokens?: number } | null;
}

/** What it costs to cache a token for an hour, against its price as input. */
const HOUR_OF_CACHE = 2;

export function priceCall(model: string, usage: Usage, prices: Prices): Call {
  const tokens = {
    inputTokens: usage.input_tokens ?? 0,
    outputTokens: usage.output_tokens ?? 0,
    cacheReadTokens: usage.cache_read_input_tokens ?? 0,
    cacheWriteTokens: usage.cache_creation_input_tokens ?? 0,
  };
  const price = prices.get(model) ?? prices.get(withoutDate(model));
  if (!price) return { model, ...tokens, costUsd: null };
  const promptTokens = tokens.inputTokens + tokens.cacheReadTokens + tokens.cacheWriteTokens;
  const rates = price.long && promptTokens > price.long.above ? price.long : price;
  const forAnHour = usage.cache_creation?.ephemeral_1h_input_tokens ?? 0;
  const millionths =
    tokens.inputTokens * rates.input +
    tokens.outputTokens * rates.output +
    tokens.cacheReadTokens * rates.cacheRead +
    (tokens.cacheWriteTokens - forAnHour) * rates.cacheWrite +
    forAnHour * rates.input * HOUR_OF_CACHE;
  return { model, ...tokens, costUsd: millionths / 1e6 };
}

/** A name such as claude-haiku-4-5-20251001 is a release of the model that has no date in its name. */
export function withoutDate(model: string): string {
  return model.replace(/-\d{8}$/, '');
}

/** A run of which neither tokens nor cost are known. */
export function unpricedCall(model: string): Call {
  return priceCall(model, {}, new Map());
}
