import { shellQuote } from '../../common/text.js';
import { buildsForTests, withCalledScripts } from './node-build.js';
import { type Manager, managerOf, packageJson, type PackageJson } from './node-manager.js';
import { inOrder, type Project, REPORT, type Toolchain } from './project.js';

// Finds a Node project's test command, and makes its runner write a report.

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

/** How to make one test runner write a report. */
interface Reporting {
  flags: string;
  /** The file that it then writes. */
  report: string;
  /** Goes after the whole command. */
  tail: string;
  /** Whether the flags work at the end of the script, where a package manager puts its arguments. */
  appends: boolean;
  /** The script with the flags in their place. */
  script: string;
}

const JEST_REPORT = 'jest-report.json';
const WRAPPERS = String.raw`^(?:(?:\w+=\S*|cross-env|npx|c8|nyc|--\S+|(?:pnpm|yarn)(?: exec)?|node)\s+)*(?:\S*/)?`;
const NODE_TEST = new RegExp(`${WRAPPERS}(?:node|tsx)\\s(?:.*\\s)?--test(?=\\s|$)`);
const NODE_FLAGS =
  '--test-reporter=spec --test-reporter-destination=stdout ' +
  `--test-reporter=junit --test-reporter-destination=${REPORT}`;

/** Null unless the script runs exactly one runner that can write a report. */
function reportingOf(script: string): Reporting | null {
  // Beyond a chain of `&&`, there is no telling where flags would end up.
  if (/[|;#<>`]|\$\(|(?<!&)&(?!&)/.test(script)) return null;
  const steps = script.split('&&').map((step) => step.trim());
  const runners = steps.flatMap((step, index) => {
    const runner = runnerOf(step);
    return runner ? [{ ...runner, index }] : [];
  });
  const [runner] = runners;
  if (!runner || runners.length > 1) return null;
  const { index, ...reporting } = runner;
  const appends = reporting.appends && index === steps.length - 1;
  return { ...reporting, appends, script: steps.with(index, reporting.script).join(' && ') };
}

function runnerOf(step: string): Reporting | null {
  const runs = (program: string): boolean => new RegExp(`${WRAPPERS}${program}(\\.js)?(\\s|$)`).test(step);
  const atEnd = (flags: string, report = REPORT, tail = ''): Reporting => {
    return { flags, report, tail, appends: true, script: `${step} ${flags}` };
  };
  if (runs('vitest')) return atEnd(`--reporter=default --reporter=junit --outputFile.junit=${REPORT}`);
  if (runs('jest') || runs('react-scripts test')) {
    // jest takes only one such file, so where the script names its own, that is the report.
    const own = /\s--outputFile[= ]([\w./-]+)(\s|$)/.exec(step)?.[1];
    return own ? atEnd('--json', own) : atEnd(`--json --outputFile=${JEST_REPORT}`, JEST_REPORT);
  }
  if (runs('_?mocha')) {
    // mocha takes one reporter, so its failures are shown from the report.
    const tail = ` || { sed -n '/<failure/,/<.failure>/p' ${REPORT}; exit 1; }`;
    return atEnd(`--reporter xunit --reporter-options output=${REPORT}`, REPORT, tail);
  }
  if (!NODE_TEST.test(step)) return null;
  // node takes whatever follows a file for another file, and NODE_OPTIONS would reach the tests' own children.
  const bare = step.replace(/\s--test-reporter(-destination)?[= ]\S+/g, '');
  const script = bare.replace(NODE_TEST, (start) => `${start} ${NODE_FLAGS}`);
  return { flags: NODE_FLAGS, report: REPORT, tail: '', appends: bare === step && step.endsWith(' --test'), script };
}
