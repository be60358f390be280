import { posix } from 'node:path';
import { queuesOf } from '../../common/lists.js';
import { ancestors, isWithin } from '../../common/paths.js';
import { firstLine } from '../../common/text.js';
import { type Changes, contentOf, type FileChange } from '../../workspace/draft.js';
import { type Base, linkInBase } from '../../workspace/git/base.js';
import type { PathKind } from './kinds.js';
import { importsIn, stemOf } from './mentions.js';
import { declaresTests, isCode, mayBeTestFile, TEST_FOLDER } from './names.js';

// Corrects the kinds of a write's paths by what its files contain.

type Kinds = Map<string, PathKind>;

const SCRIPT_MODULE = /(\/index)?\.[cm]?[jt]sx?$/;
const PYTHON_MODULE = /(\/__init__)?\.(py|([\w-]+\.)?so)$/;

function textOf(write: Changes, { file }: FileChange): string {
  return file ? Buffer.from(contentOf(write, file.blob)).toString() : '';
}

/** New files with a test's name that declare no test, and that the write's source imports. They are source. */
export function importedBySource(
  base: Base,
  write: Changes,
  kinds: Kinds,
  isInDoubt: (path: string) => boolean,
): string[] {
  const doubtful = new Set(
    write.files.filter((change) => {
      return kinds.get(change.path)?.kind === 'test' && isInDoubt(change.path) && !declaresTests(textOf(write, change));
    }),
  );
  if (doubtful.size === 0) return [];
  const source = write.files.filter(({ path }) => kinds.get(path)?.kind === 'free' && isCode(path));
  const oldSource = source.filter(({ path }) => base.files.has(path));
  // A test runner picks these up by name. One counts as source only if existing source imports it, directly or not.
  const isCollected = ({ path }: FileChange): boolean => mayBeTestFile(path) || /(^|\/)test\//.test(path);
  const inUse = reachedFrom(write, oldSource, [...source, ...doubtful]);
  const mayBeSource = [...doubtful].filter((change) => inUse.has(change) || !isCollected(change));
  const imported = reachedFrom(write, source, mayBeSource);
  return mayBeSource.filter((change) => imported.has(change)).map(({ path }) => path);
}

/** The `importers`, and those of the `candidates` that they import, directly or through one another. */
function reachedFrom(write: Changes, importers: FileChange[], candidates: FileChange[]): Set<FileChange> {
  const reached = new Set(importers);
  const namesOf = ({ path }: FileChange): string[] => [posix.basename(path), stemOf(path), packageOf(path)];
  const nextNamed = queuesOf(candidates, namesOf, (change) => !reached.has(change));
  // The set grows as it is walked.
  for (const importer of reached) {
    for (const name of importsIn(textOf(write, importer)))
      for (let change = nextNamed(name); change; change = nextNamed(name)) reached.add(change);
  }
  return reached;
}

/** An index is imported by its folder's name. */
function packageOf(path: string): string {
  return /(?:^|\/)([^/]+)\/(index|__init__|mod)\.\w+$/.exec(path)?.[1] ?? '';
}

/** Changes with which the checks could pass on something other than what is delivered, each with the reason. */
export function suspectChanges(
  base: Base,
  write: Changes,
  kinds: Kinds,
  kindOf: (path: string) => PathKind,
): Map<string, string> {
  const suspects = new Map<string, string>();
  let modules: Map<string, string[]> | undefined;
  for (const change of write.files) {
    const { path, file } = change;
    const kind = kinds.get(path)?.kind;
    if (file?.mode === '120000' && kind !== 'locked' && leadsOutside(path, textOf(write, change))) {
      const target = firstLine(textOf(write, change));
      suspects.set(path, `it is a link to ${target}, outside the repository, and may lead nowhere once delivered`);
    }
    const name = moduleOf(path);
    if (!file || kind !== 'free' || name === null || base.files.has(path)) continue;
    modules ??= modulesOf(base, write);
    const isRival = (other: string): boolean =>
      other.endsWith('.json') ? kindOf(other).kind === 'test' : canShadow(path, other);
    const rival = modules.get(name)?.find((other) => other !== path && isRival(other));
    if (rival) suspects.set(path, `the tests may load it in place of ${rival}`);
  }
  return suspects;
}

