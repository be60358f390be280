import { join, posix } from 'node:path';
import { LIMITS } from '../../common/limits.js';
import { groupedBy } from '../../common/lists.js';
import { ancestors, isWithin } from '../../common/paths.js';
import type { Differences } from '../../workspace/disk/inventory.js';
import { INDEX, type Reads } from '../../workspace/disk/reads.js';
import { changedAtMs, readPlainFile } from '../../workspace/disk/scan.js';
import { type Changes, type FileChange, isSameChange } from '../../workspace/draft.js';
import { type Base, textInBase } from '../../workspace/git/base.js';
import { blobHash } from '../../workspace/git/store.js';
import { matcher } from '../paths/globs.js';
import { makefileIn, MAKEFILES, rulesOf } from '../paths/makefiles.js';
import { isManifest } from '../paths/names.js';

// Tells what `setup` may have made out of a file of the base: all that it wrote after it had read that file.

export interface BaseBuild {
  reads: Reads;
  /** Relative to the workspace, as in `work/dist` or `home/.local/bin`, each with when it was last written. */
  outputs: [path: string, atMs: number][];
  /** When `setup` last wrote anything in the workspace. */
  lastWriteMs: number;
  /** Python packages and modules of the repository that it installed as copies. */
  copies: { source: string; copy: string }[];
}

export const NO_BUILD: BaseBuild = { reads: { files: [], folders: [] }, outputs: [], lastWriteMs: 0, copies: [] };

/** Downloads, and caches that their tools check against the source. A name that is missing here only costs a rebuild. */
const NEVER_STALE = [
  /\/(__pycache__|[^/]*\.egg-info|\.git|\.gradle|\.husky\/_)\//,
  /^home\/(\.npm|\.yarn|\.rustup|\.cargo\/(registry|git)|go\/pkg|\.config\/go|\.local\/(share|state)\/(pnpm|uv|mise))\//,
  /^home\/(\.cargo\/\.[\w-]+$|(\.cache|Library\/Caches)\/(pip|uv|yarn|node|pnpm|go-build|pypoetry|composer|mise)\/)/i,
];
/** What a virtualenv begins with, and what only tells Python where a package lies. */
const PYTHON_PLUMBING =
  /\/(pyvenv\.cfg|\.gitignore|\.lock|CACHEDIR\.TAG|lib64|bin\/(python|activate|deactivate|pydoc)[^/]*|_virtualenv\.py|__editable__[^/]*|[^/]*\.(pth|egg-link)|[^/]*\.dist-info\/.*)$/i;

/** `written` are the files that `setup` added, relative to `dir`. */
export async function baseBuildIn(
  base: Base,
  dir: string,
  { added, lost }: Differences,
  { written, reads }: { written: string[]; reads: Reads },
): Promise<BaseBuild> {
  const timeOf = (path: string): number => changedAtMs(added.get(path));
  const fresh = written.filter((path) => !NEVER_STALE.some((pattern) => pattern.test(path)));
  const sources = await sourcesOfCopies(base, dir, fresh);
  const copies = installedCopies(sources);
  const isPatched = (path: string): boolean =>
    sources.has(path) && copies.some(({ copy }) => isWithin(path, `work/${copy}`));
  const inert = new Set([...(await inertOfPython(base, dir, fresh)), ...downloadsOfMaven(fresh)]);

  const outputs = new Map<string, number>();
  for (const path of fresh.filter((one) => !inert.has(one) && !isPatched(one))) {
    const output = outputOf(path, (one) => added.has(one) && !lost.has(one));
    outputs.set(output, Math.max(timeOf(path), outputs.get(output) ?? 0));
  }

  const files = new Map(reads.files);
  // A file system may clone a file without reading it, and a hard link only changes it.
  for (const [copy, originals] of sources)
    for (const path of originals) if (!files.has(path) && !isLicence(path)) files.set(path, timeOf(copy));
  for (const path of base.files.keys()) if (lost.has(`work/${path}`)) files.set(path, 0);
  const lastWriteMs = written.reduce((last, path) => Math.max(last, timeOf(path)), 0);
  for (const path of sourcesForMake(base, [...files.keys()])) if (!files.has(path)) files.set(path, lastWriteMs + 1);
  return { reads: { ...reads, files: [...files] }, outputs: [...outputs], lastWriteMs, copies };
}

