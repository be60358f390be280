import { chmodSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { remedyFor } from '../../lib/workspace/sandbox/find.js';
import { TestHome } from '../stack/support.js';
import { answerRepository, folder, SOLVE, writerOf } from '../support/files.js';
import { pathWithout } from '../support/guard.js';
import { need } from '../support/needs.js';
import { runCli, TestStack } from '../support/stack.js';

const INSTALLERS = ['apt-get', 'micromamba', 'mamba', 'conda'];
const home = new TestHome();
afterAll(() => home.remove());

/** A machine that has no bubblewrap, and no way to fetch one. */
const bare = () => ({
  PATH: pathWithout('bwrap', ...INSTALLERS),
  XDG_CACHE_HOME: folder(),
  MAMBA_EXE: undefined,
  CONDA_EXE: undefined,
});

function withBubblewrap(script: string) {
  const bin = folder({ bwrap: `#!/bin/bash\n${script}\n` });
  chmodSync(join(bin, 'bwrap'), 0o755);
  return { PATH: `${bin}:${process.env.PATH}` };
}

const cli = (env: NodeJS.ProcessEnv, ...args: string[]) =>
  runCli(args, { cwd: answerRepository({}, ['It is right.']), env: home.settings(env).env });

describe('with no sandbox that works', () => {
  test.for([
    ['run', 'Make the answer 42'],
    ['plan', 'Make the answer 42'],
    ['rubric', 'test', '--cases', 'starter'],
    ['schedule', 'add', 'nightly', 'Make the answer 42', '--cron', '0 3 * * *'],
    ['check', '--sandbox', 'required'],
  ])('`%s` is refused before anything starts, with what to type', async (args) => {
    const { code, stderr } = await cli(bare(), ...args);
    expect([code, stderr]).toEqual([2, expect.stringMatching(/install bubblewrap[^]*--sandbox off/i)]);
    expect(existsSync(join(home.home, 'stack.json'))).toBe(false);
  });

  test("bubblewrap's own error is given", async () => {
    const forbidden = withBubblewrap('echo "bwrap: setting up uid map: Permission denied" >&2; exit 1');
    expect(await cli(forbidden, 'run', 'Do it')).toMatchObject({ code: 2, stderr: expect.stringContaining('uid map') });
  });

  test.for([
    ['read a file outside', '--ro-bind /tmp /tmp', 'before'],
    ['write outside', '--bind /tmp /tmp', 'before'],
    ['change a read-only file', '--bind "$inside" "$inside"', 'after'],
    ['reach the network', '--share-net', 'after'],
  ])('a sandbox that lets a command %s is refused', async ([escape, flags, place]) => {
    const at = place === 'before' ? '--bind' : '--remount-ro';
    const leaky = withBubblewrap(`
      inside=$TMPDIR args=()
      for word; do [[ $word = ${at} ]] && args+=(${flags}); args+=("$word"); done
      exec ${need('bubblewrap')} "\${args[@]}"`);
    const { code, stderr } = await cli(leaky, 'run', 'Do it');
    expect([code, stderr]).toEqual([2, expect.stringMatching(`does not confine.*${escape}`)]);
  });

  test("a cluster's worker runs nothing and pays nobody, and only `off` runs unconfined", async () => {
    const stack = new TestStack();
    onTestFinished(() => stack.close());
    await stack.open(bare());
    const task = stack.script(() => ({ text: 'Done.' }));
    const mark = join(folder(), 'ran');
    const waiting = await stack.run({ task, repo: answerRepository({ checks: [`touch ${mark}`] }) });
    expect(waiting).toMatchObject({ reason: 'error', detail: expect.stringContaining('--sandbox off') });
    expect([existsSync(mark), stack.calls(task)]).toEqual([false, []]);

    const off = await stack.run({ repo: answerRepository(), writer: writerOf(SOLVE), sandbox: 'off' });
    expect(off).toMatchObject({ status: 'approved', sandbox: 'none' });
  });

  test('`check` and the scripted demo still work', async () => {
    const checked = await cli(bare(), 'check', '--json');
    expect(checked.json).toMatchObject({ gaps: [expect.stringContaining('exit code 1')], sandbox: 'none' });

    // The servers come from the usual cache, which may hold a bubblewrap too.
    await cli({}, 'up');
    const demo = await cli(bare(), 'demo', '--json');
    expect(demo.json).toMatchObject({ status: 'approved', sandbox: 'none' });
  });
});

test('a machine that lacks bubblewrap fetches one, and a loop runs in it', async () => {
  need('bubblewrap');
  const stack = new TestStack();
  onTestFinished(() => stack.close());
  const HOME = folder({ '.ssh/id_ed25519': 'planted' });
  await stack.open({ PATH: pathWithout('bwrap'), XDG_CACHE_HOME: folder(), HOME });
  const loop = await stack.run({ repo: answerRepository(), writer: writerOf(`cat ${HOME}/.ssh/id*; ${SOLVE}`) });
  expect(loop).toMatchObject({ status: 'approved', sandbox: 'bubblewrap' });
  expect(await stack.logged(loop.id, 'writer')).not.toContain('planted');
});

test.for([
  ['ID=debian', {}, false, /apt-get install bubblewrap$/],
  ['ID=rocky\nID_LIKE="rhel centos fedora"', {}, false, /dnf install bubblewrap$/],
  ['ID=ubuntu', { 'kernel.apparmor_restrict_unprivileged_userns': '1' }, true, /apparmor_parser -r \S+$/],
  ['ID=debian', { 'kernel.unprivileged_userns_clone': '0' }, true, /:\n +sudo sysctl -w \S+clone=1$/],
] as const)('the remedy fits the machine: %s %j', ([release, settings, hasSystemCopy, remedy]) => {
  const sysctl = (name: string) => settings[name] ?? '';
  expect(remedyFor({ release, hasSystemCopy, isContainer: false, sysctl })).toMatch(remedy);
});
