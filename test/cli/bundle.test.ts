import { execFileSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packagePath } from '../../lib/package.js';
import { answerRepository, folder, writeFiles } from '../support/files.js';

test('the code that the build compiled for the command line is taken by the Node that built it', () => {
  const probe = `import('./load-bundle.js').then(({ loadBundle }) => console.log(loadBundle().script.cachedDataRejected))`;
  const said = execFileSync(process.execPath, ['-e', probe], { cwd: packagePath('dist/cli'), encoding: 'utf8' });
  expect(said).toContain('false');
});

function installedCopy() {
  const copy = folder();
  const cli = join(copy, 'dist/cli');
  cpSync(packagePath('dist/cli'), cli, { recursive: true });
  cpSync(packagePath('package.json'), join(copy, 'package.json'));
  symlinkSync(packagePath('node_modules'), join(copy, 'node_modules'));
  const compiled = join(
    cli,
    readdirSync(cli).find((name) => name.endsWith('.cache'))!,
  );
  return { main: join(cli, 'main.js'), bundle: join(cli, 'bundle.js'), compiled };
}

const helpOf = (main: string) => execFileSync(process.execPath, [main, '--help'], { encoding: 'utf8' });

test('compiled code that is damaged is passed over', () => {
  const { main, compiled } = installedCopy();
  writeFileSync(compiled, readFileSync(compiled).fill(0, 80_000, 160_000));
  expect(helpOf(main)).toContain('One agent writes');
});

test('a patch of the installed script takes effect, even where it keeps the length', () => {
  const { main, bundle } = installedCopy();
  writeFileSync(bundle, readFileSync(bundle, 'utf8').replaceAll('One agent writes', 'Any agent writes'));
  expect(helpOf(main)).toContain('Any agent writes');
});

test('under another Node, which has no compiled code and cannot require a module, a command works alike', () => {
  const { main, compiled } = installedCopy();
  rmSync(compiled);
  const cwd = answerRepository();
  writeFiles(cwd, { 'answer.txt': '42\n' });
  const args = ['--no-experimental-require-module', main, 'check'];
  const env = { ...process.env, COUNTERSIGN_HOME: folder() };
  expect(execFileSync(process.execPath, args, { cwd, env, encoding: 'utf8' })).toContain('GATE=passed');
});
