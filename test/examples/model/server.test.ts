import { expect, test } from 'vitest';
import { PNG, serve } from '../../support/agents.js';

const user = (...content: object[]) => ({ role: 'user', content });
const assistant = (...content: object[]) => ({ role: 'assistant', content });
const text = (words: string, more = {}) => ({ type: 'text', text: words, ...more });
const image = (media_type: string, data: string) => ({ type: 'image', source: { type: 'base64', media_type, data } });
const format = (schema: object) => ({ output_config: { format: { type: 'json_schema', schema } } });
const MARK = { cache_control: { type: 'ephemeral' } };
const HELLO = user(text('Hello.'));

async function post(url: string, more: object, headers: Record<string, string> = { 'x-api-key': 'key' }) {
  const body = JSON.stringify({ model: 'claude-opus-5-6', max_tokens: 100, messages: [HELLO], ...more });
  const response = await fetch(`${url}/v1/messages`, { method: 'POST', headers, body });
  return { status: response.status, ...((await response.json()) as any) };
}

test.each([
  ['temperature', { temperature: 0 }],
  ['tool_choice', { tool_choice: { type: 'any' } }],
  ['Prefill', { messages: [HELLO, assistant(text('{'))] }],
  ['turned off', { thinking: { type: 'disabled' } }],
  ['cannot be thinking', { messages: [HELLO, assistant({ type: 'redacted_thinking', data: 'a' }), HELLO] }],
  ['effort must be', { output_config: { effort: 'most' } }],
  ['effort parameter', { model: 'claude-haiku-4-5', output_config: { effort: 'low' } }],
  ['Streaming', { max_tokens: 30_000 }],
  ['model: claude-2', { model: 'claude-2' }],
  ['no tool_result', { messages: [HELLO, assistant({ type: 'tool_use', id: 'a', name: 'read', input: {} }), HELLO] }],
  ['no tool_use', { messages: [user({ type: 'tool_result', tool_use_id: 'a' })] }],
  ['empty', { messages: [user(text(''))] }],
  ['cache_control', { system: Array(5).fill(text('a', MARK)) }],
  ['additionalProperties', format({ type: 'object' })],
  ['minimum', format({ type: 'array', items: { type: 'integer', minimum: 1 } })],
  ['media type', { messages: [user(image('image/jpeg', PNG.toString('base64')))] }],
  ['an image', { messages: [user(image('image/png', 'AAAA'))] }],
])('refuses what the real API refuses: %s', async (fault, body) => {
  const { url, requests } = await serve(() => ({ text: 'Hi.' }));
  expect((await post(url, body)).error.message).toContain(fault);
  expect(requests).toEqual([]);
});

test('refuses a request with no key', async () => {
  const { url } = await serve(() => ({ text: 'Hi.' }));
  expect((await post(url, {}, {})).status).toBe(401);
});

test('takes thinking back only unchanged, and in its own conversation', async () => {
  const { url } = await serve(() => ({ thinking: 'Hm.', text: 'Hi.' }));
  const [thinking] = (await post(url, {})).content;
  const readLoop = async (first: object, block: object) =>
    (await post(url, { messages: [first, assistant(block, text('Hi.')), HELLO] })).status;
  expect(await readLoop(HELLO, thinking)).toBe(200);
  expect(await readLoop(HELLO, { ...thinking, thinking: 'Ha.' })).toBe(400);
  expect(await readLoop(user(text('Other.')), thinking)).toBe(400);
});

test('shows thinking only where the request asks for it', async () => {
  const { url } = await serve(() => ({ thinking: 'Hm.', text: 'Hi.' }));
  const shown = async (more: object) => (await post(url, more)).content[0].thinking;
  expect([await shown({}), await shown({ thinking: { type: 'adaptive', display: 'summarized' } })]).toEqual([
    '',
    'Hm.',
  ]);
});

test('the cache serves only an unchanged prefix', async () => {
  const { url } = await serve(() => ({ text: 'Hi.' }));
  const read = async (system: string) =>
    (await post(url, { system, messages: [user(text('a', MARK))] })).usage.cache_read_input_tokens > 0;
  expect([await read('one'), await read('one'), await read('two')]).toEqual([false, true, false]);
});
