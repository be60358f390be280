import { posix } from 'node:path';
import type { Base } from '../git/base.js';
import { matcher } from './globs.js';

export const anywhere = (...names: string[]): string[] => names.map((name) => `**/${name}`);

export const SCRIPT = '{js,cjs,mjs,jsx,ts,cts,mts,tsx,coffee,vue,svelte,py,rb,php,lua,sh,bash}';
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
