import { inOrder, type Lint, type Project, readSome, type Toolchain } from './project.js';
import { readTox, table } from './python-config.js';
import { installLinter, REQUIREMENTS, setupOf } from './python-setup.js';
import { testOf } from './python-tests.js';

const MANIFEST = /^(pyproject\.toml|setup\.(py|cfg)|(pytest|tox|mypy)\.ini|tox\.toml|Pipfile|requirements[^/]*\.txt)$/;

export async function detectPython(project: Project): Promise<Toolchain | null> {
  const { files } = project;
  const manifests = files.filter((file) => MANIFEST.test(file));
  const config = (await readSome(project, [...manifests, ...files.filter((file) => REQUIREMENTS.test(file))])).join(
    '\n',
  );
  const pyproject = (await project.read('pyproject.toml')) ?? '';
  const tox = await readTox(project, pyproject);
  const test = await testOf(project, tox, config, manifests.length > 0);
  if (manifests.length === 0 && !test) return null;

  const usesUv = files.includes('uv.lock');
  const inSrc = files.some((file) => /^src\/.*\.py$/.test(file));
  const isPackage = usesUv ? table(pyproject, 'build-system') !== null : isInstallable(project, pyproject, inSrc);
  const needs = { tox, pytest: test?.run.includes('-m pytest') ?? true };
  const linters = lintersOf(files, config, inSrc);
  const setup = await setupOf(project, pyproject, isPackage, needs);
  const installs = await Promise.all(linters.map(({ tool }) => installLinter(project, tool, config)));
  return {
    language: 'python',
    setup: setup.includes('\n') ? [setup, ...installs].join('\n') : inOrder(setup, ...installs),
    test: test && { ...test, run: `${inSrc && !isPackage ? 'PYTHONPATH=src ' : ''}${test.run}` },
    lints: linters.map(({ name, script, args }) => ({
      name,
      run: `PATH="$PWD/.venv/bin:$PWD/.tools/bin:$PATH" ${script}${args}`,
    })),
    scripts: linters.map(({ script }) => script),
    notes: usesUv ? ['The set-up needs uv on the PATH.'] : [],
  };
}

/** The linter and the type checker that the project has configured. */
function lintersOf(
  files: string[],
  config: string,
  inSrc: boolean,
): { name: Lint['name']; tool: string; script: string; args: string }[] {
  const uses = (tool: string): boolean =>
    new RegExp(String.raw`^\[(tool\.)?${tool}[\].]`, 'm').test(config) ||
    files.some((file) => new RegExp(String.raw`^\.?${tool}(\.toml|\.ini|config\.json)?$`).test(file));
  const namesFiles = /^(files|packages|modules)\s*=/m.test(table(config, 'tool.mypy') ?? table(config, 'mypy') ?? '');
  const sources = namesFiles ? '' : inSrc ? ' src' : ' .';
  const tools = [
    { name: 'lint', tool: 'ruff', script: 'ruff check', args: ' --extend-exclude .tools --no-fix' },
    { name: 'lint', tool: 'flake8', script: 'flake8', args: ' --extend-exclude .venv,.tools' },
    { name: 'typecheck', tool: 'mypy', script: 'mypy', args: ` --python-executable .venv/bin/python${sources}` },
    { name: 'typecheck', tool: 'pyright', script: 'pyright', args: '' },
  ] as const;
  return (['lint', 'typecheck'] as const).flatMap(
    (name) => tools.find((one) => one.name === name && uses(one.tool)) ?? [],
  );
}

function isInstallable({ files }: Project, pyproject: string, inSrc: boolean): boolean {
  if (/^package-mode\s*=\s*false/m.test(pyproject)) return false;
  if (files.includes('setup.py') || table(pyproject, 'build-system') !== null) return true;
  const metadata = table(pyproject, 'project');
  return metadata !== null && (inSrc || /^dependencies\s*=\s*\[\s*[^\s\]]/m.test(metadata));
}
