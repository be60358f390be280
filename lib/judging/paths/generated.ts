import { matcher } from './globs.js';
import { isLockfile } from './names.js';

// Tells generated files from written ones. It only sets their order, so a wrong guess or a forged mark hides nothing.

const hasGeneratedName = matcher(
  [
    '**/{dist,vendor,third_party,node_modules,generated,__generated__,__snapshots__}/**',
    '**/*.{min.js,min.css,map,snap,lock,svg,pb.go}',
    '**/*{.,_,-}{generated,gen,pb2}.*',
  ],
  true,
);

const MARK = /@generated|auto-?generated|generated\b.*\bdo not edit/i;
const MARK_WITHIN_CHARS = 1000;
/** Hardly anybody writes this much in one file of one change. */
const BULK_CHARS = 50_000;

interface FileChange {
  path: string;
  /** Its diff. */
  text: string;
}

/** Written files in their own order, then long ones, then generated ones. */
export function writtenFirst<T extends FileChange>(files: T[]): T[] {
  const ranks = new Map(files.map((file) => [file, rankOf(file)]));
  return files.toSorted((a, b) => (ranks.get(a) ?? 0) - (ranks.get(b) ?? 0));
}

function rankOf({ path, text }: FileChange): number {
  const isGenerated = isLockfile(path) || hasGeneratedName(path) || MARK.test(text.slice(0, MARK_WITHIN_CHARS));
  return (isGenerated ? 2 : 0) + (text.length > BULK_CHARS ? 1 : 0);
}
