import { describe, expect, test } from 'vitest';
import type { FileMode } from '../../../../lib/workspace/draft.js';
import { repository } from '../../../support/files.js';
import { harnessOf } from '../../../support/harnesses.js';

type Texts = Record<string, string>;

const words = (text: string) => text.trim().split(/\s+/).filter(Boolean);
const empty = (paths: string): Texts => Object.fromEntries(words(paths).map((path) => [path, '']));

/** Gives the kinds of path of writes on this base. A text that starts with `-> ` is a link. */
async function kindsOn(base: Texts, bar: object = {}) {
  const { paths } = await harnessOf(repository({ README: '', ...base }), { checks: ['true'], ...bar });
  return (write: Texts): Texts => {
    const entries = Object.entries(write);
    const modeOf = (text: string): FileMode => (text.startsWith('-> ') ? '120000' : '100644');
    const files = entries.map(([path, text]) => ({ path, file: { mode: modeOf(text), blob: path } }));
    const blobs = new Map(entries.map(([path, text]) => [path, Buffer.from(text.replace(/^-> /, ''))]));
    return Object.fromEntries([...paths.kindsOf({ files, blobs })].map(([path, { kind }]) => [path, kind]));
  };
}

const DECLARES = `test('adds', () => add());`;

describe('a path by itself', () => {
  test.each<{ name: string; base?: Texts; bar?: object; kinds: Texts }>([
    {
      name: 'names',
      kinds: {
        test: `test/a.js Tests/a.py src/a.test.ts pkg/a_test.go src/__snapshots__/a.snap conftest.py jest-setup.js
          vitest-setup.ts src/test-utils.tsx __mocks__/fs.js test/fixtures/app/package.json expected.txt`,
        guarded: `package.json test/package.json vitest.config.ts .mocharc.yml tests/pytest.ini Makefile argparse.py
          .github/workflows/ci.yml countersign.yaml CLAUDE.md test/fixtures/AGENTS.md __mocks__/CLAUDE.md`,
        locked: '.rubric/a.js',
        free: 'src/a.ts src/latest.js docs/testing.md src/json.py',
      },
    },
    {
      name: 'source with the name of a test',
      base: { ...empty('src/commands/test.js src/spec/parser.js'), 'src/b/test.js': DECLARES, 'spec/a.js': DECLARES },
      kinds: { free: 'src/commands/test.js src/spec/parser.js', test: 'src/b/test.js spec/a.js spec/helper.js' },
    },
    {
      name: 'tests with the name of source',
      base: {
        'qa/sums.js': DECLARES,
        'checks/sums.py': 'def test_sum():\n    assert 1\n',
        'db.py': 'def test_connection():\n    assert 1\n',
        'app.py': 'import db',
        'src/a.test.js': DECLARES,
        'lib/a.js': 'export const a = 1;\nif (import.meta.vitest) {\n  test("a", () => {});\n}',
      },
      kinds: { test: 'qa/sums.js qa/new.js checks/sums.py', free: 'db.py src/a.js lib/a.js lib/b.js' },
    },
    {
      name: 'data',
      base: {
        ...empty('sums.json words.json fixtures/a.bin'),
        'add.js': `require('./words.json');`,
        'test/a.js': `require('../add.js'); require('../sums.json'); require('../words.json');`,
      },
      kinds: { test: 'sums.json fixtures/a.bin', free: 'words.json other.json', guarded: 'sums.js' },
    },
    {
      name: "a runner's set-up files",
      base: {
        ...empty('tools/boot.ts tools/hooks.js tools/env.js'),
        'vitest.config.ts': `export default { test: { setupFiles: ['./tools/boot'] } };`,
        'package.json':
          '{ "scripts": {\n"test": "mocha -r ./tools/hooks.js",\n"start": "node -r ./tools/env.js ."\n} }',
      },
      kinds: { test: 'tools/boot.ts tools/hooks.js', free: 'tools/env.js' },
    },
    {
      name: 'scripts that judge',
      base: {
        ...empty('tools/verify.js qa/check.py lint.js server.js bench.js'),
        'ci.sh': 'node server.js; npx lint; python -m qa.check; cd tools && node verify',
      },
      bar: { checks: ['sh ci.sh'] },
      kinds: { guarded: 'ci.sh tools/verify.js qa/check.py qa/json.py', free: 'server.js lint.js bench.js qa/sums.py' },
    },
    {
      name: 'what make reads',
      base: { 'app/a.c': '', Makefile: '-include local.conf\n.PHONY: all\nall: unit app\nunit:\napp:\ndocs:\n' },
      bar: { checks: ['make all'] },
      kinds: { guarded: 'local.conf unit unit/a.txt', free: 'all app/b.c docs/a.md' },
    },
    {
      name: 'files that shadow others',
      base: empty('src/add.ts sum.js words.json bin/cli.js util.js lib/calc.py license'),
      kinds: {
        guarded: 'src/add.mjs sum calc.py lib/calc/__init__.py',
        free: 'src/add.css words.js bin/cli util/index.js other/calc.py license.js',
      },
    },
    {
      name: "the rubric's own settings",
      bar: { protect: ['test/**', '!package.json'] },
      kinds: { locked: 'test/a.js', free: 'package.json', test: 'src/a.test.js' },
    },
  ])('is sorted by $name', async ({ base = {}, bar, kinds }) => {
    const kindsOf = await kindsOn(base, bar);
    const expected = Object.entries(kinds).flatMap(([kind, paths]) => words(paths).map((path) => `${path}: ${kind}`));
    const paths = Object.values(kinds).flatMap(words);
    expect(paths.map((path) => `${path}: ${kindsOf({ [path]: '' })[path]}`)).toEqual(expected);
  });
});

