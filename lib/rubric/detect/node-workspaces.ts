import { posix } from 'node:path';
import picomatch from 'picomatch';
import * as z from 'zod';
import { InputError } from '../../common/errors.js';
import { shellQuote } from '../../common/text.js';
import { withinLimits } from '../../common/time-limit.js';
import { parseYaml } from '../../common/yaml.js';
import { dependenciesOf, type Manager, type PackageJson, parseManifest } from './node-manager.js';
import { coveredCall, isChain } from './node-runners.js';
import { PLACEHOLDER, runsSomething } from './node-scripts.js';
import type { Project } from './project.js';

// Finds the packages of a workspace, and which of them a root script goes through.

export interface Package {
  folder: string;
  manifest: PackageJson;
}

const globs = z.array(z.string());
const listing = z.union([globs, z.object({ packages: globs }).transform(({ packages }) => packages)]).catch([]);

/** The globs that say which folders are packages. */
export async function patternsOf(project: Project, root: PackageJson, manager: Manager): Promise<string[]> {
  // YAML is a superset of JSON.
  const listedIn = async (file: string): Promise<string[]> => listing.parse(dataOf(file, await project.read(file)));
  const own = manager.name === 'pnpm' ? await listedIn('pnpm-workspace.yaml') : listing.parse(root.workspaces);
  return own.length > 0 ? own : listedIn('lerna.json');
}

