import { shellQuote } from '../../common/text.js';
import { inOrder, type Project, readSome } from './project.js';
import { keysOf, table, type Tox } from './python-config.js';

// Installs a Python project and what its tests need into .venv, with the manager that the project uses.

export const REQUIREMENTS =
  /^((tests?\/)?requirements|requirements[-_./](base|dev|test(s|ing)?)|(dev|tests?)[-_]requirements)\.txt$/;
/** The names under which projects list what their tests need, the most specific first. */
const FOR_TESTS = ['test', 'tests', 'testing', 'dev'];
const PIP = '.venv/bin/python -m pip install --quiet';

/** What the tests need beside the project's own packages. */
interface Needs {
  tox: Tox | null;
  pytest: boolean;
}

export async function setupOf(project: Project, pyproject: string, isPackage: boolean, needs: Needs): Promise<string> {
  if (project.files.includes('uv.lock')) return uvSetup(project, pyproject, needs);
  return (await lockedSetup(project, pyproject, needs)) ?? pipSetup(project, pyproject, isPackage, needs);
}

/** None of them is frozen: when a draft adds a dependency, the set-up has to update the lockfile. */
const LOCKED = [
  {
    tool: 'poetry',
    lockfile: 'poetry.lock',
    install: 'poetry check --lock || poetry lock\npoetry install --no-interaction',
  },
  { tool: 'pdm', lockfile: 'pdm.lock', install: 'pdm install' },
  { tool: 'pipenv', lockfile: 'Pipfile.lock', install: 'pipenv install --dev' },
];

/** Installs with the manager whose lockfile the project has. Where the worker lacks that, it is installed too. */
async function lockedSetup(project: Project, pyproject: string, needs: Needs): Promise<string | null> {
  const has = (file: string): boolean => project.files.includes(file);
  const manager = LOCKED.find(({ tool, lockfile }) => has(lockfile) || (tool === 'pipenv' && has('Pipfile')));
  if (!manager) return null;
  const { tool, lockfile, install } = manager;
  const extra = forTests(table(pyproject, 'project.optional-dependencies') ?? table(pyproject, 'tool.poetry.extras'));
  const group = FOR_TESTS.find((name) =>
    /^optional\s*=\s*true/m.test(table(pyproject, `tool.poetry.group.${name}`) ?? ''),
  );
  const hasNoPackage = table(pyproject, 'build-system') === null;
  const flags =
    tool === 'poetry' ? [extra && `--extras ${extra}`, group && `--with ${group}`, hasNoPackage && '--no-root'] : [];
  const more = await beyondLockfile(project, lockfile, needs);
  return [
    `command -v ${tool} || { python3 -m venv .tools && .tools/bin/python -m pip install --quiet ${tool}; }`,
    'python3 -m venv .venv',
    'export VIRTUAL_ENV="$PWD/.venv" PATH="$PWD/.venv/bin:$PATH:$PWD/.tools/bin"',
    [install, ...flags].filter(Boolean).join(' '),
    ...(more ? [`${PIP} ${more}`] : []),
  ].join('\n');
}

async function beyondLockfile(project: Project, lockfile: string, { tox, pytest }: Needs): Promise<string> {
  const hasPytest = /^name = "pytest"|^[^\S\r\n]*"pytest": \{/m.test((await project.read(lockfile)) ?? '');
  return [...(tox?.packages ?? []), ...(pytest && !hasPytest ? ['pytest'] : [])].join(' ');
}

async function uvSetup(project: Project, pyproject: string, needs: Needs): Promise<string> {
  const extra = forTests(table(pyproject, 'project.optional-dependencies'));
  const group = forTests(table(pyproject, 'dependency-groups'));
  const sync = ['uv sync', extra && `--extra ${extra}`, group && `--group ${group}`].filter(Boolean).join(' ');
  const more = await beyondLockfile(project, 'uv.lock', needs);
  return inOrder(sync, more && `uv pip install --python .venv ${more}`);
}

async function pipSetup(
  project: Project,
  pyproject: string,
  isPackage: boolean,
  { tox, pytest }: Needs,
): Promise<string> {
  const requirements = project.files.filter((file) => REQUIREMENTS.test(file)).map((file) => `-r ${file}`);
  const group = tox?.groups.map(shellQuote).join(' --group ') || forTests(table(pyproject, 'dependency-groups'));
  const extra = tox?.extras.join(',') || (await extraForTests(project, pyproject));
  const wanted = [
    ...(isPackage ? [`-e ${shellQuote(extra ? `.[${extra}]` : '.')}`] : []),
    ...(group ? [`--group ${group}`] : []),
    ...poetryPackages(pyproject, isPackage),
    ...(tox?.packages ?? []).filter((one) => one !== 'pytest' && !requirements.includes(one)),
  ];
  // A project that needs nothing but pytest can use the machine's, and so be set up with no network.
  const shared = requirements.length + wanted.length === 0 ? ' --system-site-packages' : '';
  const packages = [...new Set([...wanted, ...(pytest ? ['pytest'] : [])])];
  return inOrder(
    `python3 -m venv${shared} .venv`,
    group && `${PIP} 'pip>=25.1'`,
    // On their own, since a file with hashes refuses any package without one.
    requirements.length > 0 && `${PIP} ${requirements.join(' ')}`,
    packages.length > 0 && `${PIP} ${packages.join(' ')}`,
  );
}

/**
 * Installs a linter that the project's own packages did not bring. It goes into .tools, so that it changes none of
 * those. Where it cannot be had, its check is left out, and the tests still run.
 */
export async function installLinter(project: Project, tool: string, config: string): Promise<string> {
  const install = `.tools/bin/python -m pip install --quiet --retries 1 ${shellQuote(tool + (await versionOf(project, tool, config)))}`;
  return `{ test -x .venv/bin/${tool} || { python3 -m venv .tools && ${install}; } || true; }`;
}

/** Another version has other rules. This is the one that a lockfile, a requirement or pre-commit names, as in `==1.2`. */
async function versionOf(project: Project, tool: string, config: string): Promise<string> {
  const files = ['uv.lock', ...LOCKED.map(({ lockfile }) => lockfile), '.pre-commit-config.yaml'];
  const texts = (await readSome(project, files)).join('\n');
  const exactly = (pattern: string): string | undefined =>
    new RegExp(pattern, 'm').exec(texts)?.[1]?.replace(/^/, '==');
  const bound = String.raw`(?:[=~!<>]=|[<>]) ?\d[\w.*]*`;
  return (
    exactly(String.raw`^name = "${tool}"\s+version = "(\d[\w.]*)"`) ??
    new RegExp(String.raw`(?:^\s*|["'])${tool} ?(${bound}(?:, ?${bound})*)`, 'm').exec(config)?.[1] ??
    exactly(String.raw`repo: \S*[/-]${tool}(?:-pre-commit|-python)?["']?\s+rev: ["']?v?(\d+\.[\d.]+)`) ??
    ''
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

function forTests(section: string | null): string | undefined {
  return FOR_TESTS.find((name) => keysOf(section).includes(name));
}
