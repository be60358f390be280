import { call, inEnvironment, type Manager, type PackageJson } from './node-manager.js';
import { isChain, type Reporting, reportingOf, type Step, stepsOf, type Surroundings } from './node-runners.js';
import { neverEnds, runningOnce, withoutWatcher } from './node-watch.js';
import { inOrder } from './project.js';

// Turns a script of package.json into a command that ends, and that leaves a report where it runs tests.

export interface ScriptCommand {
  run: string;
  reports: string[];
  /** Set where it does not call the script, but runs a changed copy of its text. */
  isSpelledOut?: true;
}

interface Purpose {
  /** Only a test script is asked for a report. */
  isTest: boolean;
  /** What a workspace's root adds to the script. */
  args?: string;
  /** Of the package's files that its scripts hand to `node`, those with tests of node:test. */
  nodeTests?: string[];
}

/** A script that runs nothing, such as the one that `npm init` writes. */
export const PLACEHOLDER = /no test specified|^\s*(echo [^&;|]*|true|exit 0)?$/;
/** A step of `posttest` that only asks a service or uploads to one. A check has no network. */
const ONLINE =
  /^(?!.*check-coverage)(?:(?:cat|nyc report|c8 report) [^|;&\n]*\|\s*)?(?:(?:npm|pnpm|yarn)(?: npm)? audit|(?:npx (?:-\S+ )*)?(?:'?npm@[^|;&\n]* audit|aud|snyk|codecov|coveralls))(?:\s[^|;&\n]*)?$/;
/** A step that calls another script of its package. `bun test` is a runner. */
const CALL =
  /\b(?<=(?:^|&&|\|\||;)\s*)(?!bun test\b)(npm|pnpm|yarn|bun)(?: run(?:-script)?)? ([\w:.-]+)((?: [^\s&|;]+)*)(?=\s*(?:[&|;]|$))/g;
const IN_SEQUENCE = /\b(?<=(?:^|&&)\s*)(?:run-s|npm-run-all)((?: \w[\w:.-]*)+)(?=\s*(?:&&|$))/g;

export function runsSomething({ scripts }: PackageJson, name: string): boolean {
  return !PLACEHOLDER.test(scripts[name] ?? '');
}

/** The steps of a script's `post` hook that are left out. */
export function onlineStepsAfter({ scripts }: PackageJson, name: string): string[] {
  return chainedIn(scripts[`post${name}`]).filter((step) => ONLINE.test(step));
}

/** What runs after a script: its hook or, where that has steps which need the network, the others. */
export function afterOf(manifest: PackageJson, manager: Manager, name: string): string | false {
  const hook = hookOf(manifest, manager, `post${name}`);
  if (!hook || onlineStepsAfter(manifest, name).length === 0) return hook;
  const others = chainedIn(manifest.scripts[`post${name}`]).filter((step) => !ONLINE.test(step));
  return others.length > 0 && inEnvironment(manager, inOrder(...others));
}

function chainedIn(script = ''): string[] {
  return script.split('&&').map((step) => step.trim());
}

/** The script's text with the scripts that it calls in their place, as far as `isWanted` asks for those. */
export function inlined(
  manifest: PackageJson,
  manager: Manager,
  text: string,
  isWanted: (text: string) => boolean,
  seen: string[] = [],
): string {
  const { scripts } = manifest;
  const called = withoutWatcher(text).replace(IN_SEQUENCE, (_, names: string) =>
    inOrder(...(names.match(/\S+/g)?.map((name) => call(manager, name)) ?? [])),
  );
  const flat = called.replace(CALL, (whole, caller: string, name: string, args: string) => {
    const isForManager = caller === 'npm' ? !/^( -- .*)?$/.test(args) : / (-r|--recursive|--filter)\b/.test(args);
    if (!(name in scripts) || seen.includes(name) || isForManager) return whole;
    const own = scripts[name] + args.replace(/^ --(?= )/, '');
    const body = inlined(manifest, manager, own, isWanted, [...seen, name]);
    if (!isWanted(body)) return whole;
    const steps = inOrder(hookOf(manifest, manager, `pre${name}`), body, hookOf(manifest, manager, `post${name}`));
    // A formatter's pipe binds more tightly than `&&`.
    return isChain(called) && isChain(steps.replace(/(?<!\|)\|(?!\|)/g, '')) ? steps : `(${steps})`;
  });
  return flat === called ? text : flat;
}

export function hookOf({ scripts }: PackageJson, manager: Manager, hook: string): string | false {
  return hook in scripts && manager.runsHooks && manager.prefix + call(manager, hook);
}

function surroundingsOf(manifest: PackageJson, manager: Manager, name: string, nodeTests: string[]): Surroundings {
  const { dependencies, devDependencies } = manifest;
  const usesTap = ['tape', 'tap'].some((runner) => runner in dependencies || runner in devDependencies);
  const spelledOut = (step: string): string => runningOnce(inlined(manifest, manager, step, () => true, [name]));
  return { usesTap, nodeTests, spelledOut };
}

/** Null where the script cannot be made to end. */
function commandOf(
  manifest: PackageJson,
  manager: Manager,
  name: string,
  { isTest, args, nodeTests = [] }: Purpose,
): ScriptCommand | null {
  const { scripts } = manifest;
  const text = `${scripts[name]}${args ? ` ${args}` : ''}`;
  const around = surroundingsOf(manifest, manager, name, nodeTests);
  const reportOf = (script: string): Reporting | null => (isTest ? reportingOf(script, around) : null);
  const runnersIn = (script: string): string[] =>
    isTest ? stepsOf(script, around).flatMap(({ reporting }) => reporting?.report ?? []) : [];
  const waits = (script: string): boolean => runningOnce(script) !== script || neverEnds(script);
  const flat = inlined(manifest, manager, text, (script) => waits(script) || runnersIn(script).length > 0, [name]);
  const once = runningOnce(flat);
  if (neverEnds(once)) return null;

  const [pre, post] = [hookOf(manifest, manager, `pre${name}`), afterOf(manifest, manager, name)];
  const skipsAStep = manager.runsHooks && onlineStepsAfter(manifest, name).length > 0;
  const asItIs = manager.prefix + call(manager, name);
  const reports = runnersIn(once);
  if (reports.length > 1)
    return {
      run: inOrder(pre, oneByOne(manager, stepsOf(once, around)), post),
      reports,
      isSpelledOut: true,
    };

  const reporting = reportOf(once);
  if (!args && !skipsAStep && !waits(flat) && !waits(text)) {
    const own = reportOf(text);
    // "test" often ends by calling the script that holds the runner.
    const [, via, inner = ''] = /(?:^|&&)\s*(npm|pnpm|yarn)(?: run)? ([\w:-]+)\s*$/.exec(text) ?? [];
    const last = own ?? reportOf(scripts[inner] ?? '');
    if (last?.appends) {
      const dashes = [manager.name, own ? null : via].map((caller) => (caller === 'npm' ? ' --' : '')).join('');
      return { run: `${asItIs}${last.flags && `${dashes} ${last.flags}`}${last.tail}`, reports: [last.report] };
    }
    if (!reporting) return { run: asItIs, reports };
  }
  const spelled = inEnvironment(manager, reporting?.script ?? once) + (reporting?.tail ?? '');
  return {
    run: inOrder(pre, spelled, post),
    reports,
    isSpelledOut: true,
  };
}

/** Goes on after a runner that fails, so that a test which is allowed to fail keeps no other runner from reporting. */
function oneByOne(manager: Manager, steps: Step[]): string {
  const commands = steps.map(({ text, reporting }) => {
    const command = inEnvironment(manager, reporting?.script ?? text);
    return reporting ? `{ (${command}${reporting.tail}) || red=1; }` : command;
  });
  return inOrder('red=0', ...commands, '(exit "$red")');
}

/** The steps of a test script that seem to run tests too, beside a runner whose report says nothing of them. */
export function unreportedSteps(manifest: PackageJson, manager: Manager, name: string, nodeTests: string[]): string[] {
  const around = surroundingsOf(manifest, manager, name, nodeTests);
  return stepsOf(around.spelledOut(manifest.scripts[name] ?? ''), around)
    .filter(
      ({ text, reporting }) =>
        !reporting && /^(node|tsx|ts-node|sh|bash|\.\/(\S*(?=\s))?)\s?.*\b(tests?|spec)\b/.test(text),
    )
    .map(({ text }) => text);
}

/** The first of these scripts that does something, and can be made to end. */
export function firstCommand(
  manifest: PackageJson,
  manager: Manager,
  names: string[],
  options: Purpose,
): (ScriptCommand & { script: string }) | null {
  for (const script of names.filter((name) => runsSomething(manifest, name))) {
    const command = commandOf(manifest, manager, script, options);
    if (command) return { ...command, script };
  }
  return null;
}

/** The commands that run these build scripts. */
export function buildCommands(manifest: PackageJson, manager: Manager, names: string[]): string[] {
  return names.flatMap((name) => commandOf(manifest, manager, name, { isTest: false })?.run ?? []);
}