/** The sources of tracked files that `make` generates. Where it finds those up to date, it has read only their times. */
function sourcesForMake(base: Base, read: string[]): string[] {
  const folders = read.filter((path) => MAKEFILES.includes(posix.basename(path))).map((path) => posix.dirname(path));
  return folders.flatMap((folder) => {
    const tracked = (name: string): string[] => {
      const path = posix.join(folder, name);
      if (!/[%*]/.test(name)) return base.files.has(path) ? [path] : [];
      return [...base.files.keys()].filter(
        matcher([path.replace('%', '*'), path.replace(/([^/]*)%/, '**/$1*')], false),
      );
    };
    return rulesOf(makefileIn(base, folder))
      .filter(({ targets, recipe }) => recipe !== '' && targets.some((one) => one !== '%' && tracked(one).length > 0))
      .flatMap(({ needs }) => needs.flatMap(tracked));
  });
}

/** Downloaded packages have the same ones. */
function isLicence(path: string): boolean {
  return /^(licen[cs]e|\.)/i.test(posix.basename(path));
}

/** The outermost new folder around a file. Where that holds many packages or tools, the one that has the file. */
function outputOf(path: string, isNew: (path: string) => boolean): string {
  const outermost = [...ancestors(path).slice(1), path].find(isNew) ?? path;
  const rest = path.slice(outermost.length);
  if (isNew(`${outermost}/pyvenv.cfg`)) return /^.*?\/site-packages\/[^/]+/.exec(path)?.[0] ?? path;
  const holdsMany = /\/node_modules$|^home\/\.(cache|local|config)$/.test(outermost);
  return holdsMany ? outermost + (/^\/(@[^/]+\/)?[^/]+/.exec(rest)?.[0] ?? '') : outermost;
}

/** For each written file that has the name and the content of files of the base: those. */
async function sourcesOfCopies(base: Base, dir: string, written: string[]): Promise<Map<string, string[]>> {
  const namesakes = groupedBy(base.files.keys(), (path) => posix.basename(path));
  const sources = new Map<string, string[]>();
  for (const path of written) {
    const candidates = isManifest(path) ? undefined : namesakes.get(posix.basename(path));
    const content = candidates && (await readPlainFile(join(dir, path), LIMITS.draftBytes));
    if (!content) continue;
    const blob = blobHash(base.store, content);
    // All empty files are alike, so the folder has to match too.
    const isAlike = (one: string): boolean =>
      content.length > 0 || path.endsWith(`/${one.split('/').slice(-2).join('/')}`);
    const same = candidates.filter((one) => base.files.get(one)?.blob === blob && isAlike(one));
    if (same.length > 0) sources.set(path, same);
  }
  return sources;
}

const INSTALLED = /^work\/(?<site>.*\/site-packages)\/(?<name>\w+)(?<end>\/__init__\.py|\.py)$/;

/** `pip install .` without `-e` leaves these, and cannot run again without the network. So they are patched. */
function installedCopies(sources: Map<string, string[]>): BaseBuild['copies'] {
  return [...sources].flatMap(([path, originals]) => {
    const { site, name, end } = INSTALLED.exec(path)?.groups ?? {};
    const source = originals.find((one) => `/${one}`.endsWith(`/${name}${end}`));
    if (!site || !source) return [];
    return end === '.py'
      ? { source, copy: `${site}/${name}.py` }
      : { source: posix.dirname(source), copy: `${site}/${name}` };
  });
}

