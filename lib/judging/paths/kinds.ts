import { posix } from 'node:path';
import { hasUnreadableName, overlaps } from '../../common/paths.js';
import type { Rubric } from '../../rubric/rubric.js';
import { type LoopSpec, parseAgents } from '../../spec/spec.js';
import type { Changes, FileChange } from '../../workspace/draft.js';
import { type Base, withChanges } from '../../workspace/git/base.js';
import { checkFilesOf } from './check-files.js';
import { replacesPythonModule } from './python-modules.js';
import { reviewerScripts } from './reviewer-scripts.js';
import { importedBySource, linkedPaths, suspectChanges, withCollisions } from './contents.js';
import { negative, opener, positive, userMatcher } from './globs.js';
import { isConfiguration, isManifest, isSource, isTestSetup } from './names.js';
import { runnerSetupFiles, TestPaths } from './test-paths.js';

// Whether a path is locked, guarded, a test or free.

/** What becomes of a writer's change to a path. docs/tests-and-paths.md has the table. */
export type PathKind =
  /** It is dropped. */
  | { kind: 'locked'; reason: string; canBeOpened: boolean }
  /** It is a request to a person. */
  | { kind: 'guarded'; reason: string }
  /** It is part of the work, but cannot help the draft pass. */
  | { kind: 'test'; reason: string }
  /** It is the work. `openedFrom` is the kind that it had before an owner opened it. */
  | { kind: 'free'; openedFrom?: 'guarded' | 'test' };

const FREE: PathKind = { kind: 'free' };

/** The kinds of path of one base, under one rubric and one loop's options. */
export interface Paths {
  kindOf(path: string): PathKind;
  /** Like `kindOf`, for a whole write. It also reads the files, which can change their kinds. */
  kindsOf(write: Changes): ReadonlyMap<string, PathKind>;
  /** Whether a check has to leave a file as it is. Cheap enough to ask of every file. */
  isReadOnly(path: string): boolean;
  isOpened(path: string): boolean;
  /** Whether `--allow` covers it. It stays guarded. */
  isAllowed(path: string): boolean;
  /** The kinds as they would be on another base. */
  on(other: Base): Paths;
}

/** A manifest or configuration file in these folders is a test's input, which neither `setup` nor a runner loads. */
const IN_FIXTURES = /(^|\/)(fixtures?|__fixtures__|testdata)\//i;
const FOR_AGENTS =
  /(^|\/)((claude|agents|gemini)[\w.]*\.md$|\.(claude|codex|cursor|gemini|opencode|mcp|aider)|opencode\.json)/i;

export function pathsOf(base: Base, rubric: Rubric, spec: PathSpec): Paths {
  const dir = spec.source.kind === 'repo' ? spec.source.dir : '';
  const settingOf = settingsOf(base, rubric, spec);
  const checkFiles = checkFilesOf(base, rubric, dir);
  const tests = new TestPaths(base, dir, checkFiles.scripts);

  const isOfReviewer = reviewerScripts(base, reviewerCommands(rubric, spec), dir);

  const byName = (path: string): PathKind => {
    if (isOfReviewer(path)) return guarded("it belongs to the reviewer's command");
    const isTest = tests.isTest(path);
    const servesTests = (isTestSetup(path) || (isTest && IN_FIXTURES.test(path))) && !FOR_AGENTS.test(path);
    if (isConfiguration(path) && !isSource(base, dir, path) && !servesTests) return guarded(whyConfiguration(path));
    if (path.toLowerCase() === 'countersign.yaml') return guarded("it holds Countersign's defaults");
    if (replacesPythonModule(base.files, dir, path))
      return guarded('Python would import it in place of a module of that name');
    if (isTest) return { kind: 'test', reason: 'it belongs to the tests' };
    const whyGuarded = checkFiles.whyGuarded(path);
    return whyGuarded ? guarded(whyGuarded) : FREE;
  };
  const linkTo = linkedPaths(base, (link) => settingOf(link)?.kind !== 'opened' && strictKind(link).kind !== 'free');

  /** The kind by settings and name alone. It skips `whySupport`, which has to read the whole base. */
  function strictKind(path: string): PathKind {
    const setting = settingOf(path);
    return setting?.kind === 'locked' ? setting : byName(path);
  }
  const throughLinks = (path: string): PathKind => {
    const own = strictKind(path);
    const link = own.kind === 'free' ? linkTo(path) : null;
    if (link === null) return own;
    const inherited = strictKind(link);
    return inherited.kind === 'free' ? own : { ...inherited, reason: `${link} is a link to it` };
  };
  const isOpened = (path: string): boolean => settingOf(path)?.kind === 'opened';

  const kindOf = (path: string): PathKind => {
    if (spec.source.kind === 'document' && isOpened(path)) return FREE;
    const named = throughLinks(path);
    const support = named.kind === 'free' ? tests.whySupport(path) : null;
    const kind: PathKind = support ? { kind: 'test', reason: support } : named;
    if (!isOpened(path)) return kind;
    return kind.kind === 'guarded' || kind.kind === 'test' ? { kind: 'free', openedFrom: kind.kind } : FREE;
  };

  /** A write's own manifests, settings and scripts can make a check depend on a file that was free. */
  const broughtIntoUse = (write: Changes, kinds: Map<string, PathKind>): [string, string][] => {
    const free = write.files.filter(({ path }) => kinds.get(path)?.kind === 'free');
    const isSetting = ({ path }: FileChange): boolean => kinds.get(path)?.kind === 'guarded' || isOpened(path);
    if (free.length === 0 || spec.source.kind === 'document' || !write.files.some(isSetting)) return [];
    const written = withChanges(base, write);
    const [inUse, loaded] = [checkFilesOf(written, rubric, dir, base), runnerSetupFiles(written)];
    return free.flatMap(({ path }): [string, string][] => {
      const reason = loaded.has(path) ? "the test runner's settings load it" : inUse.whyGuarded(path);
      return reason ? [[path, reason]] : [];
    });
  };

  const kindsOfWrites = new WeakMap<FileChange[], Map<string, PathKind>>();
  return {
    kindOf,
    isOpened,
    isAllowed: spec.allow?.length ? opener(spec.allow, dir) : () => false,
    on: (other) => pathsOf(other, rubric, spec),
    isReadOnly: memoizeForBase(base, (path) => !isOpened(path) && throughLinks(path).kind !== 'free'),
    kindsOf(write) {
      const known = kindsOfWrites.get(write.files);
      if (known) return known;
      const kinds = new Map(write.files.map(({ path }) => [path, kindOf(path)]));
      for (const path of importedBySource(base, write, kinds, (one) => tests.isInDoubt(one))) kinds.set(path, FREE);
      for (const [path, reason] of suspectChanges(base, write, kinds, kindOf))
        if (!isOpened(path)) kinds.set(path, guarded(reason));
      for (const [path, reason] of broughtIntoUse(write, kinds)) if (!isOpened(path)) kinds.set(path, guarded(reason));
      const all = withCollisions(write, kinds);
      kindsOfWrites.set(write.files, all);
      return all;
    },
  };
}

