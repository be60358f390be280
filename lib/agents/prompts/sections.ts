import { isWithin } from '../../common/paths.js';
import { clip, plural } from '../../common/text.js';
import type { Convention } from '../../workspace/drafts/conventions.js';
import { frame, lines, paragraphs, section } from './prompt.js';

// Sections that several roles' prompts share.

const FILE_CHARS = 40_000;
const ALL_FILES_CHARS = 160_000;

/** `use` says what the reader is to do with them. `others` are named and not shown. */
export function conventionsSection(conventions: Convention[], use: string, others: string[] = []): string | null {
  if (conventions.length === 0 && others.length === 0) return null;
  let room = ALL_FILES_CHARS;
  // The last are nearest to the work, so they get their room first.
  const shown = conventions
    .toReversed()
    .filter(({ text }) => (room -= Math.min(text.length, FILE_CHARS)) >= 0)
    .toReversed();
  const named = [...conventions.slice(0, conventions.length - shown.length).map(({ path }) => path), ...others];
  return section(
    "The project's conventions",
    `These are as the base has them. ${use}`,
    ...shown.map(({ path, text }) =>
      paragraphs(`${JSON.stringify(path)}:`, frame('conventions', clip(text, FILE_CHARS))),
    ),
    named.length > 0 &&
      paragraphs('These files hold more. Read those that bear on the files of the work:', frame('files', lines(named))),
  );
}

/** Says why earlier answers could not be read. It omits the answers, so that the model does not copy one. */
export function faultsSection(faults: string[] = []): string | null {
  if (faults.length === 0) return null;
  const numbered = faults.map((fault, i) => `Answer ${i + 1}: ${fault}`);
  return section(
    'Earlier answers could not be read',
    'You have been asked this before. What was wrong concerns the form of the answer, and says nothing of the work:',
    frame('faults', lines(numbered.slice(-5))),
    'Answer in full again, as one JSON object of the shape that you were given, with no other text.',
  );
}

const MAX_ROWS = 150;

/** A short list of a tree. Folders are opened while they fit: `dir` first, then the shallow before the deep. */
export function outlineOf(files: string[], dir: string): string {
  let rows = entriesOf('', files);
  const isOnTheWay = ({ path }: Row): boolean => dir !== '' && isWithin(dir, path);
  const queue = rows.filter(isFolder);
  for (let folder = takeNext(queue, isOnTheWay); folder; folder = takeNext(queue, isOnTheWay)) {
    const inner = entriesOf(`${folder.path}/`, folder.files);
    if (rows.length + inner.length - 1 > MAX_ROWS) continue;
    rows = rows.flatMap((row) => (row === folder ? inner : [row]));
    queue.push(...inner.filter(isFolder));
  }
  const texts = rows.map((row) => (isFolder(row) ? `${row.path}/ (${plural(row.files.length, 'file')})` : row.path));
  return lines(texts, MAX_ROWS);
}

/** A file, or a folder with all the files below it. */
interface Row {
  path: string;
  files: string[];
}

function isFolder({ files }: Row): boolean {
  return files.length > 0;
}

function takeNext(queue: Row[], isFirst: (row: Row) => boolean): Row | undefined {
  const index = Math.max(0, queue.findIndex(isFirst));
  return queue.splice(index, 1)[0];
}

function entriesOf(prefix: string, files: string[]): Row[] {
  const rows = new Map<string, Row>();
  for (const file of files) {
    const slash = file.indexOf('/', prefix.length);
    const path = slash === -1 ? file : file.slice(0, slash);
    const row = rows.get(path) ?? { path, files: [] };
    if (slash !== -1) row.files.push(file);
    rows.set(path, row);
  }
  return [...rows.values()];
}
