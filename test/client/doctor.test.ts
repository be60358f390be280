import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { connect } from '../../client/index.js';
import type { ModelServerOptions, Script } from '../../examples/model/server.js';
import { folderWith, KEY, serve } from '../support/agents.js';
import { runCli } from '../support/stack.js';

const ROLES = ['writer', 'reviewer', 'policy', 'split'];
const ANSWERS: Script = () => ({ thinking: 'Hm.', text: 'Hello.' });

async function doctorAt(script: Script, provider: ModelServerOptions = {}, more: NodeJS.ProcessEnv = {}) {
  const server = await serve(script, { key: KEY, ...provider });
  const login = { ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: server.url };
  const env = { ...process.env, COUNTERSIGN_HOME: folderWith(), ...login, ...more };
  const countersign = await connect({ env });
  onTestFinished(() => countersign.close());
  const live = async (options = {}) => {
    const { ok, checks } = await countersign.doctor({ live: true, ...options });
    return { ok, roles: checks.filter(({ name }) => ROLES.includes(name)) };
  };
  return { ...server, env, countersign, live };
}

test("--live sends each role's real request, and hangs up as the answer begins", async () => {
  const { live, requests } = await doctorAt(() => ({ text: 'On and on.', breaks: 'silence' }));
  const { ok, roles } = await live({ writerEffort: 'low' });
  expect(ok).toBe(true);
  expect(roles).toMatchObject(ROLES.map((name) => ({ name, state: 'ok' })));
  expect(roles.reduce((sum, { costUsd }) => sum + costUsd!, 0)).toBeLessThan(0.03);
  const sent = Object.fromEntries(requests.map((request) => [request.role, request]));
  expect(ROLES.map((role) => sent[role].body.output_config?.effort)).toEqual(['low', 'high', 'high', 'high']);
  expect(sent.writer.tools).toEqual(expect.arrayContaining(['write', 'run', 'check', 'ask']));
  expect(sent.reviewer.body).toMatchObject({ max_tokens: 64_000, output_config: { format: { type: 'json_schema' } } });
  await expect.poll(() => requests.every(({ signal }) => signal.aborted)).toBe(true);
});

test.each([
  ['2.25.1', 'missing'],
  ['2.34.1', 'limited'],
  ['2.39.5 (Apple Git-154)', 'ok'],
  ['3.0.0', 'ok'],
])('git %s is %s', async (version, state) => {
  const bin = folderWith({ git: `#!/bin/sh\necho 'git version ${version}'\n` });
  chmodSync(join(bin, 'git'), 0o755);
  const { countersign } = await doctorAt(ANSWERS, {}, { PATH: `${bin}:${process.env.PATH}` });
  expect((await countersign.doctor({})).checks.find(({ name }) => name === 'git')).toMatchObject({ state });
});

test('the command names the roles that fail and why, and its advice works', async () => {
  const { env } = await doctorAt(ANSWERS, { retention: false });
  const refused = await runCli(['doctor', '--live'], { env });
  expect(refused.code).toBe(4);
  expect(refused.stdout).toMatch(/✓ writer .*\n✗ reviewer .*30-day.*--reviewer claude:claude-opus-5-5/);
  const advised = await runCli(['doctor', '--live', '--json', '--reviewer', 'claude:claude-opus-5-5'], { env });
  expect(advised).toMatchObject({ code: 0, json: { ok: true } });
});

test.each([
  ['a wrong key', ANSWERS, { ANTHROPIC_API_KEY: 'sk-ant-another' }, 'refused the key'],
  ['no key', ANSWERS, { ANTHROPIC_API_KEY: '' }, 'There is no API key'],
  ['a refusal', () => ({ stopReason: 'refusal' as const }), {}, 'declined'],
])('%s fails every role', async (_name, script, env, cause) => {
  const { ok, roles } = await (await doctorAt(script, {}, env)).live();
  expect(ok).toBe(false);
  expect(roles).toMatchObject(ROLES.map(() => ({ state: 'missing', detail: expect.stringContaining(cause) })));
});

test('what a gateway refuses, and an agent that is not tried, are limits and no failure', async () => {
  const { live } = await doctorAt(ANSWERS, { unknownFields: ['output_config'] });
  const { ok, roles } = await live({ writer: 'command:true' });
  expect(ok).toBe(true);
  expect(roles[0]).toMatchObject({ state: 'limited', detail: expect.stringContaining('Not tried') });
  expect(roles[1]).toMatchObject({ state: 'limited', detail: expect.stringContaining('output_config') });
});

test('nothing is sent without --live, or with a wrong option', async () => {
  const { countersign, live, requests } = await doctorAt(ANSWERS);
  expect((await countersign.doctor()).ok).toBe(true);
  await expect(countersign.doctor({ writer: 'claude' })).rejects.toThrow('Add --live');
  await expect(live({ reviewerEffort: 'most' })).rejects.toThrow('--reviewer-effort');
  expect(requests).toEqual([]);
});

test('a bubblewrap that may not run is told from a missing one, with its error and the remedy', async () => {
  const bin = folderWith({ bwrap: '#!/bin/sh\necho "bwrap: setting up uid map: Permission denied" >&2; exit 1' });
  chmodSync(join(bin, 'bwrap'), 0o755);
  const env = { ...process.env, COUNTERSIGN_HOME: folderWith(), PATH: `${bin}:${process.env.PATH}` };
  expect((await runCli(['doctor'], { env })).stdout).toMatch(
    /sandbox .*--sandbox off.*uid map: Permission denied.*\nTo get one:/,
  );
});
