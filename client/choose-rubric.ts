import { existsSync } from 'node:fs';
import { hostname } from 'node:os';
import { dirname, join, posix, relative, resolve } from 'node:path';
import { InputError } from '../lib/common/errors.js';
import { isWithin } from '../lib/common/paths.js';
import { BUILTIN_RUBRICS, type BuiltinName, isBuiltin, loadBuiltin } from '../lib/rubric/builtin.js';
import { detect, type Detected } from '../lib/rubric/detect/detect.js';
import { loadRubric, realPathOf } from '../lib/rubric/load.js';
import { parseRubric } from '../lib/rubric/parser/parse.js';
import { DEFAULT_RUBRIC, type Rubric } from '../lib/rubric/rubric.js';
import type { LoopSpec, StartOptions } from '../lib/spec/spec.js';
import { isLeftOutAsSparse } from '../lib/workspace/git/repository.js';
import { checkoutOf, type Files, type OpenSource } from './source.js';

export interface RubricOptions extends Pick<StartOptions, 'rubric' | 'check' | 'setup' | 'review' | 'repo'> {
  /** Set where `rubric` is a path in a repository that has no checkout here. */
  committedRubric?: string;
}

export interface ChosenRubric extends Pick<LoopSpec, 'rubricFile' | 'rubricLocation' | 'rubricLabel'> {
  rubric: Rubric;
  /** What looking at the repository had to say, for a built-in rubric. */
  notes: string[];
  /** The file's path as it was given, which may be a link. */
  givenPath?: string;
  /** Where a default rubric was looked for, before a built-in one was taken. */
  lookedAt?: string[];
  /** Set where it is the ledger's approved version, whatever a file holds. */
  rubricId?: string;
}

/** Each file that detection reads costs a run of git. */
const detected = new WeakMap<OpenSource, Promise<Detected>>();

/** What `init` would find in the folder of the work. */
export function detectIn(open: OpenSource): Promise<Detected> {
  const found = detected.get(open) ?? detectAfresh(open);
  detected.set(open, found);
  return found;
}

function detectAfresh({ source, paths, read }: OpenSource): Promise<Detected> {
  const prefix = source.kind === 'repo' && source.dir ? `${source.dir}/` : '';
  const files = paths.filter((path) => path.startsWith(prefix)).map((path) => path.slice(prefix.length));
  const texts = new Map<string, Promise<string>>();
  return detect({
    files,
    async read(path) {
      if (files.includes(path) && !texts.has(path)) texts.set(path, read(prefix + path).then(String));
      return texts.get(path) ?? null;
    },
  });
}

export async function chooseRubric(options: RubricOptions, cwd: string, open: OpenSource): Promise<ChosenRubric> {
  const { rubric: asked } = options;
  if (asked !== undefined && isBuiltin(asked)) return builtin(asked, options, open);
  if (options.committedRubric !== undefined) {
    assertNoBuiltinOptions(options);
    return committed(open, posix.normalize(options.committedRubric));
  }
  const repository = open.source.kind === 'repo' ? open.source : null;
  const root = checkoutOf(open.source);
  const hasCheckout = root !== null;
  const inBase = [posix.join(repository?.dir ?? '', DEFAULT_RUBRIC), DEFAULT_RUBRIC].find((one) =>
    open.paths.includes(one),
  );
  // A service's own rubric comes first, whether or not there is a checkout to read it from.
  const servicesOwn = !hasCheckout && inBase !== undefined && inBase !== DEFAULT_RUBRIC;
  const lookedAt = servicesOwn ? [] : defaultPlaces(options, cwd, open);
  const path = asked === undefined ? lookedAt.find((place) => existsSync(place)) : resolve(cwd, asked);
  if (path === undefined && !inBase)
    return { ...(await builtin(repository ? 'code' : 'document', options, open)), lookedAt };

  assertNoBuiltinOptions(options);
  if (path === undefined && root !== null && !(await isLeftOutAsSparse(root, inBase ?? DEFAULT_RUBRIC))) {
    throw new InputError(
      `The base has ${inBase}, but the checkout does not. Restore it, or choose a rubric with --rubric.`,
    );
  }
  if (path === undefined) return committed(open, inBase ?? DEFAULT_RUBRIC);
  if (!existsSync(path) && /^\w+$/.test(asked ?? '')) {
    throw new InputError(`There is no file "${asked}", and the built-in rubrics are ${BUILTIN_RUBRICS.join(', ')}.`);
  }
  const real = realPathOf(path);
  const rubricLabel = isWithin(path, cwd) ? relative(cwd, path) : path;
  const rubric = await loadRubric(path, rubricLabel);
  const isShadowed =
    asked === undefined && inBase && !hasCheckout && (await open.read(inBase)).toString() !== rubric.source;
  return {
    rubric,
    rubricFile: { path: real, host: hostname() },
    givenPath: path,
    rubricLocation: locate(real, open),
    rubricLabel,
    notes: isShadowed ? [`${path} applies, and not the ${inBase} that ${open.label} has committed.`] : [],
  };
}

