import { dependenciesOf, isMonorepo, type Manager, managerOf, packageJson, type PackageJson } from './node-manager.js';
import { reportingOf } from './node-runners.js';
import { inOrder, type Project, quoted, REPORT, type Toolchain } from './project.js';

const WORTH_RUNNING = /^(test|lint|typecheck|type-check|check|build)(:(unit|integration|e2e|types))?$/;
const TEST_FILE = /(^|\/)(tests?|__tests__|spec)\/.*\.[cm]?[jt]sx?$|(^|[./])(test|spec)\.[cm]?[jt]sx?$/;
/** A `posttest` that calls one of these needs the network, which a check does not have. */
const ONLINE = /\b(audit|aud|snyk|codecov|coveralls)\b/;
/** The last three also run as the set-up installs, and then build the base. */
const BUILDS = ['build', 'compile', 'prepare', 'prepublish', 'postinstall'];
const TEST_FILES_READ = 30;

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
    (name) =>
      WORTH_RUNNING.test(name) &&
      !/no test specified|^\s*(echo [^&;|]*|true|exit 0)?$/.test(manifest.scripts[name] ?? ''),
  );
  const name = ['test', 'test:unit'].find((script) => scripts.includes(script));
  const test = name ? testOf(name, manifest, manager) : null;
  const build = BUILDS.find((script) => script in manifest.scripts) ?? '';
  const builds = name && build && (await needsBuild(project, manifest, name));
  return {
    language: 'node',
    setup: manager.install,
    test: test && { ...test, run: inOrder(builds && manager.prefix + call(manager, build), test.run) },
    scripts: scripts.map((script) => call(manager, script)),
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
  const own = reportingOf(scripts[name] ?? '', dependenciesOf(manifest));
  // "test" often ends by calling the script that holds the runner.
  const [, via, inner = ''] = /(?:^|&&)\s*(npm|pnpm|yarn)(?: run)? ([\w:-]+)\s*$/.exec(scripts[name] ?? '') ?? [];
  const reporting = own ?? reportingOf(scripts[inner] ?? '', dependenciesOf(manifest));

  if (reporting?.appends) {
    const dashes = [manager.name, own ? null : via].map((caller) => (caller === 'npm' ? ' --' : '')).join('');
    return { run: `${reporting.env}${command}${dashes} ${reporting.flags}${reporting.tail}`, junit: REPORT };
  }
  if (!own || manager.name !== 'npm') return { run: command };
  // The flags belong in mid-script, so the check spells the script out, in the environment that npm would give it.
  const spelled = `${own.env}npm exec --call ${quoted(own.script)}`;
  return {
    run: `${inOrder(hook('pre'), spelled, !skipsPost && hook('post'))}${own.tail} # ${plain}, with a report`,
    junit: REPORT,
  };
}

/** Whether the tests load what `build` makes. Left to the set-up, that would be the base's code and not the draft's. */
async function needsBuild(project: Project, manifest: PackageJson, name: string): Promise<boolean> {
  const script = `${manifest.scripts[`pre${name}`] ?? ''} ${manifest.scripts[name]}`;
  if (/(npm|yarn)( run)? build\b/.test(script)) return false;
  if (isMonorepo(project, manifest) && 'build' in manifest.scripts) return true;

  const outputs = ['dist', 'build', 'lib', 'out'].filter((dir) => !project.files.some((f) => f.startsWith(`${dir}/`)));
  if (outputs.length === 0) return false;
  const output = new RegExp(`(^|[\\s'"]|\\./)(${outputs.join('|')})(/|['"\\s]|$)`);
  const isBuilt = output.test(JSON.stringify([manifest.main, manifest.exports, manifest.bin]));
  const loadsOutput = (source: string | null): boolean =>
    [...(source ?? '').matchAll(/['"]([^'"\s]+)['"]/g)].some(
      ([, path = '']) =>
        (path.includes('/') && output.test(path)) || (isBuilt && (path === manifest.name || /^\.[./]*$/.test(path))),
    );
  const tests = project.files.filter((file) => TEST_FILE.test(file)).slice(0, TEST_FILES_READ);
  return output.test(script) || (await Promise.all(tests.map((file) => project.read(file)))).some(loadsOutput);
}
