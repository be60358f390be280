import { posix } from 'node:path';
import { parse } from 'unbash';
import { shellQuote } from '../../common/text.js';
import { type Project, readSome, REPORT, type Test, teed } from './project.js';
import type { Tox } from './python-config.js';

// Chooses the runner of a Python project's tests.

const PYTHON = '.venv/bin/python';
const UNITTEST_REPORT = 'unittest.txt';

/** `config` is the text of all the files that configure pytest or list packages. */
export async function testOf(
  project: Project,
  tox: Tox | null,
  config: string,
  hasManifest: boolean,
): Promise<Test | null> {
  const usesPytest =
    /pytest[-_]django|^[^\S\r\n]*DJANGO_SETTINGS_MODULE\s*=/m.test(config) && config.includes('pytest');
  return (
    (tox && testOfTox(tox)) ??
    (usesPytest ? null : await testOfDjango(project)) ??
    (hasPytestFiles(project.files, hasManifest) || usesPytest ? pytest('') : null)
  );
}

function pytest(args: string): Test {
  return { run: `${PYTHON} -m pytest${args} --junitxml=${REPORT}`, junit: REPORT };
}

function django(command: string): Test {
  return teed(`${PYTHON} ${command} --noinput --verbosity 2`, UNITTEST_REPORT);
}

async function testOfDjango(project: Project): Promise<Test | null> {
  const places = project.files.filter(
    (file) => /^([^/]+\/)?manage\.py$/.test(file) && !NOT_THE_PROJECTS_OWN.test(file),
  );
  const manage = places.includes('manage.py') ? 'manage.py' : places[0];
  if (manage === undefined || !/django/i.test((await project.read(manage)) ?? '')) return null;
  // `startapp` leaves a tests.py with no test in it.
  const sources = await readSome(
    project,
    project.files.filter((file) => /(^|\/)test[^/]*\.py$/.test(file)),
  );
  if (!sources.some((source) => /^[^\S\r\n]*\s(async )?def test/m.test(source))) return null;
  const folder = posix.dirname(manage);
  return django(`${shellQuote(manage)} test${folder === '.' ? '' : ` ${shellQuote(folder)}`}`);
}

/** tox would install the package anew for each run, which takes the network. So its command runs in our environment. */
function testOfTox({ commands, variables, folder }: Tox): Test | null {
  if (folder !== null) return null;
  const tests = commands.flatMap((command) => {
    const bare = command.replace(/^(?:python[\d.]*(?: -[^m\s]\S*)*|coverage run(?: --\S+| -[ap])*) /, '');
    const [, runner = '', args = ''] = /^(?:-m )?(\S+)(.*)$/.exec(bare) ?? [];
    if (/^py\.?test$/.test(runner)) return [pytest(args)];
    if (runner === 'unittest') return [teed(`${PYTHON} -m unittest${args} --verbose`, UNITTEST_REPORT)];
    if (!/^ test\b/.test(args)) return [];
    if (/^django(-admin)?$/.test(runner)) return [django(`-m django${args}`)];
    return runner.endsWith('manage.py') ? [django(runner + args)] : [];
  });
  const script = commands.find((command) => /^python[\d.]* (?!setup\.py)\S*test\S*\.py\b/.test(command));
  const [test] = tests.length === 0 && script ? [{ run: script.replace(/^\S+/, PYTHON) }] : tests;
  // tox runs no shell, so what a shell would take for an operator is not meant as one.
  const isPlain = test && !/[{}$`;<>]/.test(test.run.replace('2>&1', '')) && !parse(test.run).errors?.length;
  return isPlain && tests.length <= 1 ? { ...test, run: [...variables, test.run].join(' ') } : null;
}

const TEST_FILE = /(^|\/)(test_[^/]*|[^/]*_test)\.py$/;
const CONFTEST = /(^|\/)conftest\.py$/;
const AT_THE_TOP = /^(tests?\/|[^/]+$)/;
const NOT_THE_PROJECTS_OWN =
  /(^|\/)(\.[^/]+|_?vendor(ed)?|third[-_]?party|external|deps|node_modules|site-packages|venv|fixtures|testdata|examples?|templates?)\//;
const NESTED_MANIFEST = /\/(pyproject\.toml|setup\.py)$/;
const OTHER_LANGUAGE = /^(package\.json|go\.mod|Cargo\.toml|pom\.xml|build\.gradle(\.kts)?)$/;

/** Whether pytest has something of this project's to run. `hasManifest` says that it is known to be in Python. */
function hasPytestFiles(files: string[], hasManifest: boolean): boolean {
  const found = files.filter((file) => TEST_FILE.test(file) || CONFTEST.test(file));
  if (hasManifest) return found.length > 0;

  const nestedProjects = files.filter((file) => NESTED_MANIFEST.test(file)).map((file) => `${posix.dirname(file)}/`);
  const own = found
    .filter((file) => !NOT_THE_PROJECTS_OWN.test(file))
    .filter((file) => !nestedProjects.some((folder) => file.startsWith(folder)));
  // Deep in a project of another language, `test_release.py` is more likely a script than a test.
  const isOtherLanguage = files.some((file) => OTHER_LANGUAGE.test(file));
  return own.some((file) => !isOtherLanguage || AT_THE_TOP.test(file) || CONFTEST.test(file));
}
