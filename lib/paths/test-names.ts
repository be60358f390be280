import { matcher } from './globs.js';
import { anywhere, SCRIPT } from './names.js';

const CODE = '{js,cjs,mjs,jsx,ts,cts,mts,tsx,py,go,rs,rb}';
const SUPPORT = '{util,utils,helper,helpers,support,setup,teardown,data,fixture,fixtures,mocks}';

/** Names that are only ever given to tests and their support files. */
export const hasTestName = matcher(
  anywhere(
    '{__tests__,__snapshots__,__fixtures__,__mocks__,testdata}/**',
    'src/{test,tests,integrationTest,androidTest,testFixtures}/**',
    'src/it/{java,kotlin,scala,groovy,resources}/**',
    'src/it/**/*.{java,kt,scala,groovy}',
    `*.{test,spec,test-d,cy,bench}.${SCRIPT}`,
    `*.{test,spec,test-d,cy,bench}.*.${SCRIPT}`,
    '*.{test,spec}.*.snapshot',
    '*.{test,spec}.*-snapshots/**',
    '{*_test.go,*_spec.rb,tests.rs,test.sh,tests.sh,test{_,-}*.sh,*{_,-}test.sh}',
    '*.{snap,bats,golden,ambr}',
    `{test,tests,testing}{,-,_,.}${SUPPORT}.${CODE}`,
    `{test,tests,testing}{,-,_}${SUPPORT}/**`,
  ),
  true,
);

/** What a runner loads before the tests. These are part of the tests, although they configure the run. */
export const isTestSetup = matcher(
  anywhere(
    'conftest.py',
    '__mocks__/**',
    `{jest,vitest,mocha,playwright}{,-,_,.}{,global,global-,global.}{setup,teardown}.${CODE}`,
    `setup{,-,_,.}{test,tests,jest,vitest,mocha}.${CODE}`,
  ),
  true,
);

/** These folders hold tests at the top of a package. Deeper down, as in `src/spec/`, they may hold anything. */
export const TEST_FOLDER = /^(tests?|spec|e2e|cypress|benches)$/i;

/** Files that may as well be source: `src/commands/test.js`, `ab-test.js`. */
export const mayBeTestFile = matcher(anywhere(`{test,tests,test{_,-}*,*{_test,-test,_spec}}.${CODE}`), true);

/** Fixtures and expected values, unless the source uses them too. */
export const mayBeFixture = matcher(
  anywhere(
    '{fixtures,fixture,golden,goldens,expected,snapshots,baselines}/**',
    '{expected,expected{.,_,-}*,*{.,_,-}expected,*{.,_,-}expected.*,*.{approved,golden}.*}',
  ),
  true,
);

export const isCode = matcher(anywhere(`*.${SCRIPT}`, '*.{go,rs,java,kt,scala,groovy,c,cc,cpp,h,cs,swift}'), true);

/** What a test may read its inputs or expected values from. */
export const isData = matcher(anywhere('*.{json,jsonl,json5,yaml,yml,txt,csv,tsv,xml,out,dat}'), true);

const DECLARES_TESTS = [
  /(?<![.\w])(test|it|describe|suite|bench)(\.\w+)*\(\s*['"`[]/,
  /(require\(|from )['"](node:test|ava|tape|tap|vitest|chai|uvu)['"]/,
  /^\s*(async )?def test|^\s*class \w+\(.*TestCase\)|^import (pytest|unittest)\b/m,
  /#\[(test|bench)\]|@Test\b/,
];

/** Stricter than `declaresTests`, for a file whose name says nothing: source may have a `test_connection` too. */
export function isPlainlyTest(path: string, text: string): boolean {
  if (!path.endsWith('.py'))
    return (
      /^(test|it|describe|suite)(\.\w+)*\(\s*['"`]/m.test(text) && !/^(export|exports|module\.exports)\b/m.test(text)
    );
  return /^(def test\w*\(|class \w+\(.*TestCase\))/m.test(text) && /^\s+(assert |self\.assert)/m.test(text);
}

export function declaresTests(text: string): boolean {
  return DECLARES_TESTS.some((pattern) => pattern.test(text));
}
