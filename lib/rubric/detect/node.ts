import { posix } from 'node:path';
import { shellQuote } from '../../common/text.js';
import { buildScripts, buildsForTests, withCalledScripts } from './node-build.js';
import { call, inEnvironment, type Manager, managerOf, type PackageJson, parseManifest } from './node-manager.js';
import {
  afterOf,
  buildCommands,
  firstCommand,
  hookOf,
  inlined,
  onlineStepsAfter,
  runsSomething,
  type ScriptCommand,
  unreportedSteps,
} from './node-scripts.js';
import { onlyRunsScripts } from './node-task-runners.js';
import { nodeTestsOf } from './node-test-files.js';
import { runningOnce } from './node-watch.js';
import {
  dependenciesAmong,
  type FanOut,
  fanOutOf,
  inLaterPackages,
  type Package,
  packagesOf,
  patternsOf,
  patternsReached,
  withDependencies,
} from './node-workspaces.js';
import { inOrder, type Lint, orExit, type Project, type Test, type Toolchain, withoutRewriting } from './project.js';

// Finds the checks of a Node project, or of each package of a workspace.

const WORTH_RUNNING = /^(test|lint|typecheck|type-check|check|build)(:(unit|integration|e2e|types))?$/;
const TESTS = ['test', 'test:unit', 'test:ci', 'test:run', 'test:once'];
const LINTS = {
  lint: ['lint:check', 'lint:ci', 'lint'],
  typecheck: [
    'typecheck',
    'type-check',
    'check-types',
    'check:types',
    'types:check',
    'lint:types',
    'test:types',
    'tsc',
  ],
};

interface Workspace {
  project: Project;
  root: PackageJson;
  manager: Manager;
  patterns: string[];
  packages: Package[];
}

export async function detectNode(project: Project): Promise<Toolchain | null> {
  const text = await project.read('package.json');
  if (text === null) return null;
  const root = parseManifest(text);
  if (!root) {
    const notes = ['package.json is not a JSON object, so its scripts were not read.'];
    return { language: 'node', setup: null, test: null, scripts: [], notes };
  }

  const manager = await managerOf(project, root);
  const patterns = await patternsOf(project, root, manager);
  const workspace = { project, root, manager, patterns, packages: await packagesOf(project, patterns) };
  const scripts = Object.keys(root.scripts).filter((name) => WORTH_RUNNING.test(name) && runsSomething(root, name));
  const called = withCalledScripts(root.scripts, ['pretest', 'test', 'posttest']);
  const [test = null, unreported] = (await testsOfPackages(workspace)) ?? (await testsOfRoot(workspace));
  const silent = test?.junit ? unreportedSteps(root, manager, 'test', await nodeTestsOf(project, root)) : [];
  return {
    language: 'node',
    setup: manager.install,
    test,
    unreported,
    lints: lintsOf(workspace, test ? called : new Set()),
    scripts: scripts.map((script) => call(manager, script)),
    calledByTest: scripts.filter((script) => called.has(script)).map((script) => call(manager, script)),
    notes: [
      ...(!test && scripts.includes('test')
        ? ['The test script watches for changes and never ends, so no check runs it.']
        : []),
      ...onlineStepsAfter(root, 'test').map(
        (step) => `\`${step}\` in posttest needs the network, so no check runs it.`,
      ),
      ...silent.map(
        (step) =>
          `\`${step}\` writes no report, so only its exit code counts. If it skips its tests or exits early, it passes too.`,
      ),
    ],
  };
}

async function testsOfRoot({ project, root, manager }: Workspace): Promise<Test[]> {
  const test = firstCommand(root, manager, TESTS, { isTest: true, nodeTests: await nodeTestsOf(project, root) });
  if (!test) return [];
  const builds = buildCommands(root, manager, await buildsForTests(project, root, test.script));
  return [{ run: inOrder(...builds, test.run) + origin(manager, test), ...junitOf(test.reports) }];
}

/** A comment that tells a reader which script a command stands for. */
function origin(manager: Manager, { script, isSpelledOut }: { script: string; isSpelledOut?: true }): string {
  return isSpelledOut ? ` # in place of ${call(manager, script)}` : '';
}

/**
 * Runs each package's script itself, since runners differ in the flags that make them report. Those that cannot report
 * get a check of their own, so that the others' reports do not pass for theirs. Null where the root script has to do it.
 */
