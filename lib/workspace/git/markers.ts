import { type Changes, contentOf, type FileChange } from '../draft.js';
import type { Attributes } from './converter.js';

// Finds the conflict markers that an author or a writer has left in a change.

const MAY_BE_MARKER = /^(<{7,}|>{7,}) /m;

interface Surroundings {
  /** Null where the base has no such file. */
  inBase: (path: string) => Promise<Buffer | null>;
  attributesOf: (paths: string[]) => Promise<Map<string, Attributes>>;
}

/**
 * The changed files with new markers, and those lines. A file that has been moved keeps its old ones.
 * `conflict-marker-size` is git's own way to say that a file's lines only look like markers.
 */
export async function leftoverMarkers(
  changes: Changes,
  { inBase, attributesOf }: Surroundings,
): Promise<{ path: string; markers: string[] }[]> {
  const textOf = ({ file }: FileChange): string =>
    file ? Buffer.from(contentOf(changes, file.blob)).toString('latin1') : '';
  const suspects = changes.files.filter((change) => MAY_BE_MARKER.test(textOf(change)));
  if (suspects.length === 0) return [];

  const attributes = await attributesOf(suspects.map(({ path }) => path));
  const oldLines = async ({ path }: FileChange): Promise<string[]> =>
    (await inBase(path))?.toString('latin1').match(/^[<>]{7}.*/gm) ?? [];
  const moved: string[] = [];
  for (const change of changes.files) if (!change.file) moved.push(...(await oldLines(change)));

  const found = [];
  for (const change of suspects) {
    const old = new Set([...moved, ...(await oldLines(change))]);
    const size = Number(attributes.get(change.path)?.get('conflict-marker-size')) || 7;
    const markers = markersIn(textOf(change), size).filter((line) => !old.has(line));
    if (markers.length > 0) found.push({ path: change.path, markers });
  }
  return found;
}

/** Git makes them one longer where a file was renamed too. */
function markersIn(text: string, size: number): string[] {
  const length = `{${size},${size + 1}}`;
  const markers = text.match(new RegExp(`^(<${length}|>${length}) .*`, 'gm')) ?? [];
  // With no divider, such a line may be a deep quotation. Only git's own labels tell of half a conflict.
  const hasDivider = new RegExp(`^=${length}$`, 'm').test(text);
  return hasDivider ? markers : markers.filter((line) => /^\S+ (HEAD$|[\da-f]{7,64}( \(|$))/.test(line));
}
