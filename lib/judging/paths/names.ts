import { posix } from 'node:path';
import picomatch from 'picomatch';
import { ancestors } from '../../common/paths.js';
import type { Base } from '../../workspace/git/base.js';
import { matcher } from './globs.js';

// What a file's name says about it.

const anywhere = (...names: string[]): string[] => names.map((name) => `**/${name}`);

const SCRIPT = '{js,cjs,mjs,jsx,ts,cts,mts,tsx,coffee,vue,svelte,py,rb,php,lua,sh,bash}';
const JS_TOOL = '{vitest,vite,jest,playwright,cypress,karma,ava,babel,webpack,rollup,tsup,postcss,eslint,prettier}';

const LOCKFILES = anywhere(
  '{package-lock.json,npm-shrinkwrap.json,pnpm-lock.yaml,yarn.lock,bun.lock,bun.lockb}',
  '{uv.lock,poetry.lock,pdm.lock,Pipfile.lock,go.sum,go.work.sum,Cargo.lock,gradle.lockfile,Gemfile.lock}',
);

/** What `setup` reads. When a draft changes one, `setup` runs again. */
const MANIFESTS = [
  ...LOCKFILES,
  ...anywhere(
    '{package.json,pnpm-workspace.yaml,.npmrc,.yarnrc,.yarnrc.yml}',
    '{patches,.yarn/patches}/**/*.patch',
    '{pyproject.toml,setup.py,setup.cfg,Pipfile,uv.toml,*requirements*.txt,constraints*.txt}',
    'requirements/*.txt',
    '{go.mod,go.work,Cargo.toml,pom.xml,*.gradle,*.gradle.kts,*.versions.toml,build.sbt,Gemfile}',
  ),
];

/** What a runner, a build, CI or an agent loads by itself. It is guarded whether or not the base has it. */
const CONFIGURATION = [
  ...MANIFESTS,
  'rubrics/**',
  ...anywhere(
    // JavaScript
    `${JS_TOOL}.{config,conf,workspace,projects,setup}.*`,
    `${JS_TOOL}[._-]*.{config,conf,workspace,projects,setup}.*`,
    '.{babel,swc,mocha,tap,nyc,c8,eslint,prettier,oxlint,jshint}rc*',
    '{tsconfig*.json,jsconfig.json,biome.json*,deno.json*,bunfig.toml,turbo.json,nx.json,mocha.opts,jasmine.json,setupTests.*}',
    '{build.config.*,binding.gyp}',
    '{.eslintignore,.prettierignore,.pnpmfile.cjs,.pnp.*,.env,.env.local,.env.test*}',
    '{__mocks__,.yarn,node_modules,.venv}/**',
    // Python
    '{conftest.py,sitecustomize.py,usercustomize.py,noxfile.py,pytest.py,unittest.py,*.pth,*.pyc}',
    '{pytest,.pytest,tox,mypy,.mypy}.{ini,toml}',
    '{.coveragerc,.flake8,ruff.toml,.ruff.toml,.pylintrc,pyrightconfig.json}',
    '{*.egg-info,*.dist-info,sitecustomize,usercustomize,_pytest}/**',
    '{pytest,unittest,pluggy}/__{init,main}__.py',
    // Go and Rust
    '{.golangci.*,build.rs,rust-toolchain,rust-toolchain.toml,clippy.toml,.clippy.toml,nextest.toml}',
    '{.cargo,.config}/**',
    'vendor/**/*.go',
    'vendor/modules.txt',
    // JVM
    '{gradle.properties,gradlew,gradlew.bat,mvnw,mvnw.cmd,junit-platform.properties,testng*.xml}',
    '{.mvn,buildSrc}/**',
    'gradle/wrapper/**',
    'src/*/{java,kotlin}/org/{junit,testng}/**',
    'META-INF/services/org.{junit,testng}*',
    // Builds, toolchains and CI
    '{Makefile,GNUmakefile,*.mk,justfile,Taskfile.y*ml,CMakeLists.txt}',
    '{.nvmrc,.node-version,.python-version,.tool-versions,.ruby-version,.envrc}',
    '{.,}mise{.toml,.*.toml,/config*.toml,/conf.d/*}',
    '{.gitlab-ci.yml,.travis.yml,azure-pipelines.yml,Jenkinsfile,.pre-commit-config.yaml,lefthook.yml}',
    '{.github,.circleci,.buildkite,.ci,.husky,.githooks}/**',
    // Git and agents
    '{.gitattributes,.lfsconfig,.gitignore,.gitmodules,.ignore,.rgignore}',
    '{CLAUDE.md,CLAUDE.local.md,AGENTS.md,AGENTS.override.md,GEMINI.md,.cursorrules,.mcp.json,.aider*}',
    'opencode.{json,jsonc}',
    '{.claude,.codex,.cursor,.gemini,.opencode}/**',
  ),
];