/** The installer records each package's files, and which packages it built from a folder. */
async function inertOfPython(base: Base, dir: string, written: string[]): Promise<string[]> {
  const read = async (path: string): Promise<string> =>
    (await readPlainFile(join(dir, path), LIMITS.reportBytes))?.toString() ?? '';
  const environments = written.filter((path) => path.endsWith('/pyvenv.cfg')).map((path) => posix.dirname(path));
  const isPython = (path: string): boolean =>
    path.includes('/site-packages/') || environments.some((one) => isWithin(path, one));
  const inert = written.filter((path) => PYTHON_PLUMBING.test(path) && isPython(path));
  const names = new Set([...base.files.keys()].map((path) => posix.basename(path)));
  for (const record of written.filter((path) => path.endsWith('.dist-info/RECORD'))) {
    const listed = (await read(record))
      .split(/\r?\n/)
      .map((line) => line.replace(/,[^,]*,[^,]*$/, '').replace(/^"|"$/g, ''));
    const isOwn = (await read(posix.join(record, '../direct_url.json'))).includes('"dir_info"');
    // Of the repository's own package, only the launchers that the installer writes for its entry points.
    const isInert = (path: string): boolean =>
      !isOwn || (/^(\.\.\/)+bin\//.test(path) && !names.has(posix.basename(path)));
    for (const path of listed.filter(isInert)) inert.push(posix.join(record, '../..', path));
  }
  return inert;
}

/** Maven marks what `mvn install` has put among its downloads. */
function downloadsOfMaven(written: string[]): string[] {
  const ofMaven = written.filter((path) => path.startsWith('home/.m2/'));
  return ofMaven.some((path) => path.endsWith('/maven-metadata-local.xml')) ? [] : ofMaven;
}

/** Each change that `setup` would have read, with when. `given` are the changes that it has had. */
export function changesRead(base: Base, { reads }: BaseBuild, given: Changes, changes: Changes): [string, number][] {
  if (reads.files.length + reads.folders.length + given.files.length === 0) return [];
  const [files, folders] = [new Map(reads.files), new Map(reads.folders)];
  const byFolder = groupedBy(files.keys(), (path) => posix.dirname(path));
  const had = new Map(given.files.map((change) => [change.path, change]));
  const whenListed = (path: string): number | undefined => {
    const folder = ['.', ...ancestors(path)].findLast((one) => folders.has(one) || hasFolder(base, one)) ?? '.';
    const inFolder = byFolder.get(folder) ?? [];
    const hasAlike = inFolder.some((one) => posix.extname(one) === posix.extname(path) && !isManifest(one));
    // Every tool lists the top of a package, and many ask git. Then a new file counts only if `setup` has read one like it.
    const isTop = folder === '.' || inFolder.some(isManifest);
    const listedMs = folders.get(folder);
    if (listedMs !== undefined && !isTop) return listedMs;
    return hasAlike ? (listedMs ?? files.get(INDEX)) : undefined;
  };
  const timesOf = (change: FileChange): (number | undefined)[] => {
    const { path, file, fromSetup } = change;
    const earlier = had.get(path);
    if (fromSetup) return [];
    if (earlier) return isSameChange(earlier, change) ? [] : [0];
    return [files.get(path), file && base.files.has(path) ? undefined : whenListed(path)];
  };
  return changes.files.flatMap((change): [string, number][] => {
    const times = timesOf(change).filter((time) => time !== undefined);
    return times.length > 0 ? [[change.path, Math.min(...times)]] : [];
  });
}

const foldersOfBase = new WeakMap<Base['files'], Set<string>>();

function hasFolder({ files }: Base, folder: string): boolean {
  const known = foldersOfBase.get(files) ?? new Set([...files.keys()].flatMap(ancestors));
  foldersOfBase.set(files, known);
  return known.has(folder);
}

/** With more, their `node_modules` is made again as a whole. */
const MAX_PACKAGES = 20;

export function outputsSince({ outputs }: BaseBuild, atMs: number): string[] {
  const late = outputs.filter(([, writtenMs]) => writtenMs >= atMs).map(([path]) => path);
  const folderOf = (path: string): string => /^.*?\/node_modules(?=\/)/.exec(path)?.[0] ?? path;
  const isMany = late.filter((path) => folderOf(path) !== path).length > MAX_PACKAGES;
  return [...new Set(isMany ? late.map(folderOf) : late)].toSorted();
}

/** New files in a copied package that its build may leave out: data, and subpackages where the packages are listed. */
export function mayNotBeInstalled(base: Base, { copies }: BaseBuild, { files }: Changes): FileChange[] {
  const added = files.filter(
    ({ path, file }) => file && !base.files.has(path) && copies.some(({ source }) => isWithin(path, source)),
  );
  if (added.length === 0) return [];
  const manifests = [...base.files.keys()].filter((path) => /(^|\/)(pyproject\.toml|setup\.(py|cfg))$/.test(path));
  const listsPackages = manifests.some((path) =>
    /\bpackages\s*=(?!\s*(\{\s*)?(setuptools\.)?find)/.test(textInBase(base, path)),
  );
  return added.filter(({ path }) => !path.endsWith('.py') || (listsPackages && !hasFolder(base, posix.dirname(path))));
}

/** A draft's changes, as they apply to the installed copies. */
export function changesToCopies({ copies }: BaseBuild, changes: Changes): Changes {
  const files = copies.flatMap(({ source, copy }) =>
    changes.files
      .filter(({ path }) => isWithin(path, source))
      .map(({ path, file }) => ({ path: copy + path.slice(source.length), file })),
  );
  return { ...changes, files };
}
