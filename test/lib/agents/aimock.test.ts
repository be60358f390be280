import { expect, onTestFinished, test } from 'vitest';
import { createAgent } from '../../../lib/agents/index.js';
import { KEY, reviewRequest, sessionWith, writeRequest } from '../../support/agents.js';
import { startAimock } from '../../support/aimock.js';

test('a writer and a reviewer work against an independent fake of the API', async () => {
  const rounds = [{ 'a.txt': 'now' }, { 'a.txt': 'please' }];
  const { url, close } = await startAimock({ rounds, items: 2, reviews: [{ 2: 'Rude.' }] });
  onTestFinished(close);
  const agent = createAgent({ kind: 'claude', model: null }, { ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: url });
  for (const [round, text, status] of [
    [1, 'now', 'FAIL'],
    [2, 'please', 'PASS'],
  ] as const) {
    const session = sessionWith();
    expect(await agent.write(writeRequest({ round }), session)).toMatchObject({ ending: 'done' });
    expect(session.read('a.txt')).toBe(text);
    expect((await agent.review(reviewRequest(), sessionWith())).items).toMatchObject([{ status: 'PASS' }, { status }]);
  }
});
