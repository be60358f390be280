import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Agent, getGlobalDispatcher, setGlobalDispatcher } from 'undici';
import { expect, onTestFinished, test } from 'vitest';
import { httpError, inTurns, splitInto, verdict, writeFiles } from '../../../examples/model/replies.js';
import type { ModelServerOptions, Script } from '../../../examples/model/server.js';
import { createAgent } from '../../../lib/agents/index.js';
import {
  calling,
  claudeWith,
  failureOf,
  inOrder,
  KEY,
  reviewRequest,
  serve,
  sessionWith,
  SPLIT_REQUEST,
  workspaceToolsWith,
  writeRequest,
} from '../../support/agents.js';

const DONE = { text: 'Done.' };
const append = calling('edit', { path: 'a.txt', old_string: 'end', new_string: 'more end' });
const EDITED = writeRequest({ workspaceTools: workspaceToolsWith({ editedPaths: async () => ['a.txt'] }) });
const BAD_SIGNATURE = httpError(400, { message: 'messages.1.content.0: Invalid `signature` in `thinking` block' });

async function claudeBehind(provider: ModelServerOptions, script: Script, model: string | null = null) {
  const server = await serve(script, provider);
  const agent = createAgent({ kind: 'claude', model }, { ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: server.url });
  return { agent, ...server };
}

test.each(['max_tokens', 'pause_turn'] as const)(
  'a reply of thinking alone (%s) is not sent back',
  async (stopReason) => {
    const { agent, requests, rejections } = await claudeWith(
      inOrder({ thinking: 'Hm.', text: '', stopReason }, { ...append, thinking: 'So.' }, DONE),
    );
    const session = sessionWith({ 'a.txt': 'end' });
    expect(await agent.write(writeRequest(), session)).toMatchObject({ ending: 'done' });
    expect(rejections).toEqual([]);
    expect(requests.map(({ turn }) => turn)).toEqual([0, 0, 1]);
  },
);

test('a writer whose conversation is refused begins a new one, with its edits in place', async () => {
  const { agent, requests } = await claudeWith(inOrder(append, BAD_SIGNATURE, DONE));
  const session = sessionWith({ 'a.txt': 'end' });
  expect(await agent.write(EDITED, session)).toMatchObject({ ending: 'done' });
  expect(session.read('a.txt')).toBe('more end');
  expect(requests[2]).toMatchObject({ turn: 0, body: { thinking: { type: 'adaptive' } } });
  expect(requests[2]!.prompt).toMatch(/Work under way[^]*a\.txt/);
  expect(session.journal.text).toContain('Invalid `signature`');
});

test('a provider that refuses every second turn is not paid for ever, and a retry begins afresh', async () => {
  let isMended = false;
  const { agent, requests } = await claudeWith((request) => {
    if (request.turn > 0) return BAD_SIGNATURE;
    return isMended ? verdict(request) : calling('glob', { pattern: '*' });
  });
  const session = sessionWith();
  expect((await failureOf(agent.review(reviewRequest(), session))).recovery.kind).toBe('person');
  expect(requests.map(({ turn }) => turn)).toEqual([0, 1, 0, 1, 0, 1]);
  isMended = true;
  expect((await agent.review(reviewRequest(), session)).items).toHaveLength(2);
});

test('every role sends its effort, and a writer with none sends no output_config', async () => {
  const { agent, requests } = await claudeWith((request) => {
    if (request.role === 'writer') return DONE;
    return request.role === 'split' ? splitInto(request, ['A', 'B']) : verdict(request);
  });
  await agent.write(writeRequest(), sessionWith());
  await agent.write(writeRequest(), sessionWith({}, { effort: 'low' }));
  await agent.review(reviewRequest(), sessionWith({}, { effort: 'high' }));
  await agent.review(reviewRequest({ role: 'policy' }), sessionWith({}, { effort: 'xhigh' }));
  await agent.split!(SPLIT_REQUEST, sessionWith({}, { effort: 'max' }));
  const format = expect.objectContaining({ type: 'json_schema' });
  expect(requests.map(({ body }) => body.output_config)).toEqual([
    undefined,
    { effort: 'low' },
    { effort: 'high', format },
    { effort: 'xhigh', format },
    { effort: 'max', format },
  ]);
});

test('behind a gateway that refuses output_config, the prompt asks for the JSON and a fence is read', async () => {
  const { agent, requests, rejections } = await claudeBehind({ unknownFields: ['output_config'] }, (request) =>
    request.turn === 0 ? calling('glob', { pattern: '*' }) : { text: `\`\`\`json\n${verdict(request).text}\n\`\`\`` },
  );
  const session = sessionWith({}, { effort: 'high' });
  expect((await agent.review(reviewRequest(), session)).items).toHaveLength(2);
  expect(rejections).toHaveLength(1);
  expect(requests[0]!.system).toContain('Your answer is one JSON object');
  expect(session.journal.warnings).toEqual([expect.stringContaining('format'), expect.stringContaining('effort')]);
});

test('a writer does without what its gateway refuses', async () => {
  const provider = { unknownFields: ['thinking', 'eager_input_streaming'] };
  const { agent, requests, rejections } = await claudeBehind(provider, (request) => writeFiles(request, { a: 'new' }));
  const session = sessionWith({}, { effort: 'low' });
  await agent.write(writeRequest(), session);
  expect(session.read('a')).toBe('new');
  expect(rejections).toHaveLength(2);
  expect(requests[1]!.body.output_config).toEqual({ effort: 'low' });
});

