import { posix } from 'node:path';

const TEST_FILE = /(^|\/)(test_[^/]*|[^/]*_test)\.py$/;
const CONFTEST = /(^|\/)conftest\.py$/;
const AT_THE_TOP = /^(tests?\/|[^/]+$)/;
const NOT_THE_PROJECTS_OWN =
  /(^|\/)(\.[^/]+|_?vendor(ed)?|third[-_]?party|external|deps|node_modules|site-packages|venv|fixtures|testdata|examples?|templates?)\//;
const NESTED_MANIFEST = /\/(pyproject\.toml|setup\.py)$/;
const OTHER_LANGUAGE = /^(package\.json|go\.mod|Cargo\.toml|pom\.xml|build\.gradle(\.kts)?)$/;

/** Whether pytest has something of this project's to run. `hasManifest` says that it is known to be in Python. */
export function hasPytestFiles(files: string[], hasManifest: boolean): boolean {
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
