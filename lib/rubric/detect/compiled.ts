import { shellQuote } from '../../common/text.js';
import { inOrder, type Project, readSome, REPORT, teed, type Toolchain } from './project.js';

// Go, Rust, Maven and Gradle projects.

const GO_REPORT = 'go-test.json';
/** Turns Go's events back into the lines that it would have printed, less those of tests that went well. */
const AS_TEXT = String.raw`sed -nE '/"Output":"(=== | *--- PASS)/d; s/\\t/  /g; s/\\"/"/g; s/.*"Output":"(.*)\\n".*/\1/p'`;

/**
 * Fills the build cache, of which every workspace then gets its own copy. It runs no test, and the base may not build.
 * `-count=1` keeps results out of that cache. With no sandbox, the user's own cache serves.
 */
const WARM_UP = '{ [ -z "$COUNTERSIGN_SANDBOXED" ] || go test -count=1 -exec=true ./... || true; }';

/**
 * Prints `-a`, which builds all anew, where a package of the repository has C or assembly. Go's cache does not notice a
 * change to a file that those include from another folder.
 */
const ANEW_IF_NATIVE =
  "$(go list -e -deps -test -f '{{if or .CgoFiles .SFiles .SwigFiles .SwigCXXFiles}}{{with .Module}}{{if or .Main .Replace (not .Dir)}}-a{{end}}{{end}}{{end}}' ./... | sort -u)";

export async function detectGo(project: Project): Promise<Toolchain | null> {
  const module = await project.read('go.mod');
  if (module === null) return null;
  const needsDownloads = /^require\b/m.test(module) && !project.files.includes('vendor/modules.txt');
  const isTool = /^(tool\s+|[^\S\r\n]*\s)gotest\.tools\/gotestsum\s*$/m.test(module);
  const gotestsum = isTool ? 'go tool gotestsum' : 'go run gotest.tools/gotestsum';
  const hasGotestsum = /\bgotest\.tools\/gotestsum\s/.test(module);
  return {
    language: 'go',
    // With `all`, go.sum also gains the sums of a module that a draft has added to go.mod.
    setup: inOrder(needsDownloads && 'go mod download all', WARM_UP),
    test: hasGotestsum
      ? { run: `${gotestsum} --junitfile ${REPORT} -- -count=1 ${ANEW_IF_NATIVE} ./...`, junit: REPORT }
      : { run: `go test -count=1 ${ANEW_IF_NATIVE} -json ./... | tee ${GO_REPORT} | ${AS_TEXT}`, junit: GO_REPORT },
    scripts: [],
    notes: [],
  };
}

export async function detectCargo(project: Project): Promise<Toolchain | null> {
  const manifest = await project.read('Cargo.toml');
  if (manifest === null) return null;
  const isWorkspace = /^\[workspace[\].]/m.test(manifest);
  const hasDependencies = /^\[.*dependencies(\.|\][^\n]*\n(\s*#.*\n)*\s*[\w"])/m.test(manifest);
  const fetch = inOrder('cargo fetch', !project.files.includes('Cargo.lock') && 'rm -f Cargo.lock');
  const all = isWorkspace ? ' --workspace' : '';
  const run = `cargo test --offline --no-fail-fast${all}`;
  const workflows = await readSome(
    project,
    project.files.filter((file) => file.startsWith('.github/workflows/')),
  );
  const inCi = workflows.find((text) => text.includes('cargo clippy'));
  const usesClippy =
    inCi !== undefined ||
    /lints\.clippy\]/.test(manifest) ||
    project.files.some((file) => /^\.?clippy\.toml$/.test(file));
  const strict = /-D ?warnings|--deny[= ]warnings/.test(inCi ?? '') ? ' -- -D warnings' : '';
  return {
    language: 'rust',
    setup: hasDependencies || isWorkspace ? fetch : null,
    test: (await hasRustTests(project)) ? teed(run, 'cargo-test.txt') : { run },
    lints: usesClippy ? [{ name: 'lint', run: `cargo clippy --offline${all}${strict}` }] : [],
    scripts: [],
    notes: [],
  };
}

/** A report with no test in it fails its check, and a crate may have none yet. */
async function hasRustTests(project: Project): Promise<boolean> {
  const sources = project.files.filter((file) => file.endsWith('.rs'));
  const likely = sources.filter((file) => /test/.test(file));
  for (const file of [...new Set([...likely, ...sources])].slice(0, 200))
    if (/^[^\S\r\n]*#\[(\w+::)?(rs)?test\b/m.test((await project.read(file)) ?? '')) return true;
  return false;
}

const TEST_SOURCE = /(^|\/)src\/\w*[tT]est\/.*\.(java|kt|groovy|scala)$/;
const GRADLE_BUILD = /^(build|settings)\.gradle(\.kts)?$/;
/** Gradle has no task that downloads what the tests need without building them, and the base may not build. */
const GRADLE_FETCH =
  'allprojects { p -> p.tasks.register("fetchForTests") { doLast { p.configurations' +
  '.findAll { it.canBeResolved && it.name =~ /(?i)classpath|processor|jacoco/ }.each { it.resolve() } } } }';

export async function detectJvm(project: Project): Promise<Toolchain | null> {
  if (project.files.includes('pom.xml')) return maven(project);
  return project.files.some((file) => GRADLE_BUILD.test(file)) ? gradle(project) : null;
}

function maven({ files }: Project): Toolchain {
  // Through `sh`, since a wrapper is often committed without its executable bit.
  const mvn = files.includes('mvnw') ? 'sh mvnw' : 'mvn';
  const anyModule = files.some((file) => file.endsWith('/pom.xml')) ? '**/' : '';
  const test = {
    run: `${mvn} --batch-mode --offline --fail-at-end test`,
    junit: `${anyModule}target/surefire-reports/TEST-*.xml`,
  };
  const evenIfRed = '-Dmaven.test.failure.ignore=true -Dmaven.compiler.failOnError=false';
  return {
    language: 'java',
    // Surefire downloads its runner only as it runs tests. `clean` then keeps the base's classes from the checks.
    setup: `${mvn} --batch-mode --quiet ${evenIfRed} test clean`,
    test: hasTests(files) ? test : null,
    scripts: [`${mvn} test`],
    notes: [
      'Maven downloads its test runner only when a test compiles. If none does yet, give the check network: true.',
    ],
  };
}

function gradle({ files }: Project): Toolchain {
  const program = files.includes('gradlew') ? 'sh gradlew' : 'gradle';
  const command = `${program} --no-daemon --console=plain`;
  const anyModule = files.some((file) => /\/src\//.test(file) && !file.startsWith('src/')) ? '**/' : '';
  const test = { run: `${command} --offline --continue test`, junit: `${anyModule}build/test-results/**/TEST-*.xml` };
  const script = '"${TMPDIR:-/tmp}/fetch.gradle"';
  return {
    language: 'java',
    setup: inOrder(
      `echo ${shellQuote(GRADLE_FETCH)} > ${script}`,
      `${command} -Dorg.gradle.configuration-cache=false --init-script ${script} fetchForTests`,
    ),
    test: hasTests(files) ? test : null,
    scripts: [`${program} test`],
    notes: [],
  };
}

function hasTests(files: string[]): boolean {
  return files.some((file) => TEST_SOURCE.test(file));
}
