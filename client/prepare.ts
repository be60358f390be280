import { randomBytes } from 'node:crypto';
import { InputError } from '../lib/common/errors.js';
import { hashOf } from '../lib/common/hash.js';
import { firstLine } from '../lib/common/text.js';
import { findCopies } from '../lib/judging/gate/copies.js';
import type { ReviewVerdict } from '../lib/judging/verdicts/verdict.js';
import type { FirstNote } from '../lib/ledger/notes.js';
import { assertNoOmissions } from '../lib/rubric/parser/parse.js';
import type { Rubric } from '../lib/rubric/rubric.js';
import { assertCanWatch, remoteAndForgeOf } from '../lib/shipping/forges/route.js';
import type { PullRequest } from '../lib/shipping/forges/types.js';
import { contractFor, FROM_THE_BASE } from '../lib/spec/contract.js';
import { type LoopSpec, parseAgents, reviewersOf, type StartOptions } from '../lib/spec/spec.js';
import { toolchainOf } from '../lib/workspace/commands/environment.js';
import { assertHeadIsSettled, uncommittedWork } from '../lib/workspace/git/checkout.js';
import { gitConfig, listRemote } from '../lib/workspace/git/repository.js';
import { committingOf, identityOf, settingsOf } from '../lib/workspace/git/sign.js';
import { chooseRubric, type ChosenRubric, detectIn, type RubricOptions } from './choose-rubric.js';
import type { Connection } from './connection.js';
import { dirtyWarning, filterWarning, protectWarning } from './differences.js';
import type { TaskFromIssue } from './from-github.js';
import { type GivenDraft, openOrigin, type Origin, type OriginOptions } from './origin.js';
import { readDefaults, specOf, withDefaults } from './spec.js';
import { chooseTrustedRubric, withoutApprovedRubric } from './trusted-rubric.js';

/** A loop that is ready to start. Making it changes nothing. */
export interface PreparedLoop extends Pick<ChosenRubric, 'rubric' | 'rubricId' | 'givenPath' | 'lookedAt'> {
  id: string;
  isIdRandom: boolean;
  inputHash: string;
  spec: LoopSpec;
  source: string;
  /** As it was named. */
  base: string;
  draft: GivenDraft | null;
  /** Set where its workflow is the caller's to start. */
  awaitsStart?: boolean;
  warnings: string[];
  /** The repository's branches that a delivered one could collide with. */
  branches: string[];
  /** The landing or the plan that waits for it. */
  parent?: string | null;
  /** Set where a plan holds it back: the loops that it waits for. */
  waitsOn?: string[];
  pullRequest?: PullRequest | null;
  /** What its pull request has been told by earlier reviews. */
  earlierReview?: ReviewVerdict;
  /** Who gives its `--allow`, and has yet to be shown to be an owner. */
  allowedBy?: Pick<StartOptions, 'as' | 'key'> & { isInherited?: boolean };
  /** Their act, once they have been. */
  allowing?: FirstNote;
}

/** Options as they were written. */
export type Asked = Partial<StartOptions>;

export interface Request {
  asked: Asked;
  cwd: string;
  /** Where an id that was not given comes from: in a batch, running it again has to find the same. */
  idFrom: 'chance' | 'input';
  /** A `review` has no writer. To `repair` is to give a writer its full number of rounds after the given draft. */
  purpose: 'run' | 'review' | 'repair';
  /** Set where its findings go to the pull request that it starts from. */
  post?: boolean;
}

/** What a request comes to, once its defaults, its repository and its rubric have been looked up. */
interface Found extends Pick<Origin, 'open' | 'onto'> {
  pullRequest?: PullRequest | null;
  options: Asked;
  draft: GivenDraft | null;
  chosen: ChosenRubric;
}

/** A review delivers nothing, so it takes no default for that. */
const NO_DELIVERY = {
  maxRounds: undefined,
  branch: undefined,
  shipIt: undefined,
  unprotect: undefined,
  pr: undefined,
  watch: undefined,
};

/** Prepares loops, and looks at each repository and rubric once, however many loops share it. */
export class Preparer {
  private readonly memory = new Map<string, Promise<unknown>>();

  constructor(private readonly connection: Connection) {}

  private once<T>(key: unknown[], work: () => Promise<T>): Promise<T> {
    const name = JSON.stringify(key);
    if (!this.memory.has(name)) this.memory.set(name, work());
    return this.memory.get(name) as Promise<T>;
  }

