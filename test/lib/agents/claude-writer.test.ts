import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { giveUp, httpError, inTurns, writeFiles } from '../../../examples/model/replies.js';
import { TURNS } from '../../../lib/agents/agent.js';
import {
  calling,
  claudeWith,
  failureOf,
  inOrder,
  MemoryJournal,
  sessionWith,
  workspaceToolsWith,
  writeRequest,
} from '../../support/agents.js';

const append = { name: 'edit', input: { path: 'a.txt', old_string: 'end', new_string: 'more end' } };
const EDITED = workspaceToolsWith({ editedPaths: async () => ['a.txt'] });
const DONE = { text: 'Done.' };

test('the writer edits its workspace, and each call is priced and logged', async () => {
  const usage = { inputTokens: 1e5, outputTokens: 1e4, cacheReadTokens: 1e6, cacheWriteTokens: 4e4 };
  const { agent, requests } = await claudeWith((request) => ({
    ...writeFiles(request, { 'src/a.txt': 'please' }),
    usage,
  }));
  const session = sessionWith();
  expect(await agent.write(writeRequest({ round: 2 }), session)).toMatchObject({ ending: 'done' });
  expect(session.read('src/a.txt')).toBe('please');
  expect(requests[0]).toMatchObject({
    role: 'writer',
    round: 2,
    tools: ['read', 'edit', 'write', 'delete', 'move', 'grep', 'glob', 'give_up'],
  });
  expect(session.journal.calls).toEqual(Array(2).fill({ model: 'claude-sonnet-5-6', ...usage, costUsd: 0.5 }));
  expect(session.journal.text).toMatch(/Make the greeting polite[^]*> write[^]*Wrote src\/a.txt[^]*Done/);
});

test('all but the newest turn is read from the cache, even after a turn of many calls', async () => {
  const { agent, requests } = await claudeWith((request) => ({
    ...inTurns(request, [[append], Array(30).fill(append), [append]]),
    thinking: `Turn ${request.turn}.`,
  }));
  const session = sessionWith({ 'a.txt': 'end' });
  await agent.write(writeRequest(), session);
  expect(session.read('a.txt')).toBe(`${'more '.repeat(32)}end`);
  const sizes = requests.map(({ usage }) => usage.cacheReadTokens + usage.cacheWriteTokens + usage.inputTokens);
  expect(requests.map(({ usage }) => usage.cacheReadTokens)).toEqual([0, ...sizes.slice(0, -1)]);
  expect(requests[3]!.raw.match(/"type":"thinking"/g)).toHaveLength(3);
});

test.each([1, 2, 3, 4, 5, 6, 7])(
  'after a crash at save %i, a retry has every edit once and pays for no reply twice',
  async (n) => {
    const { agent, requests } = await claudeWith((request) => ({
      ...inTurns(request, [[append], [append]]),
      thinking: 'Hm.',
    }));
    const journal = new MemoryJournal();
    const save = journal.save.bind(journal);
    journal.save = async (record) => {
      await save(record);
      if (journal.entries.length === n) throw new Error('crash');
    };
    await expect(agent.write(writeRequest(), sessionWith({ 'a.txt': 'end' }, { journal }))).rejects.toThrow('crash');
    const retry = sessionWith({ 'a.txt': 'end' }, { journal });
    expect(await agent.write(writeRequest(), retry)).toMatchObject({ ending: 'done' });
    expect(retry.read('a.txt')).toBe('more more end');
    expect(requests.map(({ turn }) => turn)).toEqual([0, 1, 2]);
  },
);

test('a retry under a changed rubric keeps its edits and starts a new conversation', async () => {
  const { agent, requests } = await claudeWith(inOrder({ tools: [append], thinking: 'Hm.' }, httpError(529), DONE));
  const journal = new MemoryJournal();
  await failureOf(agent.write(writeRequest(), sessionWith({ 'a.txt': 'end' }, { journal })));
  const retry = sessionWith({ 'a.txt': 'end' }, { journal });
  await agent.write(writeRequest({ rubricBody: '1. It says thanks.', workspaceTools: EDITED }), retry);
  expect(retry.read('a.txt')).toBe('more end');
  expect(requests[2]).toMatchObject({ turn: 0, prompt: expect.stringMatching(/thanks[^]*Work under way[^]*a\.txt/) });
});

