import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, test } from 'vitest';
import { packagePath } from '../../../lib/package.js';
import { startProgram } from '../../../lib/programs/launcher.js';
import { identify } from '../../../lib/stack/processes.js';
import { startLine } from '../../support/holds.js';
import { until } from '../../support/stack.js';

// The set-up of the tests has turned the launcher on.

const env = { PATH: process.env.PATH };
const bash = (script: string, more = {}) =>
  startProgram({ file: 'bash', args: ['--norc', '-c', script], env, ...more });

test('bytes, the exit code and a failure to start all come through', async () => {
  const input = Buffer.alloc(3_000_000, Buffer.from([0, 255, 10]));
  const { code, stdout, stderr } = await bash('cat; echo $PPID >&2; exit 3', { input }).exit;
  expect([code, stdout.equals(input), Number(stderr) === process.pid]).toEqual([3, true, false]);
  await expect(startProgram({ file: 'no-such-program', args: [], env }).exit).rejects.toMatchObject({ code: 'ENOENT' });
});

test('a killed launcher fails what it was running, and another takes its place', async () => {
  await expect(bash('kill -9 $PPID').exit).rejects.toThrow('was killed');
  expect((await bash('true').exit).code).toBe(0);
});

test('it ends with its parent, and so does what it was running', async () => {
  const line = await startLine(() => 'go');
  const program = { file: 'bash', args: ['-c', `${line.ask}; sleep 600`], env, detached: true };
  const code = `const { useLauncher, startProgram } = await import(process.argv[1]);
    useLauncher();
    console.log(String((await startProgram({ file: 'sh', args: ['-c', 'echo $PPID'], env: process.env }).exit).stdout));
    startProgram(${JSON.stringify(program)});`;
  const parent = spawn(process.execPath, [
    '--input-type=module',
    '-e',
    code,
    packagePath('dist/lib/programs/launcher.js'),
  ]);
  const launcher = Number(String(await once(parent.stdout, 'data')));
  await until(() => line.sockets.length === 1);
  parent.kill('SIGKILL');
  await until(() => line.sockets[0].closed && !identify(launcher));
  line.close();
  expect(launcher).toBeGreaterThan(0);
});
