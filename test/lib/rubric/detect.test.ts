import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { parseJunit } from '../../../lib/judging/reports/junit.js';
import { notCovered } from '../../../lib/judging/verdicts/summarize.js';
import { detect, type Detected } from '../../../lib/rubric/detect/detect.js';

type Files = Record<string, string>;

const inspect = (files: Files): Promise<Detected> =>
  detect({ files: Object.keys(files), read: async (path) => files[path] ?? null });

const node = (manifest: object, rest: Files = {}): Files => ({ 'package.json': JSON.stringify(manifest), ...rest });

describe('the first check of a Node project', () => {
  it('builds the draft where the install would have built the base', async () => {
    const scripts = { prepare: 'cp -r src dist', test: 'tape test/a.js' };
    const { checks } = await inspect(node({ scripts }, { 'src/a.js': '', 'test/a.js': "require('../dist/a.js')" }));
    expect(checks[0].run).toBe('npm run prepare && npm test');
  });

  const cli = { 'bin/cli.js': "require('../dist/main.js')" };
  it.each<[string, object, Files]>([
    ['a program that they run', {}, { ...cli, 'test/a.js': "execSync('node bin/cli.js 1 2')" }],
    ['a path that they join', {}, { ...cli, 'test/a.js': "fork(join(__dirname, '..', 'bin', 'cli.js'))" }],
    ['`bin`', { bin: { sum: 'bin/cli.js' } }, { ...cli, 'test/a.js': "fork(require('../package.json').bin.sum)" }],
    ['a helper', {}, { ...cli, 'test/a.js': "import '../tools/run'", 'tools/run.js': 'fork(`${root}/bin/cli.js`)' }],
    ['a `main` that is source', { main: 'main.js' }, { 'main.js': "require('./dist')", 'test/a.js': "require('..')" }],
    ['index.js', {}, { 'index.js': "require('./dist')", 'test/a.js': "require('../')" }],
    ['`exports`', { name: 'sum', exports: { './add': './esm/add.js' } }, { 'test/a.js': "import 'sum/add'" }],
    ['`imports`', { imports: { '#add': './esm/add.js' } }, { 'test/a.js': "import '#add'" }],
    ['an ignored folder', {}, { '.gitignore': '/gen/', 'test/a.js': "require('../gen/a')" }],
    ['an ignored file', {}, { '.gitignore': 'src/*.js', 'test/a.js': "require('../src/a')" }],
    ['a folder kept empty', {}, { 'dist/.gitkeep': '', 'test/a.js': "require('../dist/a')" }],
  ])('builds where the tests reach the output through %s', async (_, fields, files) => {
    const scripts = { prepare: 'tsc', test: 'tape test/a.js' };
    const { checks } = await inspect(node({ scripts, ...fields }, { 'src/a.ts': '', ...files }));
    expect(checks[0]?.run).toBe('npm run prepare && npm test');
  });

  it('does not build where the tests load only source', async () => {
    const manifest = {
      name: 'sum',
      main: 'dist/a.js',
      bin: { add: 'bin/cli.js' },
      scripts: { build: 'tsc', test: 'ava' },
    };
    const test = "import '../src/a.js'; import 'other/lib/b'; test('sum', () => get('/', '../', 'coverage/a.json'))";
    const files = { ...cli, '.gitignore': 'dist\ncoverage', 'src/a.ts': '', 'test/a.ts': test };
    expect((await inspect(node(manifest, files))).checks[0]?.run).toBe('npm test');
  });

  it.each([
    [{ build: 'tsc', prepare: 'husky' }, 'npm run build && npm test'],
    [{ build: 'tsc', prepare: 'npm run build' }, 'npm run build && npm test'],
    [{ build: 'typedoc', prepare: 'tsc' }, 'npm run prepare && npm run build && npm test'],
    [{ build: 'tsc', prepare: 'npm run build', pretest: 'npm run build' }, 'npm test'],
  ])('runs each build of %j once', async (builds, run) => {
    const files = node({ scripts: { ...builds, test: 'ava' } }, { 'test/a.js': "require('../dist/a')" });
    expect((await inspect(files)).checks[0]?.run).toBe(run);
  });

  it('leaves out an audit after the tests, which needs the network', async () => {
    const { checks } = await inspect(
      node({ scripts: { pretest: 'eslint .', test: 'tape', posttest: 'aud --production' } }),
    );
    expect(checks[0].run).toBe('npm run pretest && npm test --ignore-scripts');
  });

  it.each(['node --test', 'node --test test/*.test.js', 'node --test && node -v'])(
    'builds, runs `%s` and leaves a report',
    async (test) => {
      const files = node(
        { main: 'dist/a.js', scripts: { build: 'cp -r src dist', test } },
        { 'src/a.js': '', 'test/a.test.js': "require('..'); require('node:test')('loads', () => {});" },
      );
      const cwd = mkdtempSync(join(tmpdir(), 'detect-'));
      onTestFinished(() => rmSync(cwd, { recursive: true }));
      for (const [path, text] of Object.entries(files)) {
        mkdirSync(dirname(join(cwd, path)), { recursive: true });
        writeFileSync(join(cwd, path), text);
      }
      const { setup, checks } = await inspect(files);
      expect(setup).toBeNull();
      expect(execFileSync('bash', ['--norc', '-c', checks[0]!.run], { cwd, encoding: 'utf8' })).toContain('loads');
      expect(parseJunit(readFileSync(join(cwd, checks[0]!.junit!)))).toMatchObject([{ id: 'loads', status: 'passed' }]);
    },
  );

  it.each([
    ['vitest', {}, /^npm test -- --reporter=default --reporter=junit/],
    ['npm run unit', {}, /^npm test -- -- --reporter=default/],
    ['c8 mocha', {}, /--reporter xunit/],
    ['jest', {}, /^npm test -- --json --outputFile=jest-report.json$/],
    ['jest --outputFile=out.json', {}, /^npm test -- --json$/],
    ['vitest run | tee log', {}, /^npm test$/],
    ['rm -rf vitest && ava', {}, /^npm test$/],
  ])('asks `%s` for a report only where it can write one', async (test, devDependencies, run) => {
    const { checks } = await inspect(node({ scripts: { test, unit: 'vitest', build: 'tsc' }, devDependencies }));
    expect(checks[0]?.run).toMatch(run);
  });

  it("is not npm's placeholder, nor a lint", async () => {
    const scripts = { test: 'echo "Error: no test specified" && exit 1', lint: 'eslint .' };
    expect(await inspect(node({ scripts }))).toMatchObject({ checks: [], scripts: ['npm run lint'] });
  });

  it('covers the scripts that it calls, where a check runs it', async () => {
    const scripts = { test: 'npm run lint && vitest run', lint: 'eslint .', typecheck: 'tsc' };
    const spec = { ...(await inspect(node({ scripts }))), source: { kind: 'repo' }, unprotect: [] };
    const firstGap = (run: string) =>
      notCovered({ checks: [{ name: 'test', run }], items: [], policy: null } as never, spec as never, true)[0];
    expect(firstGap('npm test')).toBe('No check runs `npm run typecheck`.');
    expect(firstGap('npx vitest run')).toBe('No check runs `npm run lint`, `npm run typecheck`.');
  });
});

