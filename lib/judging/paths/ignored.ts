import { posix } from 'node:path';
import { groupedBy } from '../../common/lists.js';
import { type Changes, contentOf, type IgnoredWork } from '../../workspace/draft.js';
import { type Base, textInBase } from '../../workspace/git/base.js';
import { importsIn, namesIn, stemOf } from './mentions.js';
import { hasTestName, isCode } from './names.js';

// Tells the work from the output, among the new files that git's ignore rules keep out of a draft.

interface Write {
  changes: Changes;
  /** Without what `setup` makes, and without caches. */
  ignored: string[];
  /** Git's hash of an ignored file. */
  blobOf: (path: string) => string | null;
}

/** `earlier` is what the write before this one lacked. Those files are gone, and the draft may need them still. */
export function ignoredWorkIn(base: Base, { changes, ignored, blobOf }: Write, earlier: IgnoredWork[]): IgnoredWork[] {
  if (ignored.length + earlier.length === 0) return [];
  const importerOf = importersIn(base, changes);
  const delivered = changes.files.filter(({ file }) => file);
  const gone = changes.files
    .filter(({ path, file }) => !file && !isElsewhere(base, changes, path))
    .map(({ path }) => path);
  const [stems, blobs] = [new Set<string>(), new Set(gone.map((path) => base.files.get(path)?.blob))];
  for (const path of [...base.files.keys(), ...delivered.map((one) => one.path)]) stems.add(stemOf(path));

  // `lib` is as often a folder of source. It is a build's where it holds the build of some delivered file.
  const isInBuild = (path: string): boolean =>
    IN_BUILD.test(path.replace(/(^|\/)lib\//g, '$1')) ||
    (IN_BUILD.test(path) && ignored.some((one) => one !== path && IN_BUILD.test(one) && isBuildOf(base, changes, one)));

  const signOf = (path: string): Omit<IgnoredWork, 'path'> | null => {
    const importer = importerOf(path);
    const blob = gone.length > 0 ? blobOf(path) : null;
    const original = blob && blobs.has(blob) ? gone.find((one) => base.files.get(one)?.blob === blob) : undefined;
    // In a build's folder, one with the same name alone may be the build of a file that has since been deleted.
    const namesake = gone.find((one) => posix.basename(one) === posix.basename(path));
    const from = original ?? (namesake && (importer || !isInBuild(path)) ? namesake : undefined);
    if (from) return { sign: 'moved', other: from };
    if (importer && !isBuildOf(base, changes, path)) return { sign: 'imported', other: importer };
    return hasTestName(path) && isCode(path) && !stems.has(stemOf(path)) ? { sign: 'test', other: '' } : null;
  };
  const isStillNeeded = ({ path, sign, other }: IgnoredWork): boolean =>
    !delivered.some((one) => one.path === path) &&
    (importerOf(path) !== null || (sign === 'moved' && gone.includes(other)));
  const found = ignored.flatMap((path) => {
    const sign = signOf(path);
    return sign ? [{ path, ...sign }] : [];
  });
  return [...found, ...earlier.filter((one) => !ignored.includes(one.path) && isStillNeeded(one))].slice(0, MAX_TOLD);
}

const MAX_TOLD = 20;

export function whyNeeded({ sign, other }: IgnoredWork): string {
  if (sign === 'test') return 'it is a new test';
  return sign === 'moved' ? `${other} was moved there` : `${other} loads it`;
}

/** Whether a file that the draft deletes is delivered under another path. */
function isElsewhere(base: Base, { files }: Changes, deleted: string): boolean {
  const blob = base.files.get(deleted)?.blob;
  return files.some(
    ({ path, file }) => file?.blob === blob || (file && posix.basename(path) === posix.basename(deleted)),
  );
}

const IN_BUILD = /^(?<root>(?:.*?\/)??)(?:(?:dist|build|out|lib|cjs|esm|target)\/)+(?<rest>.*)$/;

/** Whether a delivered file is its source: beside it with another ending, or as `src/a.js` is to `dist/a.js`. */
function isBuildOf(base: Base, { files }: Changes, output: string): boolean {
  const { root = '', rest } = IN_BUILD.exec(output)?.groups ?? {};
  const bare = (path: string): string => posix.join(path, '..', stemOf(path));
  const isSource = (path: string): boolean => {
    const isCompiled = posix.extname(path) !== posix.extname(output);
    if (bare(path) === bare(output)) return isCompiled;
    if (rest === undefined || !path.startsWith(root)) return false;
    const inRoot = bare(path.slice(root.length));
    return inRoot === bare(rest)
      ? isCompiled
      : inRoot.replace(/^[^/]+\//, '') === bare(rest) && (isCompiled || inRoot.startsWith('src/'));
  };
  return files.some(({ path, file }) => file && isSource(path)) || [...base.files.keys()].some(isSource);
}

const READS =
  /(?<![A-Za-z])(read|load|include|embed|glob|send_?[fF]ile|open\()|Read|Load|Open\(|^\s*(\.|source|(ba)?sh) /;
const WRITES = /write|appendFile|dump\b|mkdir|makedirs|save|download|\.to_[a-z]+\(|['"][wa]b?\+?['"]/i;
/** As a shell or `go:embed` has it. */
const BARE_PATH = /(?<![\w.-])[\w.-]+\/[\w./*-]+/g;
const ASSIGNED = /^[\w\s]{0,100}?(\w+) *(?::[^=]*)?=(?!=)/;

/** The names of the files that a text reads, and does not write: in one statement, or through variables. */
function namesReadIn(text: string): Set<string> {
  // A formatter wraps a call after a bracket or a comma.
  const statements = text.replace(/(?<=[(,])\s*\n\s*/g, ' ').split(/\n|,(?<= as \w+,)/);
  // What a read gives is the file's content, and no longer its path.
  const paths = statements
    .filter((one) => !READS.test(one))
    .map((one) => [ASSIGNED.exec(one)?.[1] ?? '', one] as const);
  const assigned = groupedBy(paths, ([name]) => name);
  const namesWhere = (does: RegExp): string[] => {
    const used = new Set(statements.filter((one) => does.test(one)));
    const seen = new Set<string>();
    for (const statement of used)
      for (const word of statement.match(/\w+/g) ?? []) {
        if (!seen.has(word)) for (const [, more] of assigned.get(word) ?? []) used.add(more);
        seen.add(word);
      }
    return [...used].flatMap((one) => [
      ...namesIn(one),
      ...(one.match(BARE_PATH) ?? []).flatMap((path) => path.split('/')),
    ]);
  };
  // A folder may hold both what is read and what is written.
  const written = new Set(namesWhere(WRITES).filter((name) => name.includes('.')));
  return new Set(namesWhere(READS).filter((name) => !written.has(name)));
}

/** Returns a function that finds a changed file which imports or reads a path, and did not in the base. */
function importersIn(base: Base, changes: Changes): (path: string) => string | null {
  const importers = changes.files.flatMap(({ path, file }) => {
    if (!file || !isCode(path)) return [];
    const [text, old] = [Buffer.from(contentOf(changes, file.blob)).toString(), textInBase(base, path)];
    const [now, before] = [new Set(importsIn(text)), new Set(importsIn(old))];
    return [{ path, now, before, read: namesReadIn(text), readBefore: namesReadIn(old) }];
  });
  return (path) => {
    const [stem, folder] = [stemOf(path), posix.dirname(path)];
    // An index, or a package of Go, is imported by its folder's name.
    const isIndex = /^(index|__init__|mod)$/.test(stem) || path.endsWith('.go');
    const isIn = (names: Set<string>, importer: string): boolean =>
      (isIndex && names.has(posix.basename(folder))) ||
      (names.has(stem) && (folder === '.' || folder === posix.dirname(importer) || names.has(posix.basename(folder))));
    const isModule = isCode(path) || /\.(json|css|scss|svg|graphql|wasm)$/.test(path);
    const imports = (one: (typeof importers)[number]): boolean =>
      isModule && isIn(one.now, one.path) && !isIn(one.before, one.path);
    // As `*.sql` or `${language}.json`.
    const isAnyOfItsKind = (name: string): boolean =>
      /^(\*|\$?\{\w+\})\./.test(name) && posix.extname(name) === posix.extname(path);
    // A checkout's own settings, at its top, are meant to be missing.
    const isRead = (names: Set<string>): boolean =>
      folder !== '.' &&
      names.has(posix.basename(folder)) &&
      !path.endsWith('.log') &&
      (names.has(posix.basename(path)) || [...names].some(isAnyOfItsKind));
    return importers.find((one) => imports(one) || (isRead(one.read) && !isRead(one.readBefore)))?.path ?? null;
  };
}
