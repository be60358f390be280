import { posix } from 'node:path';
import { ancestors } from '../../common/paths.js';
import { type Changes, contentOf } from '../../workspace/draft.js';
import type { Base } from '../../workspace/git/base.js';
import { isLockfile, mayBeFixture } from './names.js';

// Tells how likely each new file of a write is to be the output of a check.

export interface NewFile {
  path: string;
  content: Uint8Array;
  /** Whether the checks made this very path on the base. */
  isMadeOnBase: boolean;
  /** Whether it is a program, a library or an object file, and no test seems to read it. */
  isCompiled: boolean;
  /** Whether it is of a type such as a log, which differs from run to run. */
  isByProduct: boolean;
  /** Whether the checks made it on the base, or a source file has its name, as a.c does for a.o. */
  hasSource: boolean;
  /** By its content, its name or its place. */
  looksLikeOutput: boolean;
  /** Whether the base has no file with its extension. */
  isOfNewType: boolean;
}

/** ELF, Mach-O, Java's classes, archives, LLVM's bitcode and GCC's coverage data. */
const COMPILED = /^(7f454c46|c[ef]faedfe|cafebabe|213c617263683e0a|4243c0de|6f6e6367|61646367)/;
const BY_PRODUCT = /^\.(d|dwo|su|gcov|log|trs|tmp)$/;
const COMPILES = /\.(c|cc|cpp|cxx|m|s|f90|go|rs|java|kt)$/i;
const OFTEN_OUTPUT = ['.map', '.out'];
/** A runner writes these where they are missing, and they are meant to be committed. */
const SNAPSHOT = /(^|\/)(__snapshots__|testdata)\/|\.(snap|snapshot|ambr|golden)$/;

/** Leaves out those that are work whoever makes them. `made` are the files and folders that the checks added to the base. */
export function newFilesIn(base: Pick<Base, 'files'>, write: Changes, made: string[]): NewFile[] {
  const isWork = (path: string): boolean => isLockfile(path) || SNAPSHOT.test(path) || mayBeFixture(path);
  const fresh = write.files.flatMap(({ path, file }) =>
    file && !base.files.has(path) && !isWork(path) ? [{ path, blob: file.blob }] : [],
  );
  if (fresh.length === 0) return [];

  const onBase = new Set(made);
  const hasPlaceOfOutput = placesLike(made, [...base.files.keys()], write);
  const trackedTypes = new Set([...base.files.keys()].map(typeOf));
  const trackedBlobs = new Set([...base.files.values()].map(({ blob }) => blob));
  const all = [...base.files.keys(), ...fresh.map(({ path }) => path)];
  const sources = new Set(all.filter((path) => COMPILES.test(path)).map((path) => stemOf(posix.basename(path))));
  const madeTypes = new Set(made.map(typeOf));
  return fresh.map(({ path, blob }) => {
    const content = contentOf(write, blob);
    const type = typeOf(path);
    const isMadeOnBase = onBase.has(path);
    const isOfNewType = type !== '' && !trackedTypes.has(type);
    const isProgram = COMPILED.test(Buffer.from(content.subarray(0, 8)).toString('hex')) && !trackedBlobs.has(blob);
    const isCompiled = isProgram && (isMadeOnBase || !isQuotedIn(write, path));
    const hasTypeOfOutput =
      isOfNewType && (madeTypes.has(type) || BY_PRODUCT.test(type) || OFTEN_OUTPUT.includes(type));
    const isByProduct = isOfNewType && BY_PRODUCT.test(type);
    const hasSource = isMadeOnBase || sources.has(stemOf(posix.basename(path)));
    const looksLikeOutput = isProgram || hasTypeOfOutput || hasPlaceOfOutput(path);
    return { path, content, isMadeOnBase, isCompiled, isByProduct, hasSource, looksLikeOutput, isOfNewType };
  });
}

/** In a folder that the checks made, or beside a source in the way that they leave a.js beside a.ts. */
function placesLike(made: string[], tracked: string[], write: Changes): (path: string) => boolean {
  const folders = new Set(made);
  const trackedStems = new Set(tracked.map(stemOf));
  const derivedTypes = new Set(made.filter((path) => trackedStems.has(stemOf(path))).map(typeOf));
  const sources = write.files.map(({ path }) => path).filter((path) => !derivedTypes.has(typeOf(path)));
  const stems = new Set([...trackedStems, ...sources.map(stemOf)]);
  return (path) =>
    ancestors(path).some((folder) => folders.has(folder)) ||
    (derivedTypes.has(typeOf(path)) && stems.has(stemOf(path)));
}

/** Whether a changed text ends a quoted path with its name, as a test does for its input. */
function isQuotedIn(write: Changes, path: string): boolean {
  const endings = ['"', "'"].map((quote) => `/${posix.basename(path)}${quote}`);
  return write.files.some(({ file }) => {
    const content = file && contentOf(write, file.blob);
    if (!content || content.subarray(0, 512).includes(0)) return false;
    const text = Buffer.from(content);
    return endings.some((ending) => text.includes(ending));
  });
}

function typeOf(path: string): string {
  return posix.extname(path);
}

function stemOf(path: string): string {
  return path.slice(0, path.length - typeOf(path).length);
}
