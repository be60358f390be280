import { surplus } from '../../common/lists.js';
import { type Changes, contentOf, type FileChange } from '../draft.js';
import type { Attributes } from './converter.js';

// Finds the conflict markers that an author or a writer has left in a change.

const MAY_BE_MARKER = /^(<{7,}|>{7,}) /m;

interface Surroundings {
  /** The forms of a file whose markers are meant. */
  earlierForms: (path: string) => Promise<Uint8Array[]>;
  attributesOf: (paths: string[]) => Promise<Map<string, Attributes>>;
}

/**
 * The changed files with new markers, and those lines. A file that has been moved keeps its old ones.
 * `conflict-marker-size` is git's own way to say that a file's lines only look like markers.
 */
export async function leftoverMarkers(
  changes: Changes,
  { earlierForms, attributesOf }: Surroundings,
): Promise<{ path: string; markers: string[]; meant: string[] }[]> {
  const textOf = ({ file }: FileChange): string =>
    file ? Buffer.from(contentOf(changes, file.blob)).toString('latin1') : '';
  const suspects = changes.files.filter((change) => MAY_BE_MARKER.test(textOf(change)));
  if (suspects.length === 0) return [];

  const attributes = await attributesOf(suspects.map(({ path }) => path));
  const formsOf = async ({ path }: FileChange): Promise<string[]> =>
    (await earlierForms(path)).map((form) => Buffer.from(form).toString('latin1'));
  const files: Suspect[] = [];
  for (const change of suspects) {
    const [text, forms] = [textOf(change), await formsOf(change)];
    files.push({
      change,
      text,
      isNew: forms.every((form) => form === ''),
      gained: surplus(linesOf(text), forms.flatMap(linesOf)),
      meant: linesLikeMarkers(forms),
    });
  }
  for (const change of changes.files.filter(({ file }) => !file)) {
    const forms = (await formsOf(change)).filter((form) => MAY_BE_MARKER.test(form));
    const lines = linesOf(forms.at(-1) ?? '');
    const destination = forms.length > 0 ? destinationOf(forms.at(-1) ?? '', files) : undefined;
    if (!destination) continue;
    destination.meant = [...destination.meant, ...linesLikeMarkers(forms)];
    destination.gained = surplus(destination.gained, lines);
  }

  const found = [];
  for (const { change, text, meant } of files) {
    const size = Number(attributes.get(change.path)?.get('conflict-marker-size')) || 7;
    const markers = surplus(markersIn(text, size), meant);
    if (markers.length > 0) found.push({ path: change.path, markers, meant });
  }
  return found;
}

/** Each as often as any one of the forms has it. */
function linesLikeMarkers(forms: string[]): string[] {
  return forms
    .map((form): string[] => form.match(/^[<>]{7}.*/gm) ?? [])
    .reduce((most, lines) => [...most, ...surplus(lines, most)], []);
}

interface Suspect {
  change: FileChange;
  text: string;
  isNew: boolean;
  /** The lines that no earlier form of it has. */
  gained: string[];
  meant: string[];
}

function linesOf(text: string): string[] {
  return text.match(/^.*\S/gm) ?? [];
}

const CONFLICT = /^<{7}[^]*?^>{7}.*/gm;

/**
 * Where a deleted file's lines have gone: the closest of the files that have gained most of them, beside the markers. An
 * old file may have the same conflict by itself, so it has to have gained the text around that.
 */
function destinationOf(deleted: string, files: Suspect[]): Suspect | undefined {
  const lines = linesOf(deleted);
  const own = lines.filter((line) => !/^[<=>]{7}/.test(line));
  const around = linesOf(deleted.replace(CONFLICT, ''));
  const distanceOf = ({ gained }: Suspect): number => surplus(lines, gained).length + surplus(gained, lines).length;
  return files
    .filter(({ gained }) => surplus(own, gained).length * 2 < Math.max(1, own.length))
    .filter(({ isNew, gained }) => isNew || surplus(around, gained).length * 2 < around.length)
    .toSorted((a, b) => distanceOf(a) - distanceOf(b))[0];
}

/** The labels that git gives to the second side: a branch, a commit, a stash. */
const GITS_LABEL = /^>+ ([\w./-]*\w$|[\da-f]{7,64} \(|Stashed changes$|Temporary merge|parent of [\da-f]{7})/;

/** Git makes them one longer where a file was renamed too. */
function markersIn(text: string, size: number): string[] {
  const length = `{${size},${size + 1}}`;
  const markers = text.match(new RegExp(`^(<${length}|>${length}) .*`, 'gm')) ?? [];
  // Alone, a line that opens with `>` may be a deep quotation.
  const isConflict = markers.some((line) => line.startsWith('<'));
  return isConflict ? markers : markers.filter((line) => GITS_LABEL.test(line));
}
