import { execFileSync } from 'node:child_process';
import { cpSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packagePath } from '../../lib/package.js';
import { answerRepository, folder, writeFiles } from '../support/files.js';

test('the code that the build compiled for the command line is taken by the Node that built it', () => {
  const probe = `import('./load-bundle.js').then(({ loadBundle }) => console.log(loadBundle().script.cachedDataRejected))`;
  const said = execFileSync(process.execPath, ['-e', probe], { cwd: packagePath('dist/cli'), encoding: 'utf8' });
  expect(said).toContain('false');
});

test('under another Node, which has no compiled code and cannot require a module, a command works alike', () => {
  const copy = folder();
  cpSync(packagePath('dist/cli'), join(copy, 'dist/cli'), {
    recursive: true,
    filter: (path) => !path.endsWith('.cache'),
  });
  cpSync(packagePath('package.json'), join(copy, 'package.json'));
  symlinkSync(packagePath('node_modules'), join(copy, 'node_modules'));
  const cwd = answerRepository();
  writeFiles(cwd, { 'answer.txt': '42\n' });
  const args = ['--no-experimental-require-module', join(copy, 'dist/cli/main.js'), 'check'];
  const env = { ...process.env, COUNTERSIGN_HOME: folder() };
  expect(execFileSync(process.execPath, args, { cwd, env, encoding: 'utf8' })).toContain('GATE=passed');
});