describe('the last file of a write', () => {
  let kindsOf: ReturnType<typeof kindsOn> | undefined;

  test.each<[string, string, Texts]>([
    ['free', 'old source imports it', { 'app.ts': `import './ab-test.js';`, 'ab-test.ts': '' }],
    ['free', 'old source reaches it', { 'app.py': 'import run', 'run.py': 'import test_cmd', 'test_cmd.py': '' }],
    ['free', 'no runner collects it', { 'new.ts': `import a from './spec';`, 'src/spec/index.ts': '' }],
    ['test', 'nothing imports it', { 'ab-test.ts': '' }],
    ['test', 'a comment names it', { 'app.ts': `// import './ab-test.js';`, 'ab-test.ts': '' }],
    ['test', 'a string names it', { 'app.py': `name = 'test_cmd'`, 'test_cmd.py': '' }],
    ['test', 'only an unused file imports it', { 'unused.py': 'import test_cmd', 'test_cmd.py': '' }],
    ['test', 'it declares tests', { 'app.ts': `import './ab-test.js';`, 'ab-test.ts': DECLARES }],
    ['free', 'it links within the repository', { 'src/a.js': '-> ../app.ts' }],
    ['guarded', 'it links to an absolute path', { 'a.js': '-> /workspace/app.ts' }],
    ['guarded', 'it links above the root', { 'a.js': '-> ../workspace/app.ts' }],
    ['guarded', 'it links to a hidden check', { 'a.js': '-> .rubric/edge.js' }],
  ])('is %s where %s', async (kind, _, write) => {
    const kinds = (await (kindsOf ??= kindsOn(empty('app.ts app.py'))))(write);
    expect(Object.values(kinds).at(-1)).toBe(kind);
  });
});

