import { execa } from 'execa';
import { expect, test } from 'vitest';
import { packagePath } from '../../../lib/common/package.js';
import { isRunning } from '../../../lib/common/process.js';
import { until } from '../../support/stack.js';

const moduleOf = (name: string) => JSON.stringify(packagePath(`dist/lib/${name}.js`));

/** Runs this code in a process that has a launcher, as a worker does, and gives what it prints. */
async function withLauncher(code: string) {
  const program = `
    const { gitScript } = await import(${moduleOf('workspace/git/git')});
    await (await import(${moduleOf('common/program')})).startLauncher();
    const run = (script, options) => gitScript(script, [], { cwd: '/', ...options });
    const say = (...values) => process.stdout.write(JSON.stringify(values));
    ${code}`;
  const { stdout } = await execa(process.execPath, ['--input-type=module', '-e', program], { reject: false });
  return JSON.parse(stdout);
}

test('bytes, failures and a missing folder come back as they do without it', async () => {
  const said = await withLauncher(`
    const input = Buffer.alloc(3_000_000, Buffer.of(0, 255, 10));
    say(
      (await run('cat', { input })).equals(input),
      await run('echo No >&2; exit 3').catch(({ name, message }) => [name, message]),
      await run('true', { cwd: '/not/there' }).catch(({ code }) => code),
    );`);
  expect(said).toEqual([true, ['GitError', 'No'], 'ENOENT']);
});

test('a run is failed and not repeated where the launcher dies, and the next one works', async () => {
  const said = await withLauncher(`
    say(await run('kill -9 $PPID').catch(({ message }) => message), String(await run('echo Again')));`);
  expect(said).toEqual([expect.stringContaining('killed'), 'Again\n']);
});

test('it ends with a worker that is killed', async () => {
  const [launcher, worker] = await withLauncher(`
    say(Number(await run('echo $PPID')), process.pid);
    process.kill(process.pid, 'SIGKILL');`);
  expect(launcher).not.toBe(worker);
  await until(() => !isRunning(launcher));
});
