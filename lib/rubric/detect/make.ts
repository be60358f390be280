import { posix } from 'node:path';
import { shellQuote } from '../../common/text.js';
import { recipesRun } from '../../judging/paths/makefiles.js';
import {
  inOrder,
  type Project,
  readSome,
  REPORT,
  TAP_REPORT,
  teed,
  type Toolchain,
  withoutRewriting,
} from './project.js';

// Make, CMake and bats, which serve any language.

export async function detectMake(project: Project): Promise<Toolchain> {
  const file = ['GNUmakefile', 'makefile', 'Makefile'].find((name) => project.files.includes(name));
  const text = (file && (await project.read(file))) || '';
  const targets = [...text.matchAll(/^(\w[\w ./-]*)::?(?![:=])/gm)].flatMap(([, names = '']) => names.split(' '));
  const known = ['test', 'tests', 'check', 'lint', 'typecheck', 'build'].filter((name) => targets.includes(name));
  const test = known.find((name) => /^(tests?|check)$/.test(name));
  const run = `make ${test}`;
  const isTap = test !== undefined && (await printsTap(project, recipesRun(text, [test]).join('\n')));
  return {
    language: 'make',
    setup: null,
    test: test ? (isTap ? teed(run, TAP_REPORT) : { run }) : null,
    lints: (['lint', 'typecheck'] as const)
      .filter((name) => known.includes(name))
      .map((name) => ({ name, run: withoutRewriting(`make ${name}`) })),
    scripts: known.map((name) => `make ${name}`),
    notes: [],
  };
}

const TAP_RUNNER = /(^|[\s/])(bats|tape)\s|\s--tap(\s|$)/m;
/** What reads TAP, or sends it elsewhere, or has bats print something else. */
const HIDES_TAP = /(?<!\|)\|(?!\|)|(?<!2)>(?!&)|\bprove\b|--pretty|--formatter|\bbats\s(.*\s)?-[pF]\b/;
const TEST_SOURCE = /(^|\/)(t|tests?)\/|(^|\/)(tests?|tap)[^/]*\.\w+$|_test\.\w+$/;

/** A report that turns out to be none would fail every draft, so this takes clear signs. */
async function printsTap(project: Project, recipes: string): Promise<boolean> {
  if (HIDES_TAP.test(recipes)) return false;
  if (TAP_RUNNER.test(recipes)) return true;
  const isRun = (file: string): boolean => recipes.includes(posix.parse(file).name);
  const files = project.files.filter((file) => TEST_SOURCE.test(file) && /\.(c|cc|cpp|h|sh|pl|lua|t)$/.test(file));
  const sources = await readSome(project, files.filter(isRun));
  const includesTap = sources.some((source) => /^#include\s*["<](.*\/)?tap\.h[">]/m.test(source));
  return includesTap || sources.some((source) => /["']not ok\b/.test(source) && /(["']|echo )1\.\./.test(source));
}

const BUILD = '.cmake-build';
const DOWNLOADS = '.cmake-deps';

export async function detectCmake(project: Project): Promise<Toolchain | null> {
  const top = await project.read('CMakeLists.txt');
  if (top === null) return null;
  const others = project.files.filter((file) => /\/CMakeLists\.txt$|\.cmake$/.test(file));
  const all = [top, ...(await readSome(project, others))].join('\n').replace(/^[^\S\r\n]*#.*/gm, '');
  if (!/\b(enable_testing\s*\(|include\s*\(\s*CTest\s*\))/i.test(all)) return null;

  const switches = [
    ...top.matchAll(
      /^[^\S\r\n]*option\s*\(\s*((?:\w+_)?(?:BUILD|ENABLE|WITH)_(?:UNIT_?)?TEST(?:S|ING)?|[^\W_]+_TEST(?:S|ING)?)\s/gim,
    ),
  ]
    .flatMap(([, name = '']) => (/(^|_)(NO|DISABLE|SKIP)_/i.test(name) ? [] : [` -D${name}=ON`]))
    .join('');
  const downloads = /\bFetchContent_Declare\b/i.test(all) ? ` -DFETCHCONTENT_BASE_DIR="$PWD/${DOWNLOADS}"` : '';
  const configure = `cmake -S . -B ${BUILD}${switches}${downloads}`;
  return {
    language: 'cmake',
    // Only the downloaded sources stay, so that each draft is configured afresh.
    setup: downloads ? inOrder(configure, `rm -rf ${BUILD} ${DOWNLOADS}/*-build ${DOWNLOADS}/*-subbuild`) : null,
    test: {
      run: inOrder(
        downloads ? `${configure} -DFETCHCONTENT_FULLY_DISCONNECTED=ON` : configure,
        `cmake --build ${BUILD} --parallel "$(getconf _NPROCESSORS_ONLN)"`,
        `ctest --test-dir ${BUILD} --output-on-failure --no-tests=error --output-junit ${REPORT}`,
      ),
      junit: `${BUILD}/${REPORT}`,
    },
    scripts: [],
    notes: [],
  };
}

/** Copies of bats and its libraries bring tests of their own. */
const NOT_THE_PROJECTS_OWN = /(^|\/)(bats(-\w+)?|test_helpers?|libs?|vendor|node_modules|fixtures)\//;

export async function detectBats(project: Project): Promise<Toolchain | null> {
  const tests = project.files.filter((file) => file.endsWith('.bats') && !NOT_THE_PROJECTS_OWN.test(file));
  if (tests.length === 0) return null;
  const submodule = /^[^\S\r\n]*path\s*=\s*((?:\S*\/)?bats(?:-core)?)\s*$/m.exec(
    (await project.read('.gitmodules')) ?? '',
  );
  const own = project.files.find((file) => /(^|\/)bats(-core)?\/bin\/bats$/.test(file));
  const program = own ?? (submodule ? `${submodule[1]}/bin/bats` : 'bats');
  const folders = [...new Set(tests.map((file) => posix.dirname(file)))];
  const test = teed([program, '--tap', ...folders].map(shellQuote).join(' '), TAP_REPORT);
  return { language: 'bats', setup: null, test, scripts: [], notes: [] };
}
