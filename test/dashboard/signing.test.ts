import { execFileSync, spawn } from 'node:child_process';
import { chmodSync, existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { answerRepository, folder, git, OWNER, SOLVE, writerOf } from '../support/files.js';
import { need } from '../support/needs.js';
import { newKey } from '../support/people.js';
import { until, useStack } from '../support/stack.js';
import { startDashboard, useBrowser } from './support.js';

const stack = useStack();
const open = useBrowser();

async function waitingLoop(owners: unknown[]) {
  const repo = answerRepository({ owners });
  const { id } = await stack.run({ repo, writer: writerOf(SOLVE), shipIt: 'required' });
  const visit = async (env: NodeJS.ProcessEnv, ...args: string[]) =>
    open((await startDashboard({ ...stack.env, ...env }, repo, ...args)).url, `/loops/${id}`);
  return { repo, id, visit };
}

/** A real ssh-agent, until the test ends. */
async function startAgent() {
  const tool = (name: string) => join(dirname(need('ssh-keygen')), name);
  const env = { SSH_AUTH_SOCK: join(folder(), 's') };
  const agent = spawn(tool('ssh-agent'), ['-D', '-a', env.SSH_AUTH_SOCK], { stdio: 'ignore' });
  onTestFinished(() => void agent.kill());
  await until(() => existsSync(env.SSH_AUTH_SOCK));
  const add = (file: string, more = {}) =>
    execFileSync(tool('ssh-add'), ['-q', file], { env: { ...process.env, ...env, ...more } });
  return { env, add };
}

/** Has OpenSSH ask this script for a passphrase, as it would a desktop's prompt. */
function askingWith(shell: string) {
  const script = join(folder({ ask: `#!/bin/sh\n${shell}\n` }), 'ask');
  chmodSync(script, 0o755);
  return { SSH_ASKPASS: script, SSH_ASKPASS_REQUIRE: 'force' };
}

test('whoever cannot ship learns why before any dialog', async () => {
  const { visit } = await waitingLoop([{ name: OWNER, key: newKey().key }]);
  const cases = [
    [['--as', 'guest@example.com'], 'guest@example.com is not an owner of the rubric'],
    [[], "the rubric needs an owner's signature: set git's user.signingkey"],
  ] as const;
  for (const [args, why] of cases) {
    const { button, region } = await visit({}, ...args);
    await region('Status').getByText(`You cannot use “Revise” or “Ship round 1”: ${why}`).waitFor();
    expect(await button('Ship round 1').isDisabled()).toBe(true);
  }
});

test("an act is signed with the dashboard's key, and the refusal of a wrong key is shown", async () => {
  const { file, key } = newKey();
  const { id, visit } = await waitingLoop([{ name: OWNER, key }]);
  const shipWith = async (keyFile: string) => {
    const { button, dialog } = await visit({}, '--key', keyFile);
    await button('Ship round 1').click();
    await button('Ship it').click();
    return dialog;
  };
  await (await shipWith(newKey().file)).getByText(/Refused: the signature was not made by/).waitFor();
  await shipWith(file);
  const { acts } = await stack.when(id, ({ status }) => status === 'approved');
  expect(acts).toMatchObject([{ accepted: false }, { accepted: true, verified: true }]);
});

test('a key with a passphrase is refused with the remedy, and signs once ssh-agent has it', async () => {
  const { file, key } = newKey('a passphrase');
  const { id, visit } = await waitingLoop([{ name: OWNER, key }]);
  const agent = await startAgent();
  const asked = join(folder(), 'asked');
  const { button, dialog, heading } = await visit({ ...agent.env, ...askingWith(`touch ${asked}`) }, '--key', file);
  await button('Ship round 1').click();
  await button('Ship it').click();
  await dialog.getByText(`ssh-add ${file}`).waitFor();
  expect(existsSync(asked)).toBe(false);

  agent.add(file, askingWith('echo a passphrase'));
  await button('Ship it').click();
  await heading('Approved').waitFor();
  expect((await stack.countersign.get(id).status()).acts).toMatchObject([{ accepted: true, verified: true }]);
});

test("the terminal signs through ssh-agent with the public key that is git's user.signingkey", async () => {
  const { file, key } = newKey();
  const { repo, id } = await waitingLoop([{ name: OWNER, key }]);
  const agent = await startAgent();
  git(repo, 'config', 'user.signingkey', `key::${key}`);
  expect(await stack.cli(['ship', id], repo, agent.env)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Cannot sign'),
  });
  agent.add(file);
  expect((await stack.cli(['ship', id, '--json'], repo, agent.env)).json).toMatchObject({
    verified: true,
    loop: { status: 'approved' },
  });
});

test("the note that a loop is continued with needs an owner's signature too", async () => {
  const { file, key } = newKey();
  const { id, visit } = await waitingLoop([{ name: OWNER, key }]);
  const old = stack.countersign.get(id);
  const asked = { note: 'The fault is wanted.', as: OWNER, writer: writerOf('touch more') };
  await expect(old.continue(asked)).rejects.toThrow(/Only an owner can give a note.*signature/);
  await expect(old.continue({ ...asked, key: newKey().file })).rejects.toThrow(/was not made by/);
  const next = await old.continue({ ...asked, key: file });
  expect((await next.wait()).acts).toMatchObject([{ note: asked.note, verified: true }]);
  await (await visit({})).heading('Continued').waitFor();
});
