import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { packagePath } from '../../lib/common/package.js';
import { forDownloads } from '../support/environment.js';
import { answerRepository, folder, git, writeFiles } from '../support/files.js';

const project = join(folder(), 'my project');
const bin = join(project, 'node_modules/.bin/countersign');
// `npm test` exports its own package's settings, which a user's shell does not have.
const shell = Object.entries(forDownloads()).filter(
  ([name]) => !/^npm_(package|lifecycle|config_local_prefix)/.test(name),
);
const env = { ...Object.fromEntries(shell), COUNTERSIGN_HOME: join(project, 'a home') };

const run = (program: string, args: string[], cwd = project) =>
  promisify(execFile)(program, args, { cwd, env }).then(
    ({ stdout }) => stdout,
    (error) => Promise.reject(new Error(`${error.message}\n${error.stdout}`)),
  );

const PROGRAM = `
import { connect, InputError, type Loop } from 'countersign';

export async function solve(repo: string): Promise<Loop> {
  const countersign = await connect();
  try {
    // @ts-expect-error The options are typed.
    const refusal: unknown = await countersign.start({ task: 'Fix it', repo, maxRounds: 'many' }).catch((error) => error);
    if (!(refusal instanceof InputError)) throw new Error('Bad input was taken.');
    const loop = await countersign.start({ task: 'Make the answer 42', repo, writer: 'command:echo 42 > answer.txt' });
    return await loop.wait();
  } finally {
    await countersign.close();
  }
}
`;

beforeAll(async () => {
  writeFiles(project, {
    'package.json': JSON.stringify({ private: true, type: 'module' }),
    'tsconfig.json': JSON.stringify({
      compilerOptions: { strict: true, module: 'nodenext', target: 'es2022', lib: ['es2022'], types: [] },
      files: ['solve.ts'],
    }),
    'solve.ts': PROGRAM,
    'main.js': `import { solve } from './solve.js';\nconsole.log(JSON.stringify(await solve(process.argv[2])));`,
  });
  const tarball = (await run('npm', ['pack', '--silent', '--pack-destination', project], packagePath('.'))).trim();
  await run('npm', ['install', '--no-audit', '--no-fund', '--prefer-offline', `./${tarball}`]);
}, 600_000);

afterAll(() => existsSync(bin) && run(bin, ['down']));

test('the installed library type-checks in a strict project, and runs a loop', async () => {
  await run(packagePath('node_modules/.bin/tsc'), []);
  const repo = answerRepository();
  const loop = JSON.parse(await run(process.execPath, ['main.js', repo]));
  expect(loop.status).toBe('approved');
  expect(git(repo, 'show', `${loop.branch}:answer.txt`)).toBe('42');
});

test('the installed command runs the demo', async () => {
  expect(await run(bin, ['demo'])).toMatch(/approved/i);
});
