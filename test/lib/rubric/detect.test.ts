import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { parseJunit } from '../../../lib/judging/reports/junit.js';
import { notCovered } from '../../../lib/judging/verdicts/summarize.js';
import { loadBuiltin } from '../../../lib/rubric/builtin.js';
import { detect, type Detected } from '../../../lib/rubric/detect/detect.js';
import { runningOnce } from '../../../lib/rubric/detect/node-watch.js';
import { parseRubric } from '../../../lib/rubric/parser/parse.js';
import { rubric } from '../../support/files.js';

type Files = Record<string, string>;

const inspect = (files: Files): Promise<Detected> =>
  detect({ files: Object.keys(files), read: async (path) => files[path] ?? null });

const node = (manifest: object, rest: Files = {}): Files => ({ 'package.json': JSON.stringify(manifest), ...rest });

describe('the first check of a Node project', () => {
  it('builds the draft where the install would have built the base', async () => {
    const scripts = { prepare: 'cp -r src dist', test: 'uvu test' };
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
    const scripts = { prepare: 'tsc', test: 'uvu test' };
    const { checks } = await inspect(node({ scripts, ...fields }, { 'src/a.ts': '', ...files }));
    expect(checks[0]?.run).toBe('npm run prepare && npm test');
  });

  it('does not build where the tests load only source', async () => {
    const manifest = {
      name: 'sum',
      main: 'dist/a.js',
      bin: { add: 'bin/cli.js' },
      scripts: { build: 'tsc', test: 'uvu' },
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
    const files = node({ scripts: { ...builds, test: 'uvu' } }, { 'test/a.js': "require('../dist/a')" });
    expect((await inspect(files)).checks[0]?.run).toBe(run);
  });

  it.each([
    ['aud --production', /^npm run pretest && .*uvu\W* # in place of npm test$/],
    ["npx npm@'>=10.2' audit --production", /uvu\W* # in place/],
    ['sh smoke.sh && cat lcov.info | coveralls', /uvu.*sh smoke.sh\W* # in place/],
    ['node scripts/audit-exports.js', /^npm test$/],
    ['codecov & eslint .', /^npm test$/],
    ['[ -z "$UPLOAD" ] || codecov', /^npm test$/],
  ])('leaves out of the posttest `%s` only what needs the network', async (posttest, run) => {
    const { checks } = await inspect(node({ scripts: { pretest: 'eslint .', test: 'uvu', posttest } }));
    expect(checks[0].run).toMatch(run);
  });

  it.each([
    'node --test',
    'node --test test/*.test.js',
    'node --test && node -v',
    'node --conditions dev test/a.test.js',
    'node test/all',
  ])('builds, runs `%s` and leaves a report', async (test) => {
    const files = node(
      { main: 'dist/a.js', scripts: { build: 'cp -r src dist', test } },
      {
        'src/a.js': '',
        'test/a.test.js': "require('..'); const test = require('node:test');\ntest('loads', () => {});",
        ...(test.endsWith('all') && { 'test/all/index.js': "require('../a.test');" }),
      },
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
  });

  it.each([
    ['vitest', {}, /^npm test -- --reporter=default --reporter=junit/],
    ['npm run unit', {}, /^npm test -- -- --reporter=default/],
    ['c8 mocha', {}, /--reporter xunit/],
    ['nyc -r text --lines 90 mocha', {}, /^npm test -- --reporter xunit/],
    ['c8 --reporter lcov -- npm run unit', {}, /^npm exec --call 'c8 --reporter lcov -- sh -c .*vitest --reporter/],
    ['nyc npm run build', {}, /^npm test$/],
    ['nyc npm test', {}, /^npm test$/],
    ['jest', {}, /^npm test -- --json --outputFile=jest-report.json$/],
    ['jest --outputFile=out.json', {}, /^npm test -- --json$/],
    ['ava', {}, /^npm test -- --tap 2>&1 \| tee tap-report.txt$/],
    ['bats test', {}, /^npm test -- --tap 2>&1/],
    ['tap', {}, /^npm test -- --reporter=tap 2>&1/],
    ['tape test/*.js', {}, /^npm test 2>&1/],
    ['c8 --all npm run unit', {}, /c8 --all -- sh -c /],
    ['sh test/cli.sh | tap-spec && mocha', {}, /sh test\/cli.sh \| tap-spec && mocha --reporter xunit/],
    ['tape test/*.js | tap-spec', {}, /^npm exec --call 'tape test\/\*.js' 2>&1/],
    ['node test.js', { tape: '5' }, /^npm test 2>&1/],
    ['node test.js', {}, /^npm test$/],
    ['bun test', {}, /--reporter=junit --reporter-outfile=junit.xml$/],
    ['run-s unit build', {}, /^npm exec --call 'vitest --reporter.* && npm run build'/],
    ['cd web && jest', {}, /^npm test$/],
    ['vitest run | tee log', {}, /^npm test$/],
    ['rm -rf vitest && uvu', {}, /^npm test$/],
  ])('asks `%s` for a report only where it can write one', async (test, devDependencies, run) => {
    const { checks } = await inspect(node({ scripts: { test, unit: 'vitest', build: 'tsc' }, devDependencies }));
    expect(checks[0]?.run).toMatch(run);
  });

  it.each([
    ['npm run a && npm run b', '{jest-report.json,jest-report2.json}'],
    ['npm run a && tsc && mocha', '{jest-report.json,junit2.xml}'],
    ['ava && jest && tape t.js | tap-spec', '{tap-report.txt,jest-report2.json,tap-report3.txt}'],
    ['export A=1 && jest && mocha', undefined],
    ['jest --outputFile=a.json && jest --outputFile=a.json', undefined],
  ])('has a report of each runner in `%s`, or of none', async (test, junit) => {
    const found = await inspect(node({ scripts: { test, a: 'jest', b: 'jest --env edge' } }));
    expect(found.checks.map((check) => check.junit)).toEqual([junit]);
  });

  it('says which tests of a script its report leaves out', async () => {
    const { notes } = await inspect(node({ scripts: { test: 'node build.js && mocha && node plain.test.js' } }));
    expect(notes).toEqual([expect.stringContaining('`node plain.test.js` writes no report')]);
  });

  it("is not npm's placeholder", async () => {
    const scripts = { test: 'echo "Error: no test specified" && exit 1', lint: 'eslint .' };
    expect(await inspect(node({ scripts }))).toMatchObject({ checks: [{ name: 'lint' }], scripts: ['npm run lint'] });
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
  const app = { scripts: { test: 'uvu' }, devDependencies: { ava: '6' } };
  const tests = { 'tests/test_a.py': '', 'src/a/__init__.py': '' };

  it.each<[Files, RegExp]>([
    [node(app), /^npm install .*--no-package-lock$/],
    [node(app, { 'package-lock.json': '' }), /^npm install --no-audit --no-fund$/],
    [node(app, { 'pnpm-lock.yaml': "lockfileVersion: '6.0'" }), /pnpm@8 .* pnpm install --no-frozen-lockfile$/],
    [node(app, { 'yarn.lock': '' }), /yarn@1 /],
    [node({ ...app, packageManager: 'yarn@4.9.2+sha512.ab' }), /cli-dist@4\.9\.2 .* --no-immutable$/],
    [node(app, { 'bun.lock': '' }), /bun@1 .* bun install$/],
    [node({ ...app, packageManager: 'bun@1.2.3' }), /bun@1\.2\.3 .* --no-save$/],
    [node({ ...app, devEngines: { packageManager: { name: 'pnpm', version: '^9' } } }), /'pnpm@\^9' /],
    [node({ ...app, devEngines: { packageManager: [{ name: 'yarn' }] } }, { 'package-lock.json': '' }), /yarn@1 /],
    [{ ...tests, 'pyproject.toml': '', 'poetry.lock': 'name = "pytest"' }, /^poetry install .*--no-root$/m],
    [{ ...tests, 'pyproject.toml': '', 'pdm.lock': '' }, /^pdm install\n.* pytest$/m],
    [{ ...tests, Pipfile: '' }, /^pipenv install --dev$/m],
    [
      {
        ...tests,
        'setup.py': '',
        'tox.ini': '[testenv]\nextras = a, b\ndeps =\n  x>=1\n  py27: y\n  -r{toxinidir}/r.txt',
      },
      /-e '\.\[a,b\]' 'x>=1' -r \.\/r\.txt pytest$/,
    ],
    [{ ...tests, 'requirements.txt': '', 'requirements-dev.txt': '' }, /-r requirements.txt -r requirements-dev.txt/],
    [
      { ...tests, 'pyproject.toml': '[project]\n[project.optional-dependencies]\ntest = []' },
      /-e '\.\[test\]' pytest$/,
    ],
    [
      { ...tests, 'pyproject.toml': '[dependency-groups]\ntest = []', 'uv.lock': 'name = "pytest"' },
      /^uv sync --group test$/,
    ],
    [{ ...tests, 'pyproject.toml': '[tool.mypy]' }, /\.tools\/bin\/python -m pip .* mypy;/],
    [{ ...tests, 'pyproject.toml': 'lint = ["ruff>=0.4,<0.5"]\n[tool.ruff]' }, / 'ruff>=0.4,<0.5';/],
    [{ ...tests, 'ruff.toml': '', 'uv.lock': 'name = "ruff"\nversion = "0.6.1"' }, /ruff==0\.6\.1/],
    [{ ...tests, '.flake8': '', '.pre-commit-config.yaml': '- repo: a/flake8\n  rev: 7.1.0' }, /flake8==7\.1\.0/],
    [{ 'go.mod': 'module a\nrequire b v1.0.0' }, /^go mod download all && .*go test .*-exec=true/],
    [{ 'Cargo.toml': '[dependencies]\nitoa = "1"', 'Cargo.lock': '' }, /^cargo fetch$/],
  ])('suits the project (%#)', async (files, setup) => {
    expect((await inspect(files)).setup).toMatch(setup);
  });

  it('is left out where there is nothing to install', async () => {
    const files = { 'Cargo.toml': '[dependencies]\n\n[features]\na = []' };
    expect(await inspect(files)).toMatchObject({ setup: null, checks: [{ name: 'test' }] });
  });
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

describe('a script that would wait', () => {
  it.each([
    ['jest --watch --ci', 'jest --ci'],
    ['jest --watchAll=true', 'jest'],
    ['vitest watch', 'vitest run'],
    ['vitest dev --ui --open', 'vitest run'],
    ['tsc -w && ava -w', 'tsc && ava'],
    ["mocha -w --watch-files 'src/**' test", 'mocha test'],
    ['mocha --inspect-brk', 'mocha'],
    ['node --watch-path=src --watch --test', 'node --test'],
    ['tsx watch test.ts', 'tsx test.ts'],
    ['bun test --hot', 'bun test'],
    ['ng test', 'ng test --watch=false'],
    ['ng test --watch', 'ng test --watch=false'],
    ['karma start k.js --auto-watch && ls', 'karma start k.js --single-run && ls'],
    ['ember test --server', 'ember test'],
    ['playwright test --ui', 'playwright test'],
    ['cypress open', 'cypress run'],
    ['concurrently "tsc -w" "jest --watch"', 'concurrently "tsc" "jest"'],
    ['A=1 nodemon -e js --exec "mocha test"', 'A=1 mocha test'],
    ["chokidar 'src/**' -c 'ava'", 'ava'],
    ["onchange 'src/**' -- tape test.js", 'tape test.js'],
  ])('`%s` becomes `%s`', (script, once) => expect(runningOnce(script)).toBe(once));

  it.each([
    'jest -w 2 --watchman',
    'jest --watchAll=false',
    'ng test --watch false',
    'ng test --no-watch',
    'mocha --ui tdd test/watch.js',
    'npm test -w a',
    'karma start --single-run',
  ])('`%s` stays', (script) => expect(runningOnce(script)).toBe(script));

  it.each<[object, RegExp]>([
    [{ test: 'npm run a', a: 'npm run b -- --watch', b: 'uvu', preb: 'ls' }, /^npm exec --call 'npm run preb && uvu'/],
    [{ test: 'uvu --watch | cat' }, /^npm exec --call 'uvu \| cat'/],
    [{ test: 'react-scripts test' }, /--watchAll=false/],
    [{ test: 'nodemon', 'test:ci': 'uvu' }, /^npm run test:ci$/],
    [{ test: 'nodemon' }, /^$/],
  ])('is found in %j', async (scripts, run) => {
    expect((await inspect(node({ scripts }))).checks[0]?.run ?? '').toMatch(run);
  });
});

describe('a workspace', () => {
  const packages = {
    'p/a/package.json': JSON.stringify({ name: '@x/a', scripts: { test: 'vitest' }, dependencies: { b: '1' } }),
    'p/b/package.json': JSON.stringify({ name: 'b', scripts: { test: 'jest', build: 'tsc' } }),
    'p/b/fixture/package.json': JSON.stringify({ scripts: { test: 'jest' } }),
    'turbo.json': JSON.stringify({ tasks: { test: { dependsOn: ['^build'] }, 'test:db': { dependsOn: ['seed'] } } }),
  };
  const BOTH = 'p/{b/jest-report.json,a/junit.xml}';

  it.each([
    [undefined, BOTH],
    ['npm test --workspaces --if-present', BOTH],
    ['npm run test -ws', BOTH],
    ['npm test -w p/a', 'p/a/junit.xml'],
    ['pnpm -r test', BOTH],
    ['pnpm --color --reporter append-only recursive run test', BOTH],
    ['npm t -ws', BOTH],
    ['pnpm build && pnpm --recursive --workspace-concurrency 1 run test --coverage', BOTH],
    ["pnpm --filter='./p/*' --filter '!b' test", 'p/a/junit.xml'],
    ['yarn workspaces run test', BOTH],
    ['yarn workspaces foreach -Apt run test', BOTH],
    ["bun --filter '*' test", BOTH],
    ['lerna run test --scope @x/a', 'p/a/junit.xml'],
    ['turbo run test', BOTH],
    ['nx run-many -t test', BOTH],
    ['npx nx run-many --target=test --all --parallel 3', BOTH],
    ['nx run-many -t test lint', undefined],
    ['nx run-many -t test --exclude tag:slow', undefined],
    ['nx affected -t test', undefined],
    ['npm run all', BOTH],
    ['vitest', 'junit.xml'],
    ['turbo run test lint', undefined],
    ['pnpm --filter ...[main] test', undefined],
    ['pnpm -r --include-workspace-root test', undefined],
  ])('whose root runs `%s` has the reports %s', async (test, junit) => {
    const found = await inspect(node({ workspaces: ['p/*'], scripts: { test, all: 'pnpm -r test' } }, packages));
    expect(found.checks.map((check) => check.junit)).toEqual([junit]);
    expect((await loadBuiltin('code', { ...found, review: true })).omissions).toEqual([]);
  });

  it.each<Files>([
    { 'nx.json': '{"plugins": ["@nx/jest/plugin"]}' },
    { 'nx.json': '{"targetDefaults": {"test": {"options": {"args": "--ci"}}}}' },
    { 'nx.json': '{"targetDefaults": {"test": {"dependsOn": ["seed"]}}}' },
    { 'p/c/project.json': '{}' },
    { 'p/c/package.json': '{"nx": {"targets": {}}}' },
  ])('leaves the tests to Nx where that does more than run scripts: %j', async (more) => {
    const root = { workspaces: ['p/*'], scripts: { test: 'nx run-many -t test' } };
    expect((await inspect(node(root, { ...packages, ...more }))).checks).toEqual([{ name: 'test', run: 'npm test' }]);
  });

  it("is read from pnpm's file, builds what is imported, and keeps apart what cannot report", async () => {
    const { checks } = await inspect({
      ...node({}, packages),
      'pnpm-workspace.yaml': 'packages: [./p/**, "!**/fixture", q]',
      'q/package.json': JSON.stringify({ scripts: { test: 'uvu' } }),
    });
    expect(checks).toEqual([
      { name: 'test', run: expect.stringMatching(/cd p\/b && pnpm run build[^]*cd p\/a/), junit: BOTH },
      { name: 'test-rest', run: expect.stringContaining('cd q && pnpm run test') },
    ]);
  });
});

const DJANGO = { 'manage.py': 'import django', 'app/tests.py': 'class A:\n    def test_a(self): pass' };

it.each<[string, Files, RegExp, string | undefined]>([
  ['Cargo', { 'Cargo.toml': '', 'src/lib.rs': '#[test]' }, /^cargo test .* \| tee/, 'cargo-test.txt'],
  ['Cargo with no test', { 'Cargo.toml': '', 'src/lib.rs': '' }, /^cargo test/, undefined],
  [
    'CMake',
    { 'CMakeLists.txt': 'option(A_BUILD_TESTS "")\ninclude(CTest)' },
    /-DA_BUILD_TESTS=ON/,
    '.cmake-build/junit.xml',
  ],
  ['CMake with no test', { 'CMakeLists.txt': '# enable_testing()', Makefile: 'test:' }, /^make test$/, undefined],
  ['bats', { 'test/a.bats': '', 'test/test_helper/b/c.bats': '' }, /^bats --tap test 2>&1/, 'tap-report.txt'],
  ['Make and bats', { Makefile: 'test: unit\nunit:\n\tbats test' }, /^make test 2>&1/, 'tap-report.txt'],
  ['Make and libtap', { Makefile: 'test:\n\t./t/a', 't/a.c': '#include "tap.h"' }, /^make test 2>&1/, 'tap-report.txt'],
  ['Make and prove', { Makefile: 'test:\n\tprove t/a', 't/a.c': '#include "tap.h"' }, /^make test$/, undefined],
  ['Django', DJANGO, /manage.py test --noinput --verbosity 2/, 'unittest.txt'],
  ['pytest-django', { ...DJANGO, 'pytest.ini': '[pytest]\nDJANGO_SETTINGS_MODULE = s' }, /-m pytest/, 'junit.xml'],
  [
    'tox',
    { 'tox.ini': '[testenv]\nsetenv =\n  A=b\ncommands = pytest {posargs:t}' },
    /^A=b .*-m pytest t --junit/,
    'junit.xml',
  ],
  [
    'tox and unittest',
    { 'tox.ini': '[testenv]\ncommands = coverage run -m unittest' },
    /unittest --verbose/,
    'unittest.txt',
  ],
  ['tox.toml', { 'tox.toml': '[env_run_base]\ncommands = [["pytest", "t"]]' }, /-m pytest t --junit/, 'junit.xml'],
])('finds the tests of %s', async (_, files, run, junit) => {
  const [check] = (await inspect(files)).checks;
  expect([check?.run, check?.junit]).toEqual([expect.stringMatching(run), junit]);
});

it.each<[Files, Record<string, RegExp>]>([
  [node({ scripts: { lint: 'eslint --fix', 'type-check': 'tsc -w' } }), { lint: /git diff/, typecheck: /--call tsc / }],
  [node({ scripts: { test: 'npm run lint && uvu', lint: 'eslint' } }), {}],
  [{ 'pyproject.toml': '[tool.ruff.lint]\n[tool.mypy]' }, { lint: /ruff check .*--no-fix$/, typecheck: /mypy .* \.$/ }],
  [{ 'Cargo.toml': '', 'clippy.toml': '' }, { lint: /^cargo clippy/ }],
  [{ 'go.mod': '', Makefile: 'lint:' }, { lint: /make lint/ }],
])('finds lint and type checks, which count where they pass on the base (%#)', async (files, expected) => {
  const found = (await inspect(files)).checks.filter(({ ifBasePasses }) => ifBasePasses);
  expect(found).toMatchObject(
    Object.entries(expected).map(([name, run]) => ({ name, run: expect.stringMatching(run) })),
  );
});

it('refuses a rubric whose every check may be left out', async () => {
  const checks = [{ name: 'lint', run: 'true', ifBasePasses: true }];
  await expect(parseRubric('a.md', Buffer.from(rubric({ checks })), async () => Buffer.alloc(0))).rejects.toThrow(
    /ifBasePasses/,
  );
});
