import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { httpError, rateLimited } from '../../../examples/model/replies.js';
import { createAgent } from '../../../lib/agents/index.js';
import { claudeWith, failureOf, folderWith, KEY, serve, sessionWith, writeRequest } from '../../support/agents.js';

afterEach(() => vi.unstubAllEnvs());

const DONE = { text: 'Done.', usage: { inputTokens: 1e6 } };

test.each([
  [401, undefined, 'person', 'ANTHROPIC_API_KEY'],
  [402, undefined, 'person', 'credit'],
  [403, undefined, 'person', 'permissions'],
  [404, undefined, 'person', 'no model claude-sonnet-5-6'],
  [400, undefined, 'person', 'refused the request'],
  [429, 'enforced_spend_limit_reached', 'person', 'spend cap'],
  [429, undefined, 'limit', 'rate limit'],
  [500, undefined, 'outage', '500'],
  [529, undefined, 'outage', 'overloaded'],
])('%i %s is tried once, and sorted as %s', async (status, code, kind, advice) => {
  const { agent, requests } = await claudeWith(() => httpError(status, { code, message: `their words, ${KEY}` }));
  const error = await failureOf(agent.write(writeRequest(), sessionWith()));
  expect(error).toMatchObject({ recovery: { kind }, message: expect.stringContaining(advice) });
  expect(error.message).not.toContain('their words');
  expect(error.detail).toContain('their words, [key]');
  expect(requests).toHaveLength(1);
});

test('a limit lasts until the time that the provider names', async () => {
  const inHours = (hours: number) => new Date(Date.now() + hours * 3_600_000).toISOString();
  const headers = {
    'anthropic-ratelimit-requests-remaining': '9',
    'anthropic-ratelimit-requests-reset': inHours(9),
    'anthropic-ratelimit-tokens-remaining': '0',
    'anthropic-ratelimit-tokens-reset': inHours(5),
  };
  const later = expect.closeTo(Date.parse(inHours(5)), -4);
  for (const [reply, resetAtMs] of [
    [rateLimited(5 * 3600), later],
    [httpError(429, { headers }), later],
    [rateLimited(), null],
  ]) {
    const { agent } = await claudeWith(() => reply);
    expect((await failureOf(agent.write(writeRequest(), sessionWith()))).recovery).toEqual({
      kind: 'limit',
      resetAtMs,
    });
  }
});

test('a reply that breaks off counts the output that had arrived', async () => {
  const { agent } = await claudeWith(() => ({ text: 'word'.repeat(200_000), usage: {}, breaks: 'end' }));
  const session = sessionWith();
  await failureOf(agent.write(writeRequest(), session));
  expect(session.journal.spentUsd).toBeGreaterThan(0.5);
});

test.each(['cut', 'end', 'error', 'silence'] as const)(
  'a stream that breaks (%s) is retried, and its spend counts',
  async (breaks) => {
    const { agent } = await claudeWith(() => ({ ...DONE, breaks }), { COUNTERSIGN_MODEL_SILENCE: '700ms' });
    const session = sessionWith();
    expect((await failureOf(agent.write(writeRequest(), session))).recovery.kind).toBe('outage');
    expect(session.journal).toMatchObject({ entries: [], spentUsd: expect.closeTo(2) });
  },
);

test('a provider that never answers, or is not there, is retried', async () => {
  const { agent, close } = await claudeWith(() => ({ delayMs: 60_000 }), { COUNTERSIGN_MODEL_SILENCE: '100ms' });
  expect((await failureOf(agent.write(writeRequest(), sessionWith()))).recovery.kind).toBe('outage');
  await close();
  expect((await failureOf(agent.write(writeRequest(), sessionWith()))).recovery.kind).toBe('outage');
});

test('a prompt that is too long by itself waits for a person', async () => {
  const { agent } = await claudeWith(() => httpError(400, { message: 'prompt is too long' }));
  expect((await failureOf(agent.write(writeRequest(), sessionWith()))).recovery.kind).toBe('person');
});

test("the process's own key, token and headers are never used", async () => {
  vi.stubEnv('ANTHROPIC_AUTH_TOKEN', 'process-secret');
  vi.stubEnv('ANTHROPIC_CUSTOM_HEADERS', 'Authorization: Bearer process-secret\nx-gateway: process-secret');
  const { agent, requests, url } = await claudeWith(() => DONE, { ANTHROPIC_CUSTOM_HEADERS: 'x-team: blue' });
  await agent.write(writeRequest(), sessionWith());
  expect(JSON.stringify(requests[0]!.headers)).not.toContain('process-secret');
  expect(requests[0]!.headers['x-team']).toBe('blue');

  const keyless = createAgent({ kind: 'claude', model: null }, { ANTHROPIC_BASE_URL: url });
  expect((await failureOf(keyless.write(writeRequest(), sessionWith()))).message).toContain('There is no API key');
  expect(requests).toHaveLength(1);
});

test('agents share an account when they share a key, whatever their models', () => {
  const account = (model: string, key: string) =>
    createAgent({ kind: 'claude', model }, { ANTHROPIC_API_KEY: key }).account;
  expect(account('a', KEY)).toBe(account('b', KEY));
  expect(account('a', KEY)).not.toBe(account('a', 'another'));
  expect(account('a', KEY)).toMatch(/^[0-9a-f]+$/);
});

test('an unknown price is null until a file gives it, and a bad file stops the call', async () => {
  const { url, requests } = await serve(() => DONE, { models: ['in-house'] });
  const folder = folderWith({
    good: '{"in-house": {"input": 7, "output": 1, "cacheRead": 1, "cacheWrite": 1}}',
    partial: '{"in-house": {"input": 7}}',
  });
  async function costWith(file?: string) {
    const env = { ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: url, COUNTERSIGN_PRICES: file && join(folder, file) };
    const session = sessionWith();
    await createAgent({ kind: 'claude', model: 'in-house' }, env).write(writeRequest(), session);
    return session.journal.calls[0]!.costUsd;
  }
  expect([await costWith(), await costWith('good')]).toEqual([null, 7]);
  for (const file of ['partial', 'missing']) {
    expect(await failureOf(costWith(file))).toMatchObject({
      recovery: { kind: 'person' },
      detail: expect.stringContaining(file),
    });
  }
  expect(requests).toHaveLength(2);
});
