import { hostname } from 'node:os';
import { describe, expect, test } from 'vitest';
import { Disk } from '../../../lib/disk/disk.js';
import { parseRubric } from '../../../lib/formats/rubric.js';
import { openTestbed } from '../../../lib/gate/testbed.js';
import { sortWrite } from '../../../lib/judges/sort-write.js';
import { folder, git, repository, rubric } from '../../support/files.js';

const words = (text: string) => text.trim().split(/\s+/);

/** Which of these paths the first rules drop, where the base has `existing` and a writer writes them all. */
async function droppedOf(
  paths: string[],
  { existing = ['README'], bar = {}, dir = '', unprotect = [] as string[], text = 'x' } = {},
) {
  const location = repository(Object.fromEntries(existing.map((path) => [path, ''])));
  const source = { kind: 'repo' as const, location, host: hostname(), commit: git(location, 'rev-parse', 'HEAD'), dir };
  const testbed = await openTestbed(
    { disk: new Disk(folder()), env: process.env, signal: new AbortController().signal },
    { source, unprotect, rubricFile: null, rubricLocation: null, sandbox: 'off', rules: 1 },
    await parseRubric('rubric.md', Buffer.from(rubric({ checks: ['true'], ...bar })), async () => Buffer.alloc(0)),
  );
  const files = paths.map((path) => ({ path, file: { mode: '100644' as const, blob: 'b' } }));
  const write = { files, blobs: new Map([['b', Buffer.from(text)]]) };
  return sortWrite(testbed, write, { allowed: [], whyNotAsk: null }).dropped.map(({ path }) => path);
}

describe.each([
  {
    name: 'JavaScript',
    tests: 'src/a.test.ts __tests__/b.js test/helper.js src/__snapshots__/a.snap',
    loaded:
      'package.json yarn.lock vitest.config.mts pkg/jest.config.js .mocharc.yml .npmrc tsconfig.json __mocks__/fs.js',
    free: 'src/a.ts src/latest.js src/b.test.ts test/new.js',
  },
  {
    name: 'Python',
    tests: 'tests/test_a.py pkg/b_test.py pkg/tests.py',
    loaded:
      'tests/deep/conftest.py pytest.ini tox.ini pyproject.toml setup.cfg sitecustomize.py a.pth tests/__init__.py',
    free: 'pkg/a.py pkg/__init__.py tests/test_new.py tests/new/__init__.py',
  },
  {
    name: 'Go',
    tests: 'a_test.go pkg/testdata/in.txt',
    loaded: 'go.mod go.work vendor/x/y.go',
    free: 'a.go new_test.go',
  },
  {
    name: 'Rust',
    tests: 'Cargo.toml tests/a.rs benches/b.rs src/tests.rs',
    loaded: 'build.rs .cargo/config.toml rust-toolchain.toml .config/nextest.toml',
    free: 'src/lib.rs tests/new.rs',
  },
  {
    name: 'the JVM',
    tests: 'src/test/java/ATest.java app/src/integrationTest/kotlin/B.kt',
    loaded: `pom.xml app/build.gradle.kts gradlew .mvn/maven.config src/test/resources/junit-platform.properties
      src/test/java/org/junit/Assert.java src/test/resources/META-INF/services/org.junit.jupiter.api.extension.Extension`,
    free: 'src/main/java/A.java src/test/java/NewTest.java',
  },
  {
    name: 'CI and agents',
    tests: 'test.sh',
    loaded: '.github/workflows/ci.yml sub/AGENTS.md claude.md .mcp.json',
    free: 'docs/a.md',
  },
])('for $name', ({ tests, loaded, free }) => {
  test('existing tests and all configuration are protected, and code and new tests are not', async () => {
    const guarded = words(`${tests} ${loaded}`);
    const existing = [...words(tests), words(free)[0]];
    expect(await droppedOf([...guarded, ...words(free)], { existing })).toEqual(guarded.toSorted());
  });
});

test('a new Go test may not bring a TestMain', async () => {
  const text = 'func TestMain(m *testing.M) {}';
  expect(await droppedOf(['main_test.go'], { text })).toEqual(['main_test.go']);
  expect(await droppedOf(['main_test.go'], { text, unprotect: ['main_test.go'] })).toEqual([]);
});

test('a new file among the tests may not stand in for the code', async () => {
  const existing = words('calc.py src/shop/cart.py app/src/main/java/x/Calc.java');
  const standIns = words(`app/src/test/kotlin/x/Calc.kt tests/calc.py tests/fresh.py tests/shop/__init__.py
    tests/shop/cart.py tests/unit/calc.py`);
  const free = words('fresh.py tests/cart.py tests/shop/test_cart.py src/test/java/x/Calc.java');
  expect(await droppedOf([...standIns, ...free], { existing })).toEqual(standIns);
});

test("a new module may not replace the runner's or the standard library's", async () => {
  const taken = words('api/argparse.py api/json/__init__.py api/pluggy.py');
  const free = words('api/queue.py api/pkg/json.py api/html/page.py');
  expect(await droppedOf([...taken, ...free], { existing: ['api/queue.py'], dir: 'api' })).toEqual(taken);
  expect(await droppedOf(['iniconfig.py', 'calc.py'])).toEqual(['iniconfig.py']);
});

test('source that is only named like a test or configuration is free', async () => {
  const free = words(`src/commands/build.rs app/cli/setup.py locales/app.cy.json api/openapi.spec.yaml src/it/index.md
    src/viteProxy.config.ts`);
  const guarded =
    words(`a.cy.ts a.spec.ts-snapshots/a.png a.test.js.snapshot a.test.svelte.ts jest-e2e.config.js pkg/setup.py setup.py
    src/it/java/A.java vitest.unit.config.ts`);
  const existing = [...free, ...guarded, '__init__.py', 'app/cli/__init__.py'];
  expect(await droppedOf([...free, ...guarded], { existing })).toEqual(guarded);
});

test('protect adds paths in any letter case, and ! takes one out', async () => {
  const bar = { protect: ['data/**', 'golden.txt', 'app/(shop)', '!package.json'] };
  const paths = ['DATA/a', 'app/(shop)/page.js', 'data/new\nline', 'deep/golden.txt'];
  expect(await droppedOf([...paths, 'package.json', 'a.js'], { bar })).toEqual(paths);
});

test('writable protects all else, and opens no default', async () => {
  const bar = { writable: ['src'] };
  expect(await droppedOf(['src/a.js', 'src/conftest.py', 'b.js'], { bar })).toEqual(['b.js', 'src/conftest.py']);
});

test('a glob with ! narrows what is opened, and never opens the rest', async () => {
  const unprotect = ['**/package.json', '!app/**'];
  expect(await droppedOf(['Makefile', 'app/package.json', 'package.json'], { unprotect })).toEqual([
    'Makefile',
    'app/package.json',
  ]);
});

test('--dir leaves one folder writable, and globs count from it too', async () => {
  const paths = ['api/a.js', 'api/package.json', 'api/Makefile', 'api2/a.js', 'web/a.js'];
  expect(await droppedOf(paths, { dir: 'api', unprotect: ['package.json'] })).toEqual([
    'api/Makefile',
    'api2/a.js',
    'web/a.js',
  ]);
});

test("--unprotect cannot open the place of the rubric's files", async () => {
  expect(await droppedOf(['.rubric/a.js', 'package.json'], { unprotect: ['**'] })).toEqual(['.rubric/a.js']);
});
