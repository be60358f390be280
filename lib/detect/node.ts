import { shellQuote } from '../common/shell.js';
import { buildsForTests, withCalledScripts } from './node-build.js';
import { type Manager, managerOf, packageJson, type PackageJson } from './node-manager.js';
import { reportingOf } from './node-runners.js';
import { inOrder, type Project, type Toolchain } from './project.js';

const WORTH_RUNNING = /^(test|lint|typecheck|type-check|check|build)(:(unit|integration|e2e|types))?$/;
/** A script that runs nothing, such as the one that `npm init` writes. */
const PLACEHOLDER = /no test specified|^\s*(echo [^&;|]*|true|exit 0)?$/;
/** A `posttest` that calls one of these needs the network, which a check does not have. */
const ONLINE = /\b(audit|aud|snyk|codecov|coveralls)\b/;

export async function detectNode(project: Project): Promise<Toolchain | null> {
  const text = await project.read('package.json');
  if (text === null) return null;
  let manifest: PackageJson;
  try {
    manifest = packageJson.parse(JSON.parse(text.replace(/^\uFEFF/, '')));
  } catch {
    const notes = ['package.json is not a JSON object, so its scripts were not read.'];
    return { language: 'node', setup: null, test: null, scripts: [], notes };
  }

  const manager = await managerOf(project, manifest);
  const scripts = Object.keys(manifest.scripts).filter(
    (name) => WORTH_RUNNING.test(name) && !PLACEHOLDER.test(manifest.scripts[name] ?? ''),
  );
  const name = ['test', 'test:unit'].find((script) => scripts.includes(script));
  const test = name ? testOf(name, manifest, manager) : null;
  const builds = name ? await buildsForTests(project, manifest, name) : [];
  const buildCommands = builds.map((script) => manager.prefix + call(manager, script));
  const called = withCalledScripts(manifest.scripts, ['pretest', 'test', 'posttest']);
  return {
    language: 'node',
    setup: manager.install,
    test: test && { ...test, run: inOrder(...buildCommands, test.run) },
    scripts: scripts.map((script) => call(manager, script)),
    calledByTest: scripts.filter((script) => called.has(script)).map((script) => call(manager, script)),
    notes: [],
  };
}

function call({ name }: Manager, script: string): string {
  // `pnpm test` takes a runner's flags for its own.
  return script === 'test' && name !== 'pnpm' ? `${name} test` : `${name} run ${script}`;
}

function testOf(name: string, manifest: PackageJson, manager: Manager): Toolchain['test'] {
  const { scripts } = manifest;
  const skipsPost = manager.name === 'npm' && ONLINE.test(scripts[`post${name}`] ?? '');
  const hook = (when: string): string | false => when + name in scripts && call(manager, when + name);
  const plain = manager.prefix + call(manager, name);
  const command = skipsPost ? inOrder(hook('pre'), `${plain} --ignore-scripts`) : plain;
  const own = reportingOf(scripts[name] ?? '');
  // "test" often ends by calling the script that holds the runner.
  const [, via, inner = ''] = /(?:^|&&)\s*(npm|pnpm|yarn)(?: run)? ([\w:-]+)\s*$/.exec(scripts[name] ?? '') ?? [];
  const reporting = own ?? reportingOf(scripts[inner] ?? '');

  if (reporting?.appends) {
    const dashes = [manager.name, own ? null : via].map((caller) => (caller === 'npm' ? ' --' : '')).join('');
    return { run: `${command}${dashes} ${reporting.flags}${reporting.tail}`, junit: reporting.report };
  }
  if (!own || manager.name !== 'npm') return { run: command };
  // The flags belong in mid-script, so the check spells the script out, in the environment that npm would give it.
  const spelled = `npm exec --call ${shellQuote(own.script)}`;
  return {
    run: `${inOrder(hook('pre'), spelled, !skipsPost && hook('post'))}${own.tail} # ${plain}, with a report`,
    junit: own.report,
  };
}