/** A script that a check names is guarded where its own name says that it judges. */
export const JUDGING_SCRIPT =
  /(^|[/_.-])(tests?|runtests|selftest|smoke|e2e|spec|checks?|verify|bench|benchmark|lint|grader?|score|judge|capture|ci)(([_.-][^/]*)?\.(sh|bash|[cm]?[jt]s|py|rb|pl)|([_-][^/.]*)?)$/i;

export const isConfiguration = matcher(CONFIGURATION, true);
export const isManifest = matcher(MANIFESTS, false);
export const isLockfile = matcher(LOCKFILES, false);

/** A `build.rs` or a `setup.py` that stands where no build would load it is a module like any other. */
export function isSource({ files }: Base, dir: string, path: string): boolean {
  const { dir: folder, base: name } = posix.parse(path);
  const beside = (other: string): boolean => files.has(posix.join(folder, other));
  if (name !== 'build.rs' && name !== 'setup.py') return false;
  // Any file in this folder is configuration, as under `.cargo/`.
  if (isConfiguration(posix.join(folder, 'a'))) return false;
  if (name === 'build.rs') return !beside('Cargo.toml');
  return beside('__init__.py') && folder !== '' && folder !== dir && !['pyproject.toml', 'setup.cfg'].some(beside);
}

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
  /^[^\S\r\n\u2028\u2029]*(async )?def test|^[^\S\r\n\u2028\u2029]*class \w+\(.*TestCase\)|^import (pytest|unittest)\b/m,
  /#\[(test|bench)\]|@Test\b/,
];

/** Stricter than `declaresTests`, for a file whose name says nothing: source may have a `test_connection` too. */
export function isPlainlyTest(path: string, text: string): boolean {
  if (!path.endsWith('.py'))
    return (
      /^(test|it|describe|suite)(\.\w+)*\(\s*['"`]/m.test(text) && !/^(export|exports|module\.exports)\b/m.test(text)
    );
  return (
    /^(def test\w*\(|class \w+\(.*TestCase\))/m.test(text) &&
    /^[^\S\r\n\u2028\u2029]*\s(assert |self\.assert)/m.test(text)
  );
}

export function declaresTests(text: string): boolean {
  return DECLARES_TESTS.some((pattern) => pattern.test(text));
}

/** Files that mark their folder as a virtualenv, a cache or CMake's build, whatever its name. */
const MARKERS = new Set(['pyvenv.cfg', 'CACHEDIR.TAG', 'CMakeCache.txt']);

/** The new files among `paths` that are by-products of running commands. `reports` are globs from the root. */
export function leftovers(base: Pick<Base, 'files'>, paths: string[], reports: string[]): Set<string> {
  const fresh = paths.filter((path) => !base.files.has(path));
  const marked = new Set(fresh.filter((path) => MARKERS.has(posix.basename(path))).map((path) => posix.dirname(path)));
  if (marked.size > 0)
    for (const path of base.files.keys()) for (const folder of ancestors(path)) marked.delete(folder);
  const isReport = picomatch(reports, { dot: true });
  return new Set(fresh.filter((path) => isReport(path) || ancestors(path).some((folder) => marked.has(folder))));
}