function guarded(reason: string): PathKind {
  return { kind: 'guarded', reason };
}

function whyConfiguration(path: string): string {
  return isManifest(path)
    ? 'it is a manifest, which `setup` reads'
    : 'it configures a test runner, a build, CI or an agent';
}

/** Every gate asks about every file of the base, and the globs are slow over 20,000 of them. */
function memoizeForBase({ files }: Base, ask: (path: string) => boolean): (path: string) => boolean {
  const known = new Map<string, boolean>();
  return (path) => {
    const answer = known.get(path) ?? ask(path);
    if (files.has(path)) known.set(path, answer);
    return answer;
  };
}

/** Tests that an owner has opened count too. */
export function testFilesAmong(kinds: ReadonlyMap<string, PathKind>): string[] {
  const isTest = (kind: PathKind): boolean =>
    kind.kind === 'test' || (kind.kind === 'free' && kind.openedFrom === 'test');
  return [...kinds].filter(([, kind]) => isTest(kind)).map(([path]) => path);
}

export type PathSpec = Pick<LoopSpec, 'source' | 'unprotect' | 'allow'> & Partial<Pick<LoopSpec, 'reviewer' | 'panel'>>;

export function reviewerCommands(rubric: Rubric, { reviewer, panel }: PathSpec): string[] {
  const agents = [...parseAgents(rubric.reviewer), ...(panel ?? (reviewer ? [reviewer] : []))];
  return agents.flatMap((agent) => (agent.kind === 'command' ? agent.shell : []));
}

/** What the rubric and a loop's options say of a path. Null where they leave it to the defaults. */
type Setting = { kind: 'locked'; reason: string; canBeOpened: boolean } | { kind: 'opened' } | null;

/** Rules that lock a path ignore letter case, because some file systems do. Rules that open one do not. */
function settingsOf(base: Base, rubric: Rubric, { source, unprotect }: PathSpec): (path: string) => Setting {
  const alwaysLocked = (reason: string): Setting => ({ kind: 'locked', reason, canBeOpened: false });
  const locked = (reason: string): Setting => ({ kind: 'locked', reason, canBeOpened: true });
  if (source.kind === 'document')
    return (path) => (path === source.name ? { kind: 'opened' } : alwaysLocked(`only ${source.name} is worked on`));

  const { dir } = source;
  const hidden = base.hidden.map((path) => path.toLowerCase());
  const copied = rubric.copy.flatMap((path) => [path, posix.join(dir, path)]).map((path) => path.toLowerCase());
  const isOpenedForLoop = opener(unprotect, dir);
  const isOpenedInRubric = userMatcher(negative(rubric.protect), dir, false);
  const isWritable = rubric.writable ? opener(rubric.writable, dir) : () => true;
  const protect = positive(rubric.protect);
  // As in .gitignore, a bare name counts at any depth.
  const atAnyDepth = protect.filter((glob) => !glob.includes('/')).map((glob) => `**/${glob}`);
  const isProtected = userMatcher([...protect, ...atAnyDepth], dir, true);

  return (path) => {
    const folded = path.toLowerCase();
    const isOurs = /(^|\/)\.(rubric|countersign)(\/|$)/.test(folded);
    if (isOurs || hidden.some((one) => overlaps(one, folded))) return alwaysLocked('it belongs to the rubric');
    if (copied.some((one) => overlaps(one, folded))) return alwaysLocked("checks get the checkout's copy of it");
    if (base.submodules.some((one) => overlaps(one, path))) return alwaysLocked('it belongs to a submodule');
    if (hasUnreadableName(path)) return alwaysLocked('its name is not UTF-8');
    if (isOpenedForLoop(path)) return { kind: 'opened' };
    if (dir !== '' && !path.startsWith(`${dir}/`)) return locked(`it is outside ${dir}`);
    if (isOpenedInRubric(path)) return { kind: 'opened' };
    if (!isWritable(path)) return locked("it is not among the rubric's writable paths");
    return isProtected(path) ? locked('the rubric protects it') : null;
  };
}
