import { readFileSync, readlinkSync } from 'node:fs';
import { join, posix } from 'node:path';
import picomatch from 'picomatch';
import { ancestors, isWithin } from '../common/paths.js';
import type { Base } from '../git/base.js';
import type { LoopSpec } from '../types/options.js';
import type { Rubric } from '../types/rubric.js';
import { namedPaths, recipesOf } from './named-paths.js';
import { CONFIGURATION, JUDGING_SCRIPT, LOCKFILES, MANIFESTS, TESTS } from './protected-defaults.js';
import { replacesPythonModule } from './python-modules.js';

type Matcher = (path: string) => boolean;

/** Compiled at first use: most commands never ask. */
function matcher(globs: string[], nocase: boolean): Matcher {
  let compiled: Matcher | undefined;
  // No glob matches a line break, which must not take a path out of its protection.
  return (path) => (compiled ??= picomatch(globs, { dot: true, nocase }))(path.replace(/[\r\n\u2028\u2029]/g, '_'));
}

export const isTest = matcher(TESTS, true);
const isConfiguration = matcher(CONFIGURATION, true);
export const isManifest = matcher(MANIFESTS, false);
export const isLockfile = matcher(LOCKFILES, false);

/** A `build.rs` or a `setup.py` that stands where no build would load it is a module like any other. */
export function isSource({ files }: Base, dir: string, path: string): boolean {
  const { dir: folder, base: name } = posix.parse(path);
  const beside = (other: string): boolean => files.has(posix.join(folder, other));
  if (name !== 'build.rs' && name !== 'setup.py') return false;
  // Such as a file under `.cargo/`, which its folder protects.
  if (isConfiguration(posix.join(folder, 'a'))) return false;
  if (name === 'build.rs') return !beside('Cargo.toml');
  return beside('__init__.py') && folder !== '' && folder !== dir && !['pyproject.toml', 'setup.cfg'].some(beside);
}

/** A user's globs: from the root or from `dir`, and a folder's name covers what is in it. */
function userMatcher(globs: string[], dir: string, nocase: boolean): Matcher {
  const plain = globs.map((glob) => glob.replace(/^\.?\/|\/$/g, '')).filter(Boolean);
  const asGlob = matcher([...plain, ...plain.map((glob) => `${glob}/**`)], nocase);
  // A real name such as `app/(shop)` also reads as a pattern.
  const matches: Matcher = (path) => asGlob(path) || plain.some((name) => isWithin(path, name));
  return (path) => matches(path) || (dir !== '' && path.startsWith(`${dir}/`) && matches(path.slice(dir.length + 1)));
}

const positive = (globs: string[]): string[] => globs.filter((glob) => !glob.startsWith('!'));
const negative = (globs: string[]): string[] => globs.flatMap((glob) => (glob.startsWith('!') ? [glob.slice(1)] : []));

/** Globs that open paths to the writer. Left to the glob library, one with `!` would open all else. */
function opener(globs: string[], dir: string): Matcher {
  const [opens, excepts] = [userMatcher(positive(globs), dir, false), userMatcher(negative(globs), dir, true)];
  return (path) => opens(path) && !excepts(path);
}

type Spec = Pick<LoopSpec, 'source' | 'unprotect'>;

/** Whether a person has taken a path out of protection, for this loop or in the rubric. */
export function liftedBy(rubric: Rubric, { source, unprotect }: Spec): Matcher {
  const dir = source.kind === 'repo' ? source.dir : '';
  const [forLoop, inRubric] = [opener(unprotect, dir), userMatcher(negative(rubric.protect), dir, false)];
  return (path) => forLoop(path) || inRubric(path);
}

/** Why a path may not be changed, or null. Letter case is ignored, as some file systems ignore it. */
export type Protection = (path: string) => string | null;

export function protectionOf(base: Base, rubric: Rubric, spec: Spec): Protection {
  const { source } = spec;
  if (source.kind === 'document') return (path) => (path === source.name ? null : `only ${source.name} is worked on`);
  const { dir } = source;
  const lower = (paths: Iterable<string>): Set<string> => new Set([...paths].map((path) => path.toLowerCase()));
  const [hidden, existing] = [lower(base.hidden), lower(base.files.keys())];
  const scripts = lower(scriptsRun(base, rubric, dir).filter((path) => JUDGING_SCRIPT.test(path)));
  const added = positive(rubric.protect);
  const unprotected = opener(spec.unprotect, dir);
  const isLifted = liftedBy(rubric, spec);
  // As in .gitignore, a bare name counts at any depth; only where that protects more.
  const isAdded = userMatcher(
    [...added, ...added.filter((glob) => !glob.includes('/')).map((g) => `**/${g}`)],
    dir,
    true,
  );
  const isWritable = rubric.writable ? opener(rubric.writable, dir) : () => true;

  const byName = (path: string): string | null => {
    if (isAdded(path)) return 'the rubric protects it';
    if (isConfiguration(path) && !isSource(base, dir, path))
      return 'it configures a test runner, a build, CI or an agent';
    if (replacesPythonModule(base.files, dir, path)) return 'Python would import it in place of a module of that name';
    if (existing.has(path.toLowerCase()) && isTest(path)) return 'it is an existing test';
    return scripts.has(path.toLowerCase()) ? 'a check runs it' : null;
  };
  const links = [...base.files].flatMap(([path, { mode }]) => {
    if (mode !== '120000' || !byName(path) || isLifted(path)) return [];
    const target = posix.join(path, '..', readlinkSync(join(base.template.dir, 'work', path)));
    // `tests` may be a link to the real folder. A link from within the tests often leads to the code under test.
    return [{ target, isTestFolder: isTest(path) && !isTest(posix.dirname(path)) }];
  });
  const isLinked: Matcher = (path) =>
    links.some(
      ({ target, isTestFolder }) => path === target || (isTestFolder && base.files.has(path) && isWithin(path, target)),
    );

  return (path) => {
    const folded = path.toLowerCase();
    if (/(^|\/)\.(rubric|countersign)(\/|$)/.test(folded)) return 'it belongs to the rubric';
    if ([folded, ...ancestors(folded)].some((one) => hidden.has(one))) return 'it belongs to the rubric';
    if (base.hidden.some((one) => isWithin(one.toLowerCase(), folded))) return 'it belongs to the rubric';
    if (base.submodules.some((one) => isWithin(path, one) || isWithin(one, path))) return 'it belongs to a submodule';
    if (unprotected(path)) return null;
    if (dir !== '' && !path.startsWith(`${dir}/`)) return `it is outside ${dir}`;
    if (isLifted(path)) return null;
    if (!isWritable(path)) return "it is not among the rubric's writable paths";
    return byName(path) ?? (isLinked(path) ? 'a protected link points to it' : null);
  };
}

/** Files of the base that the rubric's commands name: directly, or through package.json's scripts or a Makefile. */
export function scriptsRun(base: Base, rubric: Rubric, dir: string): string[] {
  const commands = [...rubric.checks, ...(rubric.evidence ? [rubric.evidence] : [])].map(({ run }) => run);
  const recipes = recipesOf(commands, dir)
    .filter((path) => base.files.get(path)?.mode.startsWith('100'))
    .map((path) => [path, readFileSync(join(base.template.dir, 'work', path), 'utf8')] as const);
  return namedPaths(commands, recipes, dir).filter((path) => base.files.has(path));
}
