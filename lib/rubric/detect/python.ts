import { posix } from 'node:path';
import { shellQuote } from '../../common/text.js';
import { inOrder, type Project, REPORT, type Toolchain } from './project.js';

const MANIFEST = /^(pyproject\.toml|setup\.(py|cfg)|pytest\.ini|requirements[^/]*\.txt)$/;
const REQUIREMENTS =
  /^((tests?\/)?requirements|requirements[-_./](base|dev|test(s|ing)?)|(dev|tests?)[-_]requirements)\.txt$/;
/** The names under which projects list what their tests need, the most specific first. */
const FOR_TESTS = ['test', 'tests', 'testing', 'dev'];
const PIP = '.venv/bin/python -m pip install --quiet';

export async function detectPython(project: Project): Promise<Toolchain | null> {
  const { files } = project;
  const hasManifest = files.some((file) => MANIFEST.test(file));
  const hasTests = hasPytestFiles(files, hasManifest);
  if (!hasManifest && !hasTests) return null;

  const pyproject = (await project.read('pyproject.toml')) ?? '';
  const usesUv = files.includes('uv.lock');
  const inSrc = files.some((file) => /^src\/.*\.py$/.test(file));
  const isPackage = usesUv ? table(pyproject, 'build-system') !== null : isInstallable(project, pyproject, inSrc);
  const path = inSrc && !isPackage ? 'PYTHONPATH=src ' : '';
  return {
    language: 'python',
    setup: usesUv ? await uvSetup(project, pyproject) : await pipSetup(project, pyproject, isPackage),
    test: hasTests ? { run: `${path}.venv/bin/python -m pytest --junitxml=${REPORT}`, junit: REPORT } : null,
    scripts: [
      ...(table(pyproject, 'tool.ruff') !== null || files.includes('ruff.toml') ? ['ruff check'] : []),
      ...(table(pyproject, 'tool.mypy') !== null || files.includes('mypy.ini') ? ['mypy'] : []),
    ],
    notes: usesUv ? ['The set-up needs uv on the PATH.'] : [],
  };
}

function isInstallable({ files }: Project, pyproject: string, inSrc: boolean): boolean {
  if (/^package-mode\s*=\s*false/m.test(pyproject)) return false;
  if (files.includes('setup.py') || table(pyproject, 'build-system') !== null) return true;
  const metadata = table(pyproject, 'project');
  return metadata !== null && (inSrc || /^dependencies\s*=\s*\[\s*[^\s\]]/m.test(metadata));
}

async function uvSetup(project: Project, pyproject: string): Promise<string> {
  const extra = forTests(table(pyproject, 'project.optional-dependencies'));
  const group = forTests(table(pyproject, 'dependency-groups'));
  const sync = ['uv sync', extra && `--extra ${extra}`, group && `--group ${group}`].filter(Boolean).join(' ');
  const hasPytest = /^name = "pytest"/m.test((await project.read('uv.lock')) ?? '');
  return inOrder(sync, !hasPytest && 'uv pip install --python .venv pytest');
}

async function pipSetup(project: Project, pyproject: string, isPackage: boolean): Promise<string> {
  const requirements = project.files.filter((file) => REQUIREMENTS.test(file)).map((file) => `-r ${file}`);
  const group = forTests(table(pyproject, 'dependency-groups'));
  const extra = await extraForTests(project, pyproject);
  const wanted = [
    ...(isPackage ? [`-e ${shellQuote(extra ? `.[${extra}]` : '.')}`] : []),
    ...(group ? [`--group ${group}`] : []),
    ...poetryPackages(pyproject, isPackage),
  ];
  // A project that needs nothing but pytest can use the machine's, and so be set up with no network.
  const shared = requirements.length + wanted.length === 0 ? ' --system-site-packages' : '';
  return inOrder(
    `python3 -m venv${shared} .venv`,
    group && `${PIP} 'pip>=25.1'`,
    // On their own, since a file with hashes refuses any package without one.
    requirements.length > 0 && `${PIP} ${requirements.join(' ')}`,
    `${PIP} ${[...new Set([...wanted, 'pytest'])].join(' ')}`,
  );
}

async function extraForTests(project: Project, pyproject: string): Promise<string | undefined> {
  const setupCfg = (await project.read('setup.cfg')) ?? '';
  const setupPy = /extras_require[^]*/.exec((await project.read('setup.py')) ?? '')?.[0] ?? '';
  return (
    forTests(table(pyproject, 'project.optional-dependencies')) ??
    forTests(table(setupCfg, 'options.extras_require')) ??
    FOR_TESTS.find((name) => new RegExp(`["']${name}["']\\s*:`).test(setupPy))
  );
}

/** pip cannot read Poetry's groups, so their packages are installed by name. */
function poetryPackages(pyproject: string, isPackage: boolean): string[] {
  const tables = [...FOR_TESTS.map((name) => `group.${name}.dependencies`), 'dev-dependencies'];
  return [...tables, ...(isPackage ? [] : ['dependencies'])]
    .flatMap((name) => keysOf(table(pyproject, `tool.poetry.${name}`)))
    .filter((name) => name !== 'python');
}

/** The lines under a `[heading]` of a TOML or INI file. */
function table(text: string, name: string): string | null {
  const section = text.split(/^(?=\[)/m).find((part) => part.startsWith(`[${name}]`));
  return section ?? null;
}

function keysOf(section: string | null): string[] {
  return [...(section ?? '').matchAll(/^"?(\w[\w.-]*)"?\s*=/gm)].map(([, key = '']) => key);
}

function forTests(section: string | null): string | undefined {
  return FOR_TESTS.find((name) => keysOf(section).includes(name));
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
