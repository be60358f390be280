import { expect, test } from 'vitest';
import { inTurns, verdict } from '../../../examples/model/replies.js';
import { createAgent } from '../../../lib/agents/index.js';
import {
  calling,
  KEY,
  reviewRequest,
  serve,
  sessionWith,
  workspaceToolsWith,
  writeRequest,
} from '../../support/agents.js';

const MINUTE_MS = 60_000;

/** The test moves the clock by which the cache expires. */
async function claudeWithClock(script) {
  const clock = { ms: 0 };
  const { url, requests } = await serve((request) => script(request, clock), { nowMs: () => clock.ms });
  const agent = createAgent({ kind: 'claude', model: null }, { ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: url });
  return { agent, clock, requests, written: () => requests.map(({ usage }) => usage.cacheWriteTokens) };
}

test('a panel on one model pays for its prompt once', async () => {
  const { agent, written } = await claudeWithClock((request) => ({ ...verdict(request), delayMs: 100 }));
  await Promise.all([1, 2, 3].map(() => agent.review(reviewRequest(), sessionWith())));
  expect(written().map(Boolean)).toEqual([true, false, false]);
});

test('a second reading finds the prompt in the cache, however long the first took', async () => {
  const { agent, written } = await claudeWithClock((request, clock) => {
    clock.ms += 3 * MINUTE_MS;
    return request.turn < 5 ? calling('glob', { pattern: '*' }) : verdict(request);
  });
  await agent.review(reviewRequest(), sessionWith());
  await agent.review(reviewRequest({ isSecondReading: true }), sessionWith());
  expect(written()[6]).toBe(0);
});

async function writeWithCheckOf(
  minutes: number,
  script = (request) => inTurns(request, [[{ name: 'check', input: {} }]]),
) {
  const { agent, clock, requests } = await claudeWithClock(script);
  const check = async () => {
    clock.ms += minutes * MINUTE_MS;
    return 'test: passed';
  };
  const session = sessionWith();
  const request = writeRequest({ checksMs: minutes * MINUTE_MS, workspaceTools: workspaceToolsWith({ check }) });
  return { ...(await agent.write(request, session)), requests, journal: session.journal };
}

test.for([
  [1, 2.5],
  [20, 4],
])(
  'after a check of %i minutes the writer reads its prompt from the cache, for $%d a million',
  async ([minutes, rate]) => {
    const [first, second] = (await writeWithCheckOf(minutes)).journal.calls;
    expect(second.cacheReadTokens).toBe(first.cacheWriteTokens);
    expect(first.costUsd).toBeCloseTo((first.cacheWriteTokens * rate + first.outputTokens * 10) / 1e6, 9);
  },
);

test('a provider that has no cache of an hour is asked without it', async () => {
  const error = { status: 400, message: 'messages.0.content.0.cache_control.ttl: Extra inputs are not permitted' };
  const { ending, journal } = await writeWithCheckOf(20, ({ raw }) =>
    raw.includes('"ttl"') ? { error } : { text: 'Done.' },
  );
  expect(ending).toBe('done');
  expect(journal.warnings).toEqual([expect.stringContaining('prompt cache')]);
});
