import { existsSync } from 'node:fs';
import { posix, relative, resolve } from 'node:path';
import { InputError, NothingToJudge } from '../lib/common/errors.js';
import { isWithin, overlaps } from '../lib/common/paths.js';
import type { Db } from '../lib/ledger/ledger.js';
import { rubricAt } from '../lib/ledger/rubric-versions.js';
import type { RubricRecord } from '../lib/ledger/rubrics.js';
import { isBuiltin } from '../lib/rubric/builtin.js';
import { rubricOrOriginal } from '../lib/rubric/identity.js';
import { readRubric, realPathOf } from '../lib/rubric/load.js';
import { normalize } from '../lib/rubric/parser/files.js';
import { DEFAULT_RUBRIC } from '../lib/rubric/rubric.js';
import { type Changes, contentOf, type FileChange, only } from '../lib/workspace/draft.js';
import {
  assertNoBuiltinOptions,
  chooseRubric,
  type ChosenRubric,
  committed,
  defaultPlaces,
  filesOfRubric,
  type RubricOptions,
} from './choose-rubric.js';
import type { GivenDraft, Target } from './origin.js';
import { checkoutOf, type OpenSource } from './source.js';

export interface Choice {
  /** Null where no ledger is asked, so that what is committed applies. */
  db: Db | null;
  options: RubricOptions;
  cwd: string;
  open: OpenSource;
  target: Target;
  changes: Changes;
}

/**
 * The rubric for somebody's change: the version that owners approved, or else the one that its target has committed.
 * The checkout may hold the change, so a file there counts only where the change has no hand in it.
 */
export async function chooseTrustedRubric(choice: Choice): Promise<ChosenRubric> {
  const { options, cwd, open, target } = choice;
  const { rubric: asked, committedRubric } = options;
  if (asked !== undefined && isBuiltin(asked)) return chooseRubric(options, cwd, open);
  const root = checkoutOf(open.source);
  if (root === null) {
    const dir = open.source.kind === 'repo' ? open.source.dir : '';
    const usual = asked === undefined ? [posix.join(dir, DEFAULT_RUBRIC), DEFAULT_RUBRIC] : [];
    const path = committedRubric ?? usual.find((one) => target.paths.includes(one));
    return path === undefined ? chooseRubric(options, cwd, open) : fromTarget(choice, posix.normalize(path));
  }

  const here = realPathOf(cwd);
  for (const place of asked === undefined ? defaultPlaces(options, here, open) : [resolve(here, asked)]) {
    const chosen = await rubricIn(choice, root, place);
    if (chosen) return chosen;
  }
  return asked === undefined ? builtinInPlace(choice) : refuse(choice, asked);
}

async function rubricIn(choice: Choice, root: string, place: string): Promise<ChosenRubric | null> {
  const { db, options, cwd, open, target, changes } = choice;
  const fromFile = (): Promise<ChosenRubric> => chooseRubric({ ...options, rubric: place }, cwd, open);
  // The path as it is spelled comes first, since the change may have put a link there.
  const inside = [place, realPathOf(place)].find((path) => isWithin(path, root));
  if (inside === undefined) return existsSync(place) ? fromFile() : null;

  const path = relative(root, inside);
  const isTouched = (own: string): boolean => changes.files.some((change) => overlaps(change.path, own));
  const real = isTouched(path) ? inside : realPathOf(inside);
  const { version } = await readRubric(inside);
  const known = db && (await rubricOrOriginal(db, real, version));
  if (known) return version === known.version ? fromFile() : approved(db, options, known, path);
  const committedPath = relative(root, real);
  if (target.paths.includes(committedPath)) return fromTarget(choice, committedPath);
  if (!existsSync(inside) || isTouched(path)) return null;
  const chosen = await fromFile();
  return [...filesOfRubric(chosen).keys()].some(isTouched) ? null : chosen;
}

function fromTarget({ options, target }: Choice, path: string): Promise<ChosenRubric> {
  assertNoBuiltinOptions(options);
  return committed(target, path, target.name);
}

/** No file is watched for it, or the change's own rubric would become a pending edit, and pause every loop. */
async function approved(
  db: Db,
  options: RubricOptions,
  { id, version }: RubricRecord,
  path: string,
): Promise<ChosenRubric> {
  assertNoBuiltinOptions(options);
  return {
    rubric: await rubricAt(db, version),
    rubricId: id,
    rubricFile: null,
    rubricLocation: { path, inSource: true },
    rubricLabel: path,
    notes: [`The checkout's ${path} is not the approved version, which applies in its place. ${toApprove(path)}`],
  };
}

async function builtinInPlace({ options, cwd, open, target, changes }: Choice): Promise<ChosenRubric> {
  const chosen = await chooseRubric({ ...options, rubric: 'code' }, cwd, open);
  const path = changes.files.find((change) => `/${change.path}`.endsWith(`/${DEFAULT_RUBRIC}`))?.path;
  if (path === undefined) return chosen;
  const note = `The change brings ${path}, which cannot judge it, so the built-in rubric does. Commit it on ${target.name} first. ${toApprove(path)}`;
  return { ...chosen, rubricLocation: { path, inSource: true }, notes: [...chosen.notes, note] };
}

function refuse({ options, cwd, open, target }: Choice, asked: string): Promise<ChosenRubric> {
  // Where there is no such file, the usual choice says so.
  if (!existsSync(resolve(cwd, asked))) return chooseRubric(options, cwd, open);
  throw new InputError(
    `${asked} is part of the change, so it cannot judge it. Commit it on ${target.name} first. ${toApprove(asked)}`,
  );
}

function toApprove(path: string): string {
  return `To make that file the bar, use \`countersign rubric propose ${path}\`.`;
}

/**
 * A change that only brings the rubric's files in line with the version that judges it needs no judging.
 * Where it is committed and a repair goes on top, it stays, so that the repair does not undo it in silence.
 */
export function withoutApprovedRubric(draft: GivenDraft, chosen: ChosenRubric, isReview: boolean): GivenDraft {
  const { given, changes } = draft;
  if (!isReview && given.isCommitted) return draft;
  const approvedFiles = filesOfRubric(chosen);
  const isApproved = ({ path, file }: FileChange): boolean =>
    Boolean(file && approvedFiles.get(path)?.equals(normalize(contentOf(changes, file.blob))));
  const rest = only(changes, (change) => !isApproved(change));
  const accepted = draft.bar.accepted.map((one) =>
    one.changes === changes.files ? { ...one, changes: rest.files } : one,
  );
  if (rest.files.length > 0) return { ...draft, changes: rest, bar: { ...draft.bar, accepted } };
  throw new NothingToJudge(`${given.label} changes nothing but the rubric, as it is approved.`);
}