async function testsOfPackages(workspace: Workspace): Promise<Test[] | null> {
  const { project, root, patterns, packages } = workspace;
  // The first line sets PATH for all.
  const manager = { ...workspace.manager, prefix: '' };
  const name = TESTS.find((script) => runsSomething(root, script));
  const fanOut = name === undefined ? null : await fanOutOfRoot({ ...workspace, manager }, name);
  if (name !== undefined && !fanOut) return null;

  const tested: (ScriptCommand & { one: Package; script: string })[] = [];
  for (const one of fanOut?.packages ?? packages) {
    const test = firstCommand(one.manifest, manager, fanOut ? [fanOut.script] : TESTS, {
      isTest: true,
      args: fanOut?.args,
      nodeTests: await nodeTestsOf(inside(project, one.folder), one.manifest),
    });
    if (test) tested.push({ one, ...test });
  }
  if (tested.length === 0) return null;

  const atRoot = (steps = ''): string | false => steps !== '' && inEnvironment(manager, runningOnce(steps));
  const hook = (when: string): string | false => name !== undefined && hookOf(root, manager, when + name);
  const ofRoot = await buildsForTests(project, root, name ?? 'test');
  const buildsItself = 'build' in root.scripts || /\bbuild\b/.test(fanOut?.before ?? '');
  const builds = [
    ...buildCommands(root, manager, ofRoot),
    ...(buildsItself ? [] : await buildsOfPackages({ ...workspace, manager }, tested)),
  ];
  const before = [...builds, hook('pre'), atRoot(fanOut?.before)];
  const reached = patternsReached(patterns, packages, fanOut?.packages ?? packages);
  const later = inLaterPackages(reached, packages, fanOut ? [fanOut.script] : TESTS, manager);
  const after = [orExit(atRoot(fanOut?.after)), orExit(name !== undefined && afterOf(root, manager, name))];

  const groups = [true, false].map((hasReport) => tested.filter(({ reports }) => reports.length > 0 === hasReport));
  // Two checks would each have a part of the coverage.
  if (fanOut?.coverage && groups.every((group) => group.length > 0)) return null;
  return groups
    .filter((group) => group.length > 0)
    .map((group, nth) => {
      const paths = group.flatMap(({ one, reports }) => reports.map((report) => posix.join(one.folder, report)));
      const tests = [...group.map(({ one, run }) => `${within(one, run)} || failed=1`), ...(nth === 0 ? [later] : [])];
      const lines = [
        ...before.map(orExit),
        ...(fanOut?.coverage ? measured(manager, fanOut.coverage, tests) : tests),
        ...(nth === 0 ? after : []),
        `exit "\${failed:-0}"${name === undefined ? '' : origin(manager, { script: name, isSpelledOut: true })}`,
      ];
      return { run: block(workspace.manager, lines), ...junitOf(paths) };
    });
}

/** Runs these lines under c8 or nyc. As a function's text they need no further quotes. */
function measured(manager: Manager, coverage: string, lines: string[]): string[] {
  const body = [...lines, 'exit "${failed:-0}"'].join('\n').replace(/^/gm, '  ');
  const run = inEnvironment(manager, `${coverage} bash -o pipefail -c "$PACKAGES; packages"`);
  return [`packages() {\n${body}\n}`, `PACKAGES=$(declare -f packages) ${run} || failed=1`];
}

async function fanOutOfRoot({ project, root, manager, packages }: Workspace, name: string): Promise<FanOut | null> {
  const spelledOut = (step: string): string => inlined(root, manager, step, () => true, [name]);
  const fansOut = (script: string): boolean => fanOutOf(script, packages, spelledOut) !== null;
  const script = inlined(root, manager, root.scripts[name] ?? '', fansOut, [name]);
  const fanOut = fanOutOf(runningOnce(script), packages, spelledOut);
  return fanOut && (await onlyRunsScripts(project, fanOut)) ? fanOut : null;
}

/** Builds what the tested packages import from the workspace, and those whose own tests need it. */
async function buildsOfPackages(
  { project, manager, packages }: Workspace,
  tested: { one: Package; script: string }[],
): Promise<string[]> {
  const imported = withDependencies(
    packages,
    tested.flatMap(({ one }) => dependenciesAmong(packages, one)),
  );
  const lines: string[] = [];
  for (const one of packages) {
    const { folder, manifest } = one;
    const script = tested.find((test) => test.one === one)?.script;
    const own =
      script !== undefined && !imported.includes(one)
        ? await buildsForTests(inside(project, folder), manifest, script)
        : [];
    const commands = buildCommands(manifest, manager, imported.includes(one) ? buildScripts(manifest.scripts) : own);
    if (commands.length > 0) lines.push(within(one, inOrder(...commands)));
  }
  return lines;
}

function inside(project: Project, folder: string): Project {
  const files = project.files.filter((file) => file.startsWith(`${folder}/`));
  return {
    files: files.map((file) => file.slice(folder.length + 1)),
    read: (file) => project.read(`${folder}/${file}`),
  };
}

function within({ folder }: Package, command: string): string {
  return `(cd ${shellQuote(folder)} && ${command})`;
}

function block({ prefix }: Manager, lines: (string | false)[]): string {
  return [prefix && `export ${prefix.trim()}`, ...lines].filter(Boolean).join('\n');
}

function junitOf(reports: string[]): Pick<Test, 'junit'> {
  return reports.length > 0 ? { junit: globOf(reports) } : {};
}

/** Starts with the folder that all share, so that no other is searched. */
function globOf(paths: string[]): string {
  const escaped = paths.map((path) => path.replace(/[*?[\]{}(),!]/g, '\\$&'));
  const [first = ''] = escaped;
  if (escaped.length === 1) return first;
  const top = first.slice(0, first.indexOf('/') + 1);
  const shared = escaped.every((path) => path.startsWith(top)) ? top : '';
  return `${shared}{${escaped.map((path) => path.slice(shared.length)).join(',')}}`;
}

/** The root's script or, with none, each package's. `called` are those that the tests run anyway. */
function lintsOf({ root, manager, patterns, packages }: Workspace, called: Set<string>): Lint[] {
  return (['lint', 'typecheck'] as const).flatMap((name) => {
    const own = firstCommand(root, manager, LINTS[name], { isTest: false });
    if (own) return called.has(own.script) ? [] : [{ name, run: withoutRewriting(own.run) + origin(manager, own) }];
    const lines = packages.flatMap((one) => {
      const command = firstCommand(one.manifest, { ...manager, prefix: '' }, LINTS[name], { isTest: false });
      return command ? [within(one, command.run)] : [];
    });
    const later = [inLaterPackages(patterns, packages, LINTS[name], manager), '[ -z "${failed:-}" ] || exit 1'];
    return lines.length > 0 ? [{ name, run: block(manager, [...later, withoutRewriting(inOrder(...lines))]) }] : [];
  });
}