  async prepare(request: Request): Promise<PreparedLoop> {
    const { asked, cwd, purpose } = request;
    const defaults = await this.once(['defaults', placeOf(asked, cwd)], async () =>
      readDefaults(await this.originOf(asked, cwd)),
    );
    const { options, keys } = withDefaults(asked, { ...defaults.options, ...(purpose === 'review' && NO_DELIVERY) });
    const origin = await this.originOf(options, cwd);
    const draft = await this.once(['draft', placeOf(options, cwd)], origin.readDraft);
    const chosen = await this.rubricOf(options, cwd, origin, draft);

    const { task, issue, warnings } = await this.taskOf(options.task);
    const { open, onto, pull } = origin;
    const post = request.post ? assertCanPost(pull) : undefined;
    const pr = post && purpose === 'repair' ? true : options.pr;
    const found = { options: { ...options, task, pr }, open, onto, draft, chosen, pullRequest: pull?.pullRequest };

    const prepared = await this.assemble(request, found);
    const spec = { ...prepared.spec, issue, post, ...(keys.length > 0 && { defaults: { file: defaults.file, keys } }) };
    const earlierReview = post && (await pull?.readEarlier());
    return { ...prepared, spec, earlierReview, warnings: [...defaults.warnings, ...warnings, ...prepared.warnings] };
  }

  private async taskOf(task: string | undefined): Promise<Partial<TaskFromIssue> & { warnings: string[] }> {
    if (task === undefined || !/^https?:\/\/\S+$/.test(task.trim())) return { task, warnings: [] };
    return this.once(['issue', task], async () => (await import('./from-github.js')).taskOf(this.connection, task));
  }

  protected originOf(options: OriginOptions, cwd: string): Promise<Origin> {
    return this.once(['origin', placeOf(options, cwd)], () => openOrigin(this.connection, options, cwd));
  }

  rubricOf(
    options: RubricOptions & OriginOptions,
    cwd: string,
    { open, target }: Omit<Origin, 'readDraft'>,
    draft: GivenDraft | null,
  ): Promise<ChosenRubric> {
    const { rubric, check, setup, review } = options;
    return this.once(['rubric', placeOf(options, cwd), rubric, check, setup, review], async () => {
      if (!target || !draft) return chooseRubric(options, cwd, open);
      const db = await this.connection.ledger();
      return chooseTrustedRubric({ db, options, cwd, open, target, changes: draft.changes });
    });
  }

  async assemble(request: Request, found: Found): Promise<PreparedLoop> {
    const { asked, cwd, idFrom, purpose } = request;
    const { options, open, chosen } = found;
    const { rubric, rubricId, notes, givenPath, lookedAt, ...rubricPlace } = chosen;
    const { source } = open;
    const { settings } = this.connection;
    const where = placeOf(options, cwd);
    const local = source.kind === 'repo' && source.host !== null ? source.location : null;
    const { base = 'HEAD' } = options;
    const startsAtHead = local !== null && !found.draft && base === 'HEAD';
    const patterns = options.branch === undefined ? ['countersign', 'countersign/*'] : ['refs/heads/*'];
    const [unfiltered, author, committing, detected, dirty, refs] = await Promise.all([
      this.once(['filters', where], () => filterWarning(open)),
      this.once(['author', local ?? cwd], () => authorIn(local ?? cwd)),
      source.kind === 'repo' ? this.once(['committing', local], () => committingOf(settingsOf(source))) : undefined,
      this.once(['detect', where], () => detectIn(open)),
      startsAtHead ? this.once(['dirty', local], () => uncommittedWork(local)) : [],
      source.kind === 'repo' &&
        this.once(['refs', source.location, patterns], () => listRemote(source.location, patterns)),
      startsAtHead && options.base === undefined && this.once(['settled', local], () => assertHeadIsSettled(local)),
    ]);

    const draft = found.draft && withoutApprovedRubric(found.draft, chosen, purpose === 'review');
    const settled = specOf(options);
    // With one of these options, the person has said what a red base means, or that nobody is to be asked.
    const isAnswered = settled.allowFailing || settled.ifFailing || settled.shipIt === 'off';
    const asksIfRed = this.connection.asksIfRed && !draft && !isAnswered;
    const spec: LoopSpec = {
      ...settled,
      ...rubricPlace,
      ...contractPart(request, draft, settled.maxRounds),
      ...(asksIfRed && { asksIfRed }),
      task: options.task ?? draft?.account ?? '',
      source,
      target: found.onto,
      author,
      committing,
      scripts: detected.scripts,
      calledByTest: detected.calledByTest,
      toolchain: settings.temporal ? undefined : toolchainOf(settings.env),
    };
    assertFits(asked, spec, rubric);
    if (spec.pr && source.kind === 'repo' && !found.pullRequest) {
      const { forge } = await this.once(['route', where], () => remoteAndForgeOf(source, {}, settings.env));
      if (spec.watch) assertCanWatch(forge === 'github');
    }
    await this.once(['copies', where, rubric.copy], async () => findCopies(source, rubric.copy, open.paths));
    const { as, key, ...input } = asked;
    const inputHash = hashOf(
      // Relative paths in the options mean other files in another folder.
      [
        open.label,
        source.kind === 'repo' ? source.dir : '',
        asked.rubric === undefined ? null : rubricPlace.rubricFile?.path,
      ],
      Object.entries({ ...input, id: null }).toSorted(([a], [b]) => (a < b ? -1 : 1)),
      ...(draft ? [purpose, draft.given.onTopOf, draft.changes.files] : []),
      ...(request.post ? ['post'] : []),
    );
    return {
      id: asked.id ?? loopIdOf(spec.task, idFrom === 'input' ? inputHash : null),
      isIdRandom: asked.id === undefined && idFrom === 'chance',
      inputHash,
      spec,
      rubric,
      rubricId,
      givenPath,
      lookedAt,
      draft,
      pullRequest: found.pullRequest,
      allowedBy: spec.allow && { as, key },
      source: open.label,
      base,
      branches: refs ? [...refs.keys()].flatMap((ref) => /^refs\/heads\/(.+)/.exec(ref)?.[1] ?? []) : [],
      warnings: [
        ...dirtyWarning(dirty, chosen, open),
        ...(draft?.warnings ?? []),
        ...unfiltered,
        ...protectWarning(chosen, open),
        ...notes,
        ...rubric.warnings,
      ],
    };
  }
}