/** Each comes after those that it depends on. */
export async function packagesOf(project: Project, patterns: string[]): Promise<Package[]> {
  if (patterns.length === 0) return [];
  const folders = project.files
    .filter((file) => file.endsWith('/package.json') && !/(^|\/)node_modules\//.test(file))
    .map((file) => posix.dirname(file))
    .filter((folder) => isChosen(patterns, (glob) => fits(folder, glob)));
  const packages: Package[] = [];
  for (const folder of folders.toSorted()) {
    const manifest = parseManifest((await project.read(`${folder}/package.json`)) ?? '');
    if (manifest) packages.push({ folder, manifest });
  }
  return withDependencies(packages, packages);
}

/** Shell text that runs the first of these scripts in each package which has gained one since, as a draft's new one has. */
export function inLaterPackages(patterns: string[], known: Package[], scripts: string[], manager: Manager): string {
  const hasOne = ({ manifest }: Package): boolean => scripts.some((script) => runsSomething(manifest, script));
  const pathspecs = [
    ...patterns.map((glob) =>
      glob.startsWith('!')
        ? `:(glob,exclude)${posix.join(glob.slice(1), 'package.json')}`
        : `:(glob)${posix.join(glob, 'package.json')}`,
    ),
    ...known.filter(hasOne).map(({ folder }) => `:!${folder}/package.json`),
  ];
  const first = `${JSON.stringify(scripts)}.find((name) => !${PLACEHOLDER}.test(require(process.argv[1]).scripts?.[name] ?? "")) ?? ""`;
  return [
    "while IFS= read -r -d '' file <&3; do",
    `  script=$(node -p ${shellQuote(first)} "./$file") || failed=1`,
    `  [ -z "$script" ] || (cd "\${file%/*}" && ${manager.name} run "$script") || failed=1`,
    `done 3< <(git ls-files -z -- ${pathspecs.map(shellQuote).join(' ')})`,
  ].join('\n');
}

/** Leaves out the patterns whose packages a root script all passes over. */
export function patternsReached(patterns: string[], all: Package[], chosen: Package[]): string[] {
  const hasAny = (packages: Package[], glob: string): boolean => packages.some(({ folder }) => fits(folder, glob));
  return patterns.filter((glob) => glob.startsWith('!') || hasAny(chosen, glob) || !hasAny(all, glob));
}

/** Null where it is not valid. Past a limit it throws, or a workspace's packages would quietly go untested. */
export function dataOf(file: string, text: string | null): unknown {
  const refuse = (why: string): never => {
    throw new InputError(`${file}: ${why}. Make it simpler, or write the checks in a rubric.`);
  };
  const read = (): unknown => {
    const document = parseYaml(text ?? '');
    return document.errors.length > 0 ? null : document.toJS();
  };
  try {
    return withinLimits('YAML', read, refuse);
  } catch (error) {
    if (error instanceof ReferenceError) refuse('its anchors cannot be resolved');
    throw error;
  }
}

function fits(text: string, glob: string): boolean {
  return picomatch.isMatch(text, posix.join(glob, '.'));
}

/** With no pattern but those that start with `!`, all the rest is chosen. */
function isChosen(patterns: string[], matches: (pattern: string) => boolean): boolean {
  const wanted = patterns.filter((pattern) => !pattern.startsWith('!'));
  const isExcluded = patterns.some((pattern) => pattern.startsWith('!') && matches(pattern.slice(1)));
  return !isExcluded && (wanted.length === 0 || wanted.some(matches));
}

export function dependenciesAmong(all: Package[], { manifest }: Package): Package[] {
  const needed = dependenciesOf(manifest);
  return all.filter((other) => other.manifest.name in needed);
}

/** These packages and all that they depend on, in an order in which they can be built. */
export function withDependencies(all: Package[], some: Package[]): Package[] {
  const [entered, ordered] = [new Set<Package>(), [] as Package[]];
  const visit = (one: Package): void => {
    if (entered.has(one)) return;
    entered.add(one);
    dependenciesAmong(all, one).forEach(visit);
    ordered.push(one);
  };
  some.forEach(visit);
  return ordered;
}

/** A root script that has one script run in several packages, and the steps around that. */
export interface FanOut {
  before: string;
  after: string;
  script: string;
  /** What it adds to that script. */
  args: string;
  packages: Package[];
  /** The command up to its arguments, as in `npx turbo`. */
  launcher: string;
  /** The c8 or nyc command that measures all of them together. */
  coverage?: string;
}

const FANS_OUT =
  /^(?:(?:npx|pnpm|yarn|bunx) )?(?:turbo|lerna(?= run)|nx run-many)(?= )|^yarn workspaces(?: foreach)?|^(?:pnpm|bun)(?=.* (?:-r|(?:--)?recursive|--filter|-F)\b)|^npm(?=.* (?:-ws?|--workspaces?)\b)/;
const SELECTOR = /^(?:--filter|-F|--workspace|-w|--scope|--include|--exclude|--ignore)$/;
/** Flags that change only how the packages take turns, or what is printed. */
const HARMLESS =
  /^(?:run(?:-script)?|recursive|-r|-ws|-s|-[Apitv]+|--(?:recursive|workspaces|ws|if-present|parallel|sequential|stream|(?:no-)?bail|no-sort|(?:no-)?color|no-prefix|shell-emulator|ui=\S+|loglevel=\S+|silent|aggregate-output|all|interlaced|verbose|topological(?:-dev)?|continue|force|no-cache|no-daemon|(?:workspace-)?concurrency=\S+|jobs=\S+|log-order=\S+|output-logs=\S+|reporter=\S+))$/;

/** Null unless exactly one of its steps is such a one, and all of that step is understood. */
export function fanOutOf(script: string, packages: Package[], spelledOut: (call: string) => string): FanOut | null {
  const steps = isChain(script) ? script.split('&&').map((step) => step.trim()) : [];
  const found = steps.map((step) => {
    const covered = coveredCall(step);
    if (!covered) return fanOutOfStep(step, packages);
    const called = spelledOut(covered.call);
    const inner = isChain(called) && !called.includes('&&') ? fanOutOfStep(called, packages) : null;
    return inner && { ...inner, coverage: covered.coverage };
  });
  const isTest = (one: (typeof found)[number]): boolean => /^(test|unit)/.test(one?.script ?? '');
  const at = found.findIndex(isTest);
  const step = found[at];
  if (!step || found.findLastIndex(isTest) !== at) return null;
  return { ...step, before: steps.slice(0, at).join(' && '), after: steps.slice(at + 1).join(' && ') };
}

function fanOutOfStep(step: string, packages: Package[]): Omit<FanOut, 'before' | 'after'> | null {
  const start = FANS_OUT.exec(step)?.[0];
  if (start === undefined) return null;
  const given = step.slice(start.length);
  const [own = '', passed = ''] = (start.endsWith('run-many') ? asPlainFlags(given) : given).split(/ -- (.*)/);
  const words = (
    own
      .replace(/ (--(?:workspace-)?concurrency|--jobs|--reporter|--loglevel|--ui) /g, ' $1=')
      .match(/(?:'[^']*'|"[^"]*"|\S)+/g) ?? []
  )
    .flatMap((word) => (SELECTOR.test(word.split('=')[0] ?? '') ? word.split(/=(.*)/).filter(Boolean) : [word]))
    .map((word) => word.replace(/['"]/g, ''));

  const [selectors, rest] = [[] as string[], [] as string[]];
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    if (SELECTOR.test(word)) selectors.push((/exclude|ignore/.test(word) ? '!' : '') + (words.shift() ?? ''));
    else if (!HARMLESS.test(word)) rest.push(word);
  }
  const [script, ...flags] = rest[0] === 't' ? rest.with(0, 'test') : rest;
  // pnpm and Yarn hand on what follows the script's name. The others would take it for themselves.
  const handsOn = /^(pnpm|yarn workspaces.*)$/.test(start) && flags.every((flag) => flag.startsWith('--'));
  if (script === undefined || !/^\w/.test(script) || (flags.length > 0 && !handsOn)) return null;
  // These select by the graph, or by what git says has changed.
  if (selectors.some((selector) => /\.\.\.|\[|^$/.test(selector))) return null;

  const isNamed = ({ folder, manifest: { name } }: Package, selector: string): boolean => {
    const glob = selector.replace(/^\{(.*)\}$/, '$1');
    const isInside = start === 'npm' && fits(posix.dirname(folder), glob);
    return glob === '*' || isInside || [folder, name, name.replace(/^@.*\//, '')].some((one) => fits(one, glob));
  };
  return {
    script,
    args: [...flags.map(shellQuote), passed].join(' ').trim(),
    packages: packages.filter((one) => isChosen(selectors, (selector) => isNamed(one, selector))),
    launcher: start,
  };
}

/** Nx's arguments as the others would write them. It chooses projects by rules of its own, so a choice is refused. */
function asPlainFlags(args: string): string {
  return args
    .replace(/ (?:-t|--targets?)[= ]([\w:-]+)(?= -|$)/, ' $1')
    .replace(/ --(?:parallel(?:[= ](?:\d+|true|false))?|skip-?nx-?cache|nx-?bail|output-?style[= ]\S+)(?= |$)/gi, '')
    .replace(/ (?:-p|--projects|--exclude)\b/, ' --unknown');
}