test('a model from before effort and adaptive thinking still gets the schema', async () => {
  const { agent, requests } = await claudeBehind({}, (request) => verdict(request), 'claude-haiku-4-5');
  await agent.review(reviewRequest(), sessionWith({}, { effort: 'high' }));
  expect(Object.keys(requests[0]!.body.output_config!)).toEqual(['format']);
});

test('an organisation without data retention is told the cause, and a model that works', async () => {
  const { agent } = await claudeBehind({ retention: false }, (request) => verdict(request));
  const error = await failureOf(agent.review(reviewRequest(), sessionWith()));
  expect(error).toMatchObject({ recovery: { kind: 'person' }, message: expect.stringContaining('30-day') });

  const advised = /--reviewer claude:([\w-]+)/.exec(error.message)![1];
  const other = await claudeBehind({ retention: false }, (request) => verdict(request), advised);
  const session = sessionWith();
  await other.agent.review(reviewRequest(), session);
  expect(session.journal.spentUsd).toBeGreaterThan(0);
});

test("a refusal keeps its category and explanation, out of the workflow's history", async () => {
  const stopDetails = { type: 'refusal', category: 'cyber', explanation: 'It looks like an exploit.' } as const;
  const { agent } = await claudeWith(() => ({ stopReason: 'refusal', stopDetails }));
  const session = sessionWith();
  for (const step of [agent.write(writeRequest(), session), agent.review(reviewRequest(), sessionWith())].map(
    failureOf,
  )) {
    const { message, detail } = await step;
    expect(detail).toBe('Category: cyber. It looks like an exploit.');
    expect(message).not.toContain('exploit');
  }
  expect(session.journal.text).toContain('Category: cyber.');
});

test.each([
  ['claude-opus-5-5', 4, 1],
  ['a-name-of-the-gateway', 2, 1],
  ['claude-sonnet-5-6-20261221', 2, 0],
])('where %s answers, it is recorded', async (model, costUsd, warnings) => {
  const { agent } = await claudeWith(() => ({ ...DONE, model, usage: { inputTokens: 1e6 } }));
  const session = sessionWith();
  await agent.write(writeRequest(), session);
  expect(session.journal.calls).toMatchObject([{ model, costUsd }]);
  expect(session.journal.warnings).toHaveLength(warnings);
  expect(session.journal.text).toContain(`from ${model}`);
});

test('a write that takes longer than the silence allows is streamed, and paid for once', async () => {
  const { agent, requests } = await claudeWith(
    inOrder({ ...calling('write', { path: 'a', content: 'é'.repeat(5000) }), writingMs: 1500 }, DONE),
    { COUNTERSIGN_MODEL_SILENCE: '900ms' },
  );
  const session = sessionWith();
  await agent.write(writeRequest(), session);
  expect(session.read('a')).toBe('é'.repeat(5000));
  expect(requests).toHaveLength(2);
});

test.each([
  ['is unfinished', '{"path": "a", "content": "half", "more'],
  ['has a raw line break', '{"path": "a", "content": "one\ntwo"}'],
  ['is no object', '["a"]'],
])('a call whose input %s is not run, and the others are', async (_name, rawInput) => {
  const calls = [{ name: 'write', input: {}, rawInput }, ...append.tools!];
  const { agent, requests } = await claudeWith((request) => inTurns(request, [calls]));
  const session = sessionWith({ 'a.txt': 'end' });
  await agent.write(writeRequest(), session);
  expect(existsSync(join(session.root, 'a'))).toBe(false);
  expect(session.read('a.txt')).toBe('more end');
  expect(requests[1]!.results[0]).toEqual({ text: expect.stringContaining('not valid JSON'), isError: true });
});

test("a silence above five minutes is not cut short by fetch's own limit", async () => {
  // The process's dispatcher holds that limit, which is made short here.
  const usual = getGlobalDispatcher();
  setGlobalDispatcher(new Agent({ headersTimeout: 1, bodyTimeout: 1 }));
  onTestFinished(() => setGlobalDispatcher(usual));
  const { agent } = await claudeWith(() => ({ ...DONE, delayMs: 2000 }), { COUNTERSIGN_MODEL_SILENCE: '6m' });
  const slow = await serve(() => ({ ...DONE, delayMs: 2000 }), { key: KEY });
  const body = JSON.stringify({
    model: 'claude-sonnet-5-6',
    max_tokens: 1,
    messages: [{ role: 'user', content: 'Hi' }],
  });
  const headers = { 'x-api-key': KEY, 'anthropic-version': '2023-06-01' };
  const [cut, patient] = await Promise.all([
    fetch(`${slow.url}/v1/messages`, { method: 'POST', headers, body }).catch((error) => error.cause.code),
    agent.write(writeRequest(), sessionWith()),
  ]);
  expect(cut).toBe('UND_ERR_HEADERS_TIMEOUT');
  expect(patient).toMatchObject({ ending: 'done' });
});

test('what the model says between its calls is in the log', async () => {
  const { agent } = await claudeWith(inOrder({ ...append, thinking: 'First the greeting.' }, DONE));
  const session = sessionWith({ 'a.txt': 'end' });
  expect(await agent.write(writeRequest(), session)).toEqual({ ending: 'done', said: 'Done.' });
  expect(session.journal.text).toMatch(/First the greeting\.\s+> edit/);
});
