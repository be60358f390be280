import { posix } from 'node:path';
import picomatch from 'picomatch';
import { ancestors, isWithin } from '../../common/paths.js';
import { type Rubric, serversOf } from '../../rubric/rubric.js';
import type { LoopSpec, RepoSource } from '../../spec/spec.js';
import { git, type TreeEntry } from '../../workspace/git/git.js';
import { blobHash, type Store } from '../../workspace/git/store.js';
import { namedPaths, recipesOf } from './mentions.js';

interface Tree {
  store: Store;
  source: RepoSource;
  files: Map<string, TreeEntry>;
}

const MAX_LINKS = 40;

/**
 * The paths to hide from the writer. The rubric is found by its path and, as it may come from another clone, by its
 * content.
 */
export async function hiddenPaths(tree: Tree, rubric: Rubric, at: LoopSpec['rubricLocation']): Promise<string[]> {
  const { store, files } = tree;
  const holding = (contents: Buffer[]): string[] => {
    const blobs = new Set(contents.map((content) => blobHash(store, content)));
    return [...files].flatMap(([path, { blob }]) => (blobs.has(blob) ? [path] : []));
  };
  const copiesOf = (text: string): string[] =>
    holding([text, text.replaceAll('\n', '\r\n')].map((form) => Buffer.from(form)));
  const places = [...(at && (at.inSource || files.has(at.path)) ? [at.path] : []), ...copiesOf(rubric.source)];
  const beside = places.flatMap((place) => Object.keys(rubric.files).map((name) => posix.join(place, '..', name)));
  const targets = await Promise.all(beside.map((path) => followLinks(tree, path)));
  // Anywhere else, a file with the same content may be a visible test, which must go on running.
  const strays = holding(Object.values(rubric.files).map((base64) => Buffer.from(base64, 'base64'))).filter((path) =>
    path.startsWith('rubrics/'),
  );
  const policies = rubric.policy ? copiesOf(rubric.policy.text) : [];
  const own = new Set([...places, ...beside, ...targets.filter((path) => files.has(path)), ...strays, ...policies]);
  return [...own, ...(await otherRubrics(tree, rubric, places, own))].toSorted();
}

/**
 * The other files in a `rubrics` folder. A folder of that name with no rubric in it is the project's source, and stays
 * visible.
 */
async function otherRubrics(tree: Tree, rubric: Rubric, places: string[], own: Set<string>): Promise<string[]> {
  const { files, source } = tree;
  const folders = ['rubrics', posix.join(source.dir, 'rubrics')].filter(
    (folder) => files.has(`${folder}/default.md`) || places.some((place) => isWithin(place, folder)),
  );
  const inside = (path: string): boolean => folders.some((folder) => path.startsWith(`${folder}/`));
  const rest = [...files.keys()].filter((path) => inside(path) && !own.has(path));
  if (rest.length === 0) return [];

  const visible = [...rubric.checks.filter(({ hidden }) => !hidden), ...(rubric.evidence ? [rubric.evidence] : [])];
  const commands = [rubric.setup ?? '', ...[...visible, ...visible.flatMap(serversOf)].map(({ run }) => run)];
  const recipes = await Promise.all(
    recipesOf(commands, source.dir).map(async (path) => [path, await textOf(tree, path)] as const),
  );
  const named = namedPaths(commands, recipes, source.dir)
    .map((path) => path.replace(/\/$/, ''))
    .filter(inside);
  const matches = picomatch(named, { dot: true });
  return rest.filter((path) => !matches(path) && !named.some((one) => isWithin(path, one)));
}

/** Where a path leads, through links to files and to folders. */
async function followLinks(tree: Tree, start: string): Promise<string> {
  let path = start;
  for (let hops = 0; hops < MAX_LINKS; hops++) {
    const link = [...ancestors(path), path].find((one) => tree.files.get(one)?.mode === '120000');
    if (link === undefined) break;
    const target = await textOf(tree, link);
    const to = posix.isAbsolute(target) ? posix.relative(tree.source.location, target) : posix.join(link, '..', target);
    path = posix.join(to, path.slice(link.length));
  }
  return path;
}

async function textOf({ store, files }: Tree, path: string): Promise<string> {
  const blob = files.get(path)?.blob;
  return blob === undefined ? '' : git(['cat-file', 'blob', blob], { cwd: store.dir });
}
