import { shellQuote } from '../common/shell.js';
import { inOrder, type Project, type Toolchain } from './project.js';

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