/** The rubric and the files that belong to it, by their paths in the repository. Empty where it stands elsewhere. */
export function filesOfRubric({ rubric, rubricLocation: at }: ChosenRubric): Map<string, Buffer> {
  if (!at?.inSource) return new Map();
  const files = new Map([[at.path, Buffer.from(rubric.source)]]);
  for (const [name, base64] of Object.entries(rubric.files))
    files.set(posix.join(at.path, '..', name), Buffer.from(base64, 'base64'));
  return files;
}

export function assertNoBuiltinOptions({ check, setup, review, rubric = DEFAULT_RUBRIC }: RubricOptions): void {
  if (check === undefined && setup === undefined && review !== false) return;
  throw new InputError(
    `--check, --setup and --no-review go with a built-in rubric, but ${rubric} applies here. Edit it, or add --rubric code.`,
  );
}

/** The repository's own comes before the current folder's, where the repository was named. */
export function defaultPlaces({ repo }: RubricOptions, cwd: string, { source }: OpenSource): string[] {
  const own =
    source.kind === 'repo' && source.host !== null ? [join(source.location, source.dir), source.location] : [];
  const folders = repo === undefined && !(source.kind === 'repo' && source.dir) ? [cwd, ...own] : [...own, cwd];
  return [...new Set(folders)].map((folder) => join(folder, DEFAULT_RUBRIC));
}

function locate(path: string, { source }: OpenSource): LoopSpec['rubricLocation'] {
  if (source.kind === 'repo' && isWithin(path, source.location))
    return { path: relative(source.location, path), inSource: true };
  for (let folder = dirname(path); folder !== '/'; folder = dirname(folder)) {
    if (existsSync(join(folder, '.git'))) return { path: relative(folder, path), inSource: false };
  }
  return null;
}

/** A repository with no checkout here still sets its own bar. With no file to watch, it is pinned like a built-in. */
export async function committed({ paths, read }: Files, path: string, of = 'the base'): Promise<ChosenRubric> {
  if (!paths.includes(path)) throw new InputError(`There is no rubric ${path} in ${of}.`);
  const rubricLabel = `${path} of ${of}`;
  const rubric = await parseRubric(rubricLabel, await read(path), (file) => read(posix.join(path, '..', file)));
  return { rubric, rubricFile: null, rubricLocation: { path, inSource: true }, rubricLabel, notes: [] };
}

async function builtin(name: BuiltinName, options: RubricOptions, open: OpenSource): Promise<ChosenRubric> {
  const commands = [options.check ?? []].flat();
  const found = open.source.kind === 'repo' ? await detectIn(open) : { setup: null, checks: [], notes: [] };
  const given = commands.map((run, i) => ({ name: commands.length === 1 ? 'check' : `check-${i + 1}`, run }));
  const fill = {
    setup: options.setup ?? found.setup,
    checks: given.length > 0 ? given : found.checks,
    review: options.review ?? true,
  };
  const notes = given.length > 0 ? [] : found.notes;
  return { rubric: await loadBuiltin(name, fill), rubricFile: null, rubricLocation: null, rubricLabel: name, notes };
}
