import { matcher } from '../globs.js';
import { anywhere, SCRIPT } from '../names.js';

/** Protected where the base has them. New ones are welcome. */
export const isTest = matcher(
  anywhere(
    '{test,tests,__tests__,spec,e2e,cypress,testdata,benches,__snapshots__,__fixtures__}/**',
    'src/{integrationTest,androidTest,testFixtures}/**',
    'src/it/{java,kotlin,scala,groovy,resources}/**',
    'src/it/**/*.{java,kt,scala,groovy}',
    `*.{test,spec,test-d,cy,bench}.${SCRIPT}`,
    `*.{test,spec,test-d,cy,bench}.*.${SCRIPT}`,
    '*.{test,spec}.*.snapshot',
    '*.{test,spec}.*-snapshots/**',
    '*{_test,-test,_spec}.{js,cjs,mjs,jsx,ts,cts,mts,tsx,py,go,rs,sh}',
    'test{_,-}*.{js,cjs,mjs,ts,py,sh}',
    '{test,tests}.{js,cjs,mjs,ts,py,rs,sh}',
    '*.{snap,bats}',
  ),
  true,
);