describe('the first set-up', () => {
  const app = { scripts: { test: 'ava' }, devDependencies: { ava: '6' } };
  const tests = { 'tests/test_a.py': '', 'src/a/__init__.py': '' };

  it.each<[Files, RegExp]>([
    [node(app), /^npm install .*--no-package-lock$/],
    [node(app, { 'package-lock.json': '' }), /^npm install --no-audit --no-fund$/],
    [node(app, { 'pnpm-lock.yaml': "lockfileVersion: '6.0'" }), /pnpm@8 .* pnpm install --no-frozen-lockfile$/],
    [node(app, { 'yarn.lock': '' }), /yarn@1 /],
    [node({ ...app, packageManager: 'yarn@4.9.2+sha512.ab' }), /cli-dist@4\.9\.2 .* --no-immutable$/],
    [{ ...tests, 'requirements.txt': '', 'requirements-dev.txt': '' }, /-r requirements.txt -r requirements-dev.txt/],
    [
      { ...tests, 'pyproject.toml': '[project]\n[project.optional-dependencies]\ntest = []' },
      /-e '\.\[test\]' pytest$/,
    ],
    [
      { ...tests, 'pyproject.toml': '[dependency-groups]\ntest = []', 'uv.lock': 'name = "pytest"' },
      /^uv sync --group test$/,
    ],
    [{ 'go.mod': 'module a\nrequire b v1.0.0' }, /^go mod download all$/],
    [{ 'Cargo.toml': '[dependencies]\nitoa = "1"', 'Cargo.lock': '' }, /^cargo fetch$/],
  ])('suits the project (%#)', async (files, setup) => {
    expect((await inspect(files)).setup).toMatch(setup);
  });

  it.each<Files>([{ 'go.mod': 'module a' }, { 'Cargo.toml': '[dependencies]\n\n[features]\na = []' }])(
    'is left out where there is nothing to install (%#)',
    async (files) => {
      expect(await inspect(files)).toMatchObject({ setup: null, checks: [{ name: 'test' }] });
    },
  );
});

it.each<[string[], string | undefined]>([
  [['go.mod'], 'go-test.json'],
  [['pom.xml', 'src/test/java/ATest.java'], 'target/surefire-reports/TEST-*.xml'],
  [['pom.xml', 'a/pom.xml', 'a/src/test/java/ATest.java'], '**/target/surefire-reports/TEST-*.xml'],
  [['build.gradle', 'src/test/java/ATest.java'], 'build/test-results/**/TEST-*.xml'],
  [['settings.gradle.kts', 'a/src/test/kotlin/ATest.kt'], '**/build/test-results/**/TEST-*.xml'],
  [['pom.xml', 'src/main/java/A.java'], undefined],
  [['conftest.py'], 'junit.xml'],
  [['app/calc/tests/test_add.py'], 'junit.xml'],
  [['package.json', 'api/conftest.py'], 'junit.xml'],
  [['package.json', 'scripts/test_release.py'], undefined],
  [['vendor/six/test_six.py'], undefined],
  [['other/pyproject.toml', 'other/tests/test_a.py'], undefined],
])('a project of %j has the report %s', async (paths, report) => {
  const { checks } = await inspect(Object.fromEntries(paths.map((path) => [path, '{}'])));
  expect(checks.map(({ junit }) => junit)).toEqual(report ? [report] : []);
});

it('tests each language of a project, and turns to Make only where it knows none', async () => {
  const Makefile = 'check:\n\ttrue';
  const mixed = await inspect({ Makefile, 'go.mod': 'tool gotest.tools/gotestsum\n', 'test_a.py': '' });
  expect(mixed.checks.map(({ name, junit }) => [name, junit])).toEqual([
    ['test-python', 'junit.xml'],
    ['test-go', 'junit.xml'],
  ]);
  expect((await inspect({ Makefile, 'package.json': '{' })).checks).toEqual([{ name: 'test', run: 'make check' }]);
});
