import { InputError } from '../lib/common/errors.js';
import { short } from '../lib/common/text.js';
import { type Bar, testsOnly } from '../lib/judging/bar.js';
import type { Write } from '../lib/ledger/drafts.js';
import { findLoop, type LoopRecord } from '../lib/ledger/loops.js';
import { type Numbered, numberedAt } from '../lib/shipping/github/api.js';
import type { Given } from '../lib/spec/contract.js';
import type { StartOptions } from '../lib/spec/spec.js';
import type { Changes } from '../lib/workspace/draft.js';
import { assertNothingStopped } from '../lib/workspace/git/checkout.js';
import { branchNamed, compare, WORKING_TREE } from '../lib/workspace/git/compare.js';
import { assertNoHiddenEdits } from '../lib/workspace/git/hidden-edits.js';
import { findRepository, resolveCommit } from '../lib/workspace/git/repository.js';
import { isCheckout } from '../lib/workspace/git/store.js';
import type { Connection } from './connection.js';
import type { FetchedPull } from './from-github.js';
import { draftOfChange, draftOfLoop } from './given.js';
import { type Files, filesOf, NO_FILES, type OpenSource, openSource, type SourceOptions } from './source.js';

/** What a loop starts from. */
export interface Origin<Draft = GivenDraft | null> {
  open: OpenSource;
  /** The branch that the result is meant for, where one is known. */
  onto?: string;
  /** Set where the checkout may hold a draft that nobody has judged, and so cannot say what the bar is. */
  target: Target | null;
  /** Set where the draft is a pull request's head. */
  pull?: FetchedPull;
  readDraft: () => Promise<Draft>;
}

/** The commit that a change is meant for. */
export interface Target extends Files {
  name: string;
  /** Whether the checkout may have this path from the change. */
  mayBeFromChange: (path: string) => Promise<boolean>;
}

export interface GivenDraft {
  given: Given;
  /** Set where it is a round of another loop. */
  round?: number;
  changes: Changes;
  /** What the drafts made from it are held to. */
  bar: Bar;
  write: Pick<Write, 'ending' | 'reason' | 'ignored' | 'ignoredWork'>;
  /** What it says of itself, for a review that has no task. */
  account: string;
  warnings: string[];
}

export type OriginOptions = SourceOptions & Pick<StartOptions, 'from'>;

export async function openOrigin(connection: Connection, options: OriginOptions, cwd: string): Promise<Origin> {
  const { from } = options;
  if (from === undefined) return originOfBase(connection, options, cwd);

  const at = options.document === undefined ? numberedAt(from, 'pull') : null;
  if (at) return originOfPull(connection, options, at, cwd);
  if (/^https?:\/\//.test(from)) throw new InputError(`${from} is no address of a pull request on GitHub.`);

  // A ref comes first, since a loop may have been named after its branch.
  const whyNoRef = await whyNotInGit({ ...options, from }, cwd);
  if (whyNoRef === null) return originOfChange(connection, { ...options, from }, cwd);
  const loop = await findLoop(await connection.ledger(), from);
  if (!loop) throw new InputError(`${whyNoRef} No loop has the id "${from}" either.`);
  const origin = await originOfLoop(connection, loop, options, cwd);
  const readDraft = async (): Promise<GivenDraft> => {
    const draft = await draftOfLoop(connection, loop);
    if (!draft) throw new InputError(`The loop ${loop.id} has no draft to start from.`);
    return { ...draft, bar: testsOnly(draft.bar) };
  };
  return { ...origin, readDraft };
}

async function originOfBase({ disk }: Connection, options: SourceOptions, cwd: string): Promise<Origin> {
  const open = await openSource(options, cwd, disk);
  const { source } = open;
  const onto = source.kind === 'repo' ? await branchNamed(source, options.base ?? 'HEAD', source.commit) : null;
  return { open, onto: onto ?? undefined, target: null, readDraft: async () => null };
}

async function originOfPull(
  connection: Connection,
  options: OriginOptions,
  at: Numbered,
  cwd: string,
): Promise<Origin> {
  const pull = await (await import('./from-github.js')).fetchPull(connection, at, options.repo, cwd);
  const { pullRequest, repo, head, target, account } = pull;
  // The pull request says what it is meant for, whatever a default says.
  const origin = await originOfChange(connection, { ...options, repo, from: head, base: target }, cwd);
  const readDraft = async (): Promise<GivenDraft> => {
    const draft = await origin.readDraft();
    const given = { ...draft.given, label: `the pull request at ${short(head)}`, branch: pullRequest.head, head };
    return { ...draft, given, account: `${account}\n\n${draft.account}` };
  };
  return {
    ...origin,
    onto: pullRequest.onto,
    target: origin.target && { ...origin.target, name: pullRequest.onto },
    pull,
    readDraft,
  };
}

async function whyNotInGit(
  { repo = '.', from, document }: OriginOptions & { from: string },
  cwd: string,
): Promise<string | null> {
  if (document !== undefined) return 'A document has no branches to start from.';
  if (from === WORKING_TREE) return null;
  try {
    await resolveCommit(await findRepository(repo, cwd), from);
    return null;
  } catch (error) {
    if (error instanceof InputError) return error.message;
    throw error;
  }
}

export async function originOfChange(
  connection: Connection,
  options: OriginOptions & { from: string },
  cwd: string,
): Promise<Origin<GivenDraft>> {
  const { disk } = connection;
  const { from } = options;
  const repository = await findRepository(options.repo ?? '.', cwd);
  if ((from === WORKING_TREE || from === 'HEAD') && isCheckout(repository.location))
    await assertNothingStopped(repository.location, from === 'HEAD' ? from : 'working tree');
  if (from === WORKING_TREE && isCheckout(repository.location)) await assertNoHiddenEdits(disk, repository.location);
  const comparison = await compare(disk, repository, from, options.base);
  const { gitDir, head, base, target } = comparison;
  const open = await openSource({ ...options, base }, cwd, disk);
  const mayBeFromChange = async (path: string): Promise<boolean> =>
    from === WORKING_TREE || (await filesOf(gitDir, head)).paths.includes(path);
  return {
    open,
    onto: (await branchNamed(repository, target.name, target.commit)) ?? undefined,
    target: { name: target.name, ...(await filesOf(gitDir, target.commit)), mayBeFromChange },
    readDraft: () => draftOfChange(connection, open, comparison, from === WORKING_TREE),
  };
}

/** A loop's draft is a set of changes to that loop's base, so it fits no other. */
export async function originOfLoop(
  { disk }: Connection,
  { id, spec, source: label }: LoopRecord,
  options: SourceOptions,
  cwd: string,
): Promise<Omit<Origin, 'readDraft'>> {
  const { source } = spec;
  const misfit = new InputError(`The draft of ${id} fits only its own base, in ${label}. Leave --repo and --base out.`);
  if (source.kind === 'document') {
    if (options.repo !== undefined || options.base !== undefined || options.dir !== undefined) throw misfit;
    return { open: { source, label, ...NO_FILES }, target: null };
  }
  const { repo = source.location, base = source.commit, dir = source.dir || undefined, document } = options;
  const open = await openSource({ repo, base, dir, document }, cwd, disk);
  if (open.source.kind !== 'repo' || open.source.commit !== source.commit) throw misfit;
  const target = { name: 'the base', paths: open.paths, read: open.read, mayBeFromChange: async () => true };
  return {
    open: { ...open, source: { ...open.source, conversions: source.conversions } },
    onto: spec.target,
    target: spec.contract.given?.isForeign ? target : null,
  };
}