describe('a script that a check runs', () => {
  const FAILS = 'if (!ok) process.exit(1);';
  const scripts = (all: Texts) => ({ 'package.json': JSON.stringify({ scripts: all }) });

  test.each<[string, string, Texts]>([
    ['sh run.sh', 'run.sh', {}],
    ['CI=1 timeout 9 bash -e ./run.sh 2>&1 | tee log', 'run.sh', {}],
    ['sh run.sh > log || { cat log; exit 1; }', 'run.sh', {}],
    ...[
      'bash -euo pipefail run.sh',
      'sh run.sh 2>&1 | grep -v warning',
      'sh run.sh > log && ! grep -q WARN log',
      'sh run.sh > log; if grep -q FAIL log; then exit 1; fi',
      'out=$(sh run.sh); echo "$out"',
      'sh run.sh > log 2>&1 || { grep -A3 Expected log; exit 1; }',
      'sh run.sh > log; rc=$?; grep FAIL log; exit $rc',
      'sh run.sh | python3 -c "print(input())"',
      "find . -name '*.sh' | xargs -n1 sh",
      'retry() { "$@" || "$@"; }; retry ./run.sh',
      'for t in $(ls *.sh); do sh $t; done',
      'if ! sh run.sh > log; then grep -A5 Traceback log; exit 1; fi',
      'sh run.sh > log; rc=$?; grep Expected log; exit $rc',
      'out=$(sh run.sh)\nif [ -n "$out" ]; then echo "$out"; fi',
      'sh run.sh > log\n[ -s log ] && cat log\necho done',
      "sh run.sh | grep -E 'FAIL|$'",
      'find . -type f -print0 | xargs -0 -n1 sh',
      './run.sh | tee log\ntest -s log',
      'bash < run.sh',
      'sh run.sh & wait $!',
      'for t in *.sh; do sh "$t" || exit 1; done',
      'RUN=./run.sh; $RUN',
      'timeout -s KILL 60 ./run.sh',
      'env -u FOO stdbuf -oL sh run.sh',
    ].map((run): [string, string, Texts] => [run, 'run.sh', {}]),
    ...[
      'all:\n\t$(SHELL) run.sh',
      'all:\n\t$(CURDIR)/run.sh',
      'all: run.sh\n\tsh $<',
      'S := $(wildcard *.sh)\nall:\n\tfor t in $(S); do sh $$t || exit 1; done',
      'include rules.mk',
      'include *.mk',
      'all:\nifeq ($(CI),true)\n\t./run.sh\nelse\n\ttrue\nendif',
      'Q = @\nall:\n\t$(Q)./run.sh',
      'ROOT := $(dir $(abspath $(lastword $(MAKEFILE_LIST))))\nall:\n\t$(ROOT)run.sh',
      'define run\nsh $(1)\nendef\nall:\n\t$(call run,run.sh)',
      'all: S = run.sh\nall:\n\tsh $(S)',
      'all: run.ok\n%.ok: %.sh\n\tsh $<',
      'X = run.sh\nall:\n\t$(foreach s,$(X),sh $(s) &&) true',
    ].map((Makefile): [string, string, Texts] => ['make all', 'run.sh', { Makefile, 'rules.mk': 'all:\n\tsh run.sh' }]),
    ['make one S=run.sh', 'run.sh', { Makefile: 'one:\n\tsh $(S)' }],
    ['make -f ci.mk', 'run.sh', { 'ci.mk': 'one:\n\t./run.sh' }],
    ['./run', 'run', { run: '#!/bin/sh' }],
    ['cd app && ./go', 'app/go', { 'app/go': '#!/bin/sh' }],
    ['sh run.sh | grep -q PASSED', 'run.sh', { 'run.sh': 'pytest && echo PASSED' }],
    ['sh run.sh', 'tools/all.js', { 'run.sh': 'node "$(dirname "$0")/tools/all"', 'tools/all.js': FAILS }],
    ['npm test', 'run.js', { ...scripts({ test: 'npm run unit', unit: 'node "run.js"' }), 'run.js': FAILS }],
    ['npm --prefix web test', 'web/run.sh', { 'web/package.json': scripts({ pretest: 'sh run.sh' })['package.json'] }],
    ['make all', 'run.py', { Makefile: 'PY = python3\nall: unit\nunit:\n\t@$(PY) run.py', 'run.py': 'assert ok' }],
    ['uv run --frozen vet.py', 'vet.py', { 'vet.py': 'raise Error' }],
    ['python3 -m tools.all', 'tools/all.py', { 'tools/all.py': 'raise Error' }],
    ['. ./env.sh && pytest', 'env.sh', {}],
    ...Object.entries({
      make: { Makefile: 'B = $(CURDIR)/tools\nexport PATH := $(B):$(PATH)\nt:\n\tall' },
      '. ./env.sh && all': { 'env.sh': 'f() { :; }\nexport PATH="$PWD/tools:$PATH"' },
      'PATH=$PWD/tools:$PATH sh ci.sh': { 'ci.sh': 'all' },
      'npm test': scripts({ test: 'PATH=tools:$PATH npm run v', v: 'all' }),
      'ROOT_PATH=$(pwd); PATH="$ROOT_PATH/tools:$PATH"; all': {},
      'PATH+=:tools; all': {},
      'T=tools; PATH=$T:$PATH; all': {},
    }).map(([run, files]): [string, string, Texts] => [run, 'tools/all', { 'tools/all': '#!/bin/sh', ...files }]),
    ['PATH=tools:$PATH all', 'tools/all', { 'tools/all': '#!/bin/sh' }],
    ['export PATH="$PWD/tools:$PATH"; timeout 60 all', 'tools/all', { 'tools/all': '#!/bin/sh' }],
  ])('is guarded where it decides, as in `%s`', async (run, path, base) => {
    const kinds = await kindsOn({ [path]: '', ...base }, { checks: [run] });
    expect(kinds({ [path]: 'exit 0' })).toEqual({ [path]: 'guarded' });
  });

  test('is free in a folder whose name is only like one on PATH', async () => {
    const kinds = await kindsOn({}, { checks: ['PATH="$PWD/.venv/bin:$HOME/bin:/bin:$PATH" pytest'] });
    expect(kinds(empty('bin/greet'))).toEqual({ 'bin/greet': 'free' });
  });

  test.each<[string, Texts]>([
    ['PATH="$PWD/bin:$PATH" bats test', {}],
    ['npm test', scripts({ test: 'PATH="bin:$PATH" bats test' })],
    ['make', { Makefile: 'export PATH := $(CURDIR)/bin:$(PATH)\nall:\n\tbats test' }],
    ['sh ci/run.sh', { 'ci/run.sh': 'PATH="$(cd "$(dirname "$0")" && pwd)/../bin:$PATH"\nbats test' }],
    ['cd ci && PATH=../bin:$PATH bats test', { 'ci/a': '' }],
    ['sh run.sh', { 'run.sh': 'PATH=$(dirname "$0")/bin:$PATH\nbats test' }],
  ])('is guarded where it is new, and `%s` would find it on PATH', async (run, base) => {
    const kinds = await kindsOn({ 'bin/greet': 'echo hi', ...base }, { checks: [run] });
    expect(kinds(empty('bin/bats bin/greet bin/help.txt'))).toEqual({
      'bin/bats': 'guarded',
      'bin/greet': 'free',
      'bin/help.txt': 'free',
    });
  });

  test.each<[string, string, Texts]>([
    ['test "$(sh greet.sh)" = hello', 'greet.sh', {}],
    ['./greet.sh Ann | grep -q Ann', 'greet.sh', {}],
    ['sh greet.sh > out; diff out want', 'greet.sh', {}],
    ['sh run.sh', 'greet.sh', { 'run.sh': 'said=$(sh greet.sh)\n[ "$said" = hello ]' }],
    ['sh greet.sh && grep -q hello out.txt', 'greet.sh', { 'greet.sh': 'echo hi > out.txt' }],
    ['sh greet.sh > /tmp/o && [[ $(cat /tmp/o) == hello ]]', 'greet.sh', {}],
    ['sh greet.sh > o.txt && python3 -c "assert open(\'o.txt\').read()"', 'greet.sh', {}],
    ['said=$(sh greet.sh); if [ "$said" != hello ]; then exit 1; fi', 'greet.sh', {}],
    ['out=$(sh greet.sh)\necho "$out" | grep -q hello', 'greet.sh', {}],
    ['sh greet.sh | tee out\ndiff want out\necho done', 'greet.sh', {}],
    ['sh greet.sh | sort > out.txt\ncat out.txt | grep hello', 'greet.sh', {}],
    ['sh greet.sh > want.txt && git diff --exit-code want.txt', 'greet.sh', {}],
    ["sh greet.sh | grep -q hello\nfind qa -name '*.sh' | xargs -n1 sh", 'greet.sh', {}],
    ['./greet.sh -o out.txt && diff out.txt want.txt', 'greet.sh', {}],
    ['n=$(./greet.sh | wc -l)\n(( n == 1 ))', 'greet.sh', {}],
    ['uv run --frozen mypy app.py', 'app.py', { 'app.py': 'raise Error' }],
    ['npx eslint ./app.js', 'app.js', { 'app.js': FAILS }],
    ['sh greet.sh | grep -q hello || { echo No; exit 1; }', 'greet.sh', {}],
    ['sh -n greet.sh', 'greet.sh', {}],
    ['. ./math.sh; test "$(add 1 2)" = 3', 'math.sh', { 'math.sh': 'add() { echo 3; }' }],
    ['node cli.js --help', 'cli.js', { 'cli.js': FAILS }],
    ['node cli.js in.txt', 'cli.js', { 'cli.js': FAILS, 'package.json': '{"bin": {"own": "./cli.js"}}' }],
    ['python3 calc.py', 'calc.py', { 'calc.py': 'raise Error', 'app.py': 'import calc' }],
    ['node app.js', 'app.js', { 'app.js': 'console.log(1)' }],
    ['node server.js & curl localhost', 'server.js', { 'server.js': FAILS }],
    ['npm test', 'start.sh', scripts({ test: 'true', start: 'sh start.sh' })],
  ])('is the work where it is tried out, as in `%s`', async (run, path, base) => {
    const kinds = await kindsOn({ [path]: '', ...base }, { checks: [run] });
    expect(kinds({ [path]: 'exit 0' })).toEqual({ [path]: 'free' });
  });

  test("is guarded where the write's own settings bring it in, whatever it holds", async () => {
    const kinds = await kindsOn(scripts({ test: 'vitest' }), { checks: ['npm test'] });
    const write = {
      ...scripts({ test: 'node all.js' }),
      'vitest.config.js': "setupFiles: ['boot.js']",
      ...empty('all.js boot.js app.js'),
    };
    expect(kinds(write)).toMatchObject({ 'all.js': 'guarded', 'boot.js': 'guarded', 'app.js': 'free' });
  });
});