function assertCanPost(pull: Origin['pull']): true {
  if (!pull) throw new InputError('post (--post) publishes on a pull request, so give the address of one.');
  if (!pull.isOpen) throw new InputError(`${pull.pullRequest.url} is closed. Leave --post out.`);
  return true;
}

function placeOf({ repo, base, dir, document, from }: OriginOptions, cwd: string): unknown[] {
  return [cwd, repo, base, dir, document, from];
}

/** The one place where a command's purpose becomes a contract. */
function contractPart(
  { asked, purpose }: Request,
  draft: GivenDraft | null,
  maxRounds: number,
): Pick<LoopSpec, 'contract' | 'maxRounds' | 'isTaskInferred'> {
  if (!draft) return { contract: FROM_THE_BASE, maxRounds };
  const { given } = draft;
  if (purpose === 'run') {
    // Another loop's draft was made for another task, so a writer has yet to do this one.
    const isUnfinished = given.earlier ? true : given.isUnfinished;
    return { contract: contractFor({ kind: 'write', given: { ...given, isUnfinished } }), maxRounds };
  }
  const task = asked.task === undefined && !given.earlier ? ({ isTaskInferred: true } as const) : {};
  if (purpose === 'repair')
    return { contract: contractFor({ kind: 'write', given }), ...task, maxRounds: maxRounds + 1 };
  const contract = contractFor({ kind: 'review', given: { ...given, isUnfinished: undefined } });
  return { contract, ...task, maxRounds: 1 };
}

async function authorIn(folder: string): Promise<LoopSpec['author']> {
  const known = await identityOf({ cwd: folder, asUser: true }, 'AUTHOR');
  if (known) return known;
  const [name, email] = await Promise.all([gitConfig(folder, 'user.name'), gitConfig(folder, 'user.email')]);
  return { name: name && /[\p{L}\d]/u.test(name) ? name : 'Countersign', email: email ?? 'countersign@localhost' };
}

function assertFits(asked: Asked, spec: LoopSpec, rubric: Rubric): void {
  assertNoOmissions(spec.rubricLabel, rubric);
  if (spec.shipIt === 'off' && rubric.policy) {
    throw new InputError('The rubric has a policy, which can call for a person, so --ship-it cannot be off.');
  }
  if (rubric.schema && spec.source.kind !== 'document') {
    throw new InputError(`${spec.rubricLabel} has a schema, which only a --document can satisfy.`);
  }
  if (asked.reviewer !== undefined && hashOf(reviewersOf(spec, rubric)) !== hashOf(parseAgents(asked.reviewer))) {
    const pinned = [rubric.reviewer].flat().join(' and ');
    throw new InputError(`${spec.rubricLabel} pins the reviewer to ${pinned}. Leave --reviewer out.`);
  }
}

/** A few words of the task, and an ending that comes from `inputHash` or, with none, by chance. */
export function loopIdOf(task: string, inputHash: string | null): string {
  const ending = inputHash?.slice(0, 8) ?? randomBytes(4).readUInt32BE().toString(36).padStart(6, '0').slice(-6);
  return `${slugOf(task)}-${ending}`;
}

function slugOf(task: string): string {
  const words =
    firstLine(task)
      .normalize('NFKD')
      .replace(/\p{M}/gu, '')
      .toLowerCase()
      .match(/[a-z\d]+/g) ?? [];
  const telling = words.filter((word) => !['a', 'an', 'the', 'to', 'of', 'in', 'so', 'that'].includes(word));
  return telling.slice(0, 3).join('-').slice(0, 32).replace(/-$/, '') || 'loop';
}