test('no call starts once the budget is spent, across attempts', async () => {
  const { agent, requests } = await claudeWith(() => ({
    ...calling('glob', { pattern: '*' }),
    usage: { outputTokens: 60_000 },
  }));
  const journal = new MemoryJournal(1);
  for (let attempt = 0; attempt < 2; attempt++) {
    expect((await failureOf(agent.write(writeRequest(), sessionWith({}, { journal })))).recovery.kind).toBe('budget');
  }
  expect(requests).toHaveLength(2);
});

test('a writer can give up, and a retry does not ask again', async () => {
  const { agent, requests } = await claudeWith((request) => giveUp(request, 'The test contradicts the task.'));
  const session = sessionWith();
  const result = { ending: 'gave-up', reason: 'The test contradicts the task.' };
  expect([await agent.write(writeRequest(), session), await agent.write(writeRequest(), session)]).toEqual([
    result,
    result,
  ]);
  expect(requests).toHaveLength(1);
});

test.each(['max_tokens', 'schema_enforcement_failed'] as const)(
  'a call cut off by %s is never run',
  async (stopReason) => {
    const { agent, requests } = await claudeWith(
      inOrder({ ...calling('write', { path: 'a.txt', content: 'half' }), stopReason }, DONE),
    );
    const journal = new MemoryJournal();
    for (const session of [sessionWith({}, { journal }), sessionWith({}, { journal })]) {
      await agent.write(writeRequest(), session);
      expect(existsSync(join(session.root, 'a.txt'))).toBe(false);
    }
    expect(requests[1]!.raw).toContain('Your reply was cut off');
  },
);

test('a writer goes on after a pause, cut-off thinking, blank text and an unknown tool', async () => {
  const { agent, requests, rejections } = await claudeWith(
    inOrder(
      { text: 'One moment.', stopReason: 'pause_turn' },
      { thinking: 'And the', stopReason: 'max_tokens' },
      { text: '', ...calling('bash', {}) },
      DONE,
    ),
  );
  expect(await agent.write(writeRequest(), sessionWith())).toMatchObject({ ending: 'done' });
  expect(rejections).toEqual([]);
  expect(requests[3]!.results).toEqual([{ text: 'There is no tool named bash.', isError: true }]);
});

test('a refusal waits for a person, whose retry asks afresh', async () => {
  const { agent } = await claudeWith(inOrder({ stopReason: 'refusal' }, DONE));
  const session = sessionWith();
  expect((await failureOf(agent.write(writeRequest(), session))).recovery.kind).toBe('person');
  expect(await agent.write(writeRequest(), session)).toMatchObject({ ending: 'done' });
});

test.each([
  httpError(400, { message: 'prompt is too long' }),
  { stopReason: 'model_context_window_exceeded' as const },
])('a writer that outgrows the context begins again with its edits in place, a few times', async (overflow) => {
  const { agent, requests } = await claudeWith((request) => (request.turn === 0 ? { tools: [append] } : overflow));
  const session = sessionWith({ 'a.txt': 'end' });
  expect(await agent.write(writeRequest({ workspaceTools: EDITED }), session)).toEqual({ ending: 'turn-limit' });
  expect(session.read('a.txt')).toBe('more more more more end');
  expect(requests[2]!.prompt).toContain('Work under way');
});

test('at the turn limit the work so far stands', async () => {
  const { agent, requests } = await claudeWith(() => ({ tools: [append] }));
  const session = sessionWith({ 'a.txt': 'end' });
  expect(await agent.write(writeRequest(), session)).toEqual({ ending: 'turn-limit' });
  expect(requests).toHaveLength(TURNS.writer);
  expect(session.read('a.txt')).toBe(`${'more '.repeat(TURNS.writer)}end`);
});

test('at the step timeout the work so far stands, and the call in flight is counted', async () => {
  const { agent } = await claudeWith(inOrder({ tools: [append] }, { text: 'And', breaks: 'silence' }));
  const session = sessionWith({ 'a.txt': 'end' }, { timeoutMs: 1500 });
  expect(await agent.write(writeRequest(), session)).toEqual({ ending: 'timeout' });
  expect(session.read('a.txt')).toBe('more end');
  expect(session.journal.calls).toHaveLength(2);
});

test('cancelling hangs up at once, with the reason', async () => {
  const cancel = new AbortController();
  const { agent, requests } = await claudeWith(() => {
    cancel.abort(new Error('cancelled'));
    return { delayMs: 60_000 };
  });
  await expect(agent.write(writeRequest(), sessionWith({}, { signal: cancel.signal }))).rejects.toThrow('cancelled');
  await expect.poll(() => requests[0]!.signal.aborted).toBe(true);
});