/** The name by which a file is imported, with its language. */
function moduleOf(path: string): string | null {
  if (SCRIPT_MODULE.test(path)) return `script ${path.replace(SCRIPT_MODULE, '')}`.toLowerCase();
  // Node tries a name as it stands before it adds an ending. In `bin`, such a file is a command.
  if (/(^|\/)[^./]+$/.test(path) && !/(^|\/)bin\//.test(path)) return `script ${path}`.toLowerCase();
  // Python searches both the top of a project and its folder of source.
  if (PYTHON_MODULE.test(path))
    return `python ${path.replace(PYTHON_MODULE, '').replace(/(^|\/)src\/|^(?:lib|python)\//, '$1')}`;
  return null;
}

/** A file always wins over a folder's index, so a new index takes nothing's place. */
function canShadow(path: string, other: string): boolean {
  const isIndex = (one: string): boolean => SCRIPT_MODULE.exec(one)?.[1] !== undefined;
  const hasEnding = SCRIPT_MODULE.test(other) || PYTHON_MODULE.test(other);
  return hasEnding && (!isIndex(path) || isIndex(other));
}

/** The files of the written tree, by the name that imports them. */
function modulesOf(base: Base, write: Changes): Map<string, string[]> {
  const paths = new Set(base.files.keys());
  for (const { path, file } of write.files) {
    if (file) paths.add(path);
    else paths.delete(path);
  }
  const modules = new Map<string, string[]>();
  for (const path of paths) {
    // `require('./cases')` finds cases.json only where there is no cases.js.
    const name = moduleOf(path.replace(/\.json$/, '.js'));
    if (name !== null) modules.set(name, [...(modules.get(name) ?? []), path]);
  }
  return modules;
}

/**
 * A file that replaces a folder, or a folder that replaces a file, needs the old one deleted. So it inherits the kind
 * of that deletion, and the two are dropped or held back together.
 */
export function withCollisions(write: Changes, kinds: Kinds): Kinds {
  const result = new Map(kinds);
  for (const strictness of ['test', 'guarded', 'locked']) {
    const deleted = write.files.filter(({ path, file }) => !file && kinds.get(path)?.kind === strictness);
    const stays = new Map(deleted.map(({ path }) => [path.toLowerCase(), path]));
    const holds = new Map(deleted.flatMap(({ path }) => ancestors(path).map((folder) => [folder.toLowerCase(), path])));
    for (const { path, file } of write.files) {
      const folded = path.toLowerCase();
      const replaced = holds.get(folded) ?? ancestors(folded).flatMap((folder) => stays.get(folder) ?? [])[0];
      const kind = file && replaced !== undefined ? kinds.get(replaced) : undefined;
      const own = kinds.get(path)?.kind;
      const isStricterAlready = own === 'locked' || (own === 'guarded' && strictness === 'test');
      if (kind && kind.kind !== 'free' && !isStricterAlready)
        result.set(path, { ...kind, reason: `it would replace ${replaced}` });
    }
  }
  return result;
}

/** Returns a function that finds the base's link to a path. Only links for which `counts` is true are considered. */
export function linkedPaths(base: Base, counts: (link: string) => boolean): (path: string) => string | null {
  let links: { link: string; target: string }[] | undefined;
  const readLinks = (): NonNullable<typeof links> =>
    [...base.files].flatMap(([link, { mode }]) => {
      if (mode !== '120000' || !counts(link)) return [];
      return [{ link, target: posix.join(link, '..', linkInBase(base, link)) }];
    });

  return (path) => {
    links ??= readLinks();
    const found = links.find(({ link, target }) => {
      // Only a link named like a test folder covers the files under its target. Other links often lead to the code
      // under test.
      const isTestFolder = TEST_FOLDER.test(posix.basename(link));
      return path === target || (isTestFolder && isWithin(path, target));
    });
    return found?.link ?? null;
  };
}

/** Whether a link's target lies outside the files that are delivered, so that it may work in a check alone. */
function leadsOutside(link: string, target: string): boolean {
  if (posix.isAbsolute(target)) return true;
  // A `..` after a name may climb out of another link, so its destination is unknown.
  const steps = target.replace(/^(\.\.?(\/+|$))*/, '').split('/');
  if (steps.includes('..')) return true;
  return /^\.\.(\/|$)|(^|\/)\.(git|rubric|countersign)(\/|$)/i.test(posix.join(link, '..', target));
}
