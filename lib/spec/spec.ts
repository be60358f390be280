import type { ShipMode } from '../../workflows/loop/state.js';
import { AGENT_KINDS, type AgentKind } from '../agents/registry.js';
import type { Rubric } from '../rubric/rubric.js';
import type { Contract } from './contract.js';

export type SandboxMode = 'auto' | 'required' | 'off';
export type SandboxKind = 'bubblewrap' | 'seatbelt';

export const EFFORTS = ['low', 'medium', 'high', 'xhigh', 'max'] as const;
export type Effort = (typeof EFFORTS)[number];
export const DEFAULT_REVIEWER_EFFORT: Effort = 'high';
export const DEFAULT_ROUNDS = 3;

/** What starts a loop: the options of `run`, a batch entry, and the argument of `start`. */
export interface StartOptions {
  /** Or the address of an issue on GitHub. */
  task: string;
  /** A path, or the name of a built-in rubric. Default: `rubrics/default.md`, or else a built-in one. */
  rubric?: string;
  /** With a built-in rubric: the commands to check with. */
  check?: string | string[];
  /** With a built-in rubric: the command that installs dependencies. */
  setup?: string;
  /** False leaves only the checks of a built-in rubric. */
  review?: boolean;
  /** A path or a git URL. Default: the repository around the current folder. */
  repo?: string;
  /** Default: `HEAD`. With `from`, the branch that the change is meant for. */
  base?: string;
  /** A draft to start from, which is round 1: a branch, a commit, a pull request's address, `.` for the working tree, or a loop's id. */
  from?: string;
  /** The branch to deliver to. `{id}` stands for the loop's id. Default: `countersign/{id}`. */
  branch?: string;
  /** One folder of a monorepo: checks run there, and only it is writable. */
  dir?: string;
  /** Work on this one file, with no repository. */
  document?: string;
  /** Globs of paths that are opened to the writer. Implies `shipIt: 'required'`. */
  unprotect?: string | string[];
  /** Globs of guarded paths whose changes an owner allows in advance. */
  allow?: string | string[];
  /** That owner. Default: git's `user.email`. */
  as?: string;
  /** Signs for them, where the rubric's owners have keys. Default: git's `user.signingkey`. */
  key?: string;
  /** Tests that fail on the base may go on failing. */
  allowFailing?: boolean;
  /** The same id with the same options attaches to that loop. */
  id?: string;
  maxRounds?: number;
  shipIt?: ShipMode;
  /** `claude[:MODEL]`, `claude-code[:MODEL]`, `codex[:MODEL]` or `command:SHELL`. */
  writer?: string;
  /** Several make a panel. */
  reviewer?: string | string[];
  /** How hard the model thinks. Default: the model's own. */
  writerEffort?: Effort;
  /** Default: `high`. */
  reviewerEffort?: Effort;
  /** US dollars, for the whole loop. */
  budget?: number;
  /** A duration such as `30m`. */
  stepTimeout?: string;
  ifFailing?: boolean;
  /** A duration such as `7d`. */
  waitFor?: string;
  sandbox?: SandboxMode;
  /** A webhook's URL. */
  notify?: string;
  /** Opens a pull request for the result. */
  pr?: boolean;
  /** Opens one, and answers its comments and failed CI until it is merged or closed. */
  watch?: boolean;
}

/** What `review` takes. With no task, the change is held to its commits' messages. */
export interface ReviewOptions extends Partial<Omit<StartOptions, 'document' | 'ifFailing'>> {
  /** Has a writer mend what is found, in up to `maxRounds` more rounds. */
  fix?: boolean;
  /** Where `from` is a pull request's address: publishes the findings there and, with `fix`, pushes the repair. */
  post?: boolean;
}

/** What `continue` takes. An option that is left out is as the old loop had it. */
export interface ContinueOptions extends Omit<
  StartOptions,
  'task' | 'repo' | 'base' | 'from' | 'document' | 'ifFailing'
> {
  /** An owner's word, so `as` and `key` go with it too. */
  note?: string;
  /** The round to go on from. Default: the delivered one, or else the best, or else the latest. */
  round?: number;
}

/** An agent of the registry, or any shell command. A null model is the agent's default. */
export type AgentSpec = { kind: AgentKind; model: string | null } | { kind: 'command'; shell: string };

/** Reads `KIND[:MODEL]` or `command:SHELL`. Null for anything else. */
export function parseAgent(text: string): AgentSpec | null {
  const [, name, rest] = /^([^:]+)(?::(.*\S.*))?$/s.exec(text) ?? [];
  if (name === 'command') return rest === undefined ? null : { kind: name, shell: rest };
  const kind = AGENT_KINDS.find((known) => known === name);
  return kind ? { kind, model: rest?.trim() ?? null } : null;
}

export function parseAgents(texts: string | string[] | null | undefined): AgentSpec[] {
  return [texts ?? []].flat().flatMap((text) => parseAgent(text) ?? []);
}

export function agentText(agent: AgentSpec): string {
  return agent.kind === 'command' ? `command:${agent.shell}` : [agent.kind, agent.model].filter(Boolean).join(':');
}

/** How the user's git turns what it stores into the files of a checkout, and back. */
export interface Conversions {
  /** The filters that it has a command for, such as `lfs`. */
  filters: string[];
  /** Its settings for line endings, as in `core.autocrlf=input`. */
  settings: string[];
  /** Whether it has attributes from outside the repository's files. */
  hasOwnAttributes: boolean;
}

export interface RepoSource {
  kind: 'repo';
  /** A URL, or the real path of a repository on `host`. */
  location: string;
  host: string | null;
  commit: string;
  dir: string;
  /** Absent where they were never looked up. Nothing is converted then. */
  conversions?: Conversions;
}

export type Source =
  | RepoSource
  /** `content` is null for a document that does not exist yet. */
  | { kind: 'document'; name: string; content: string | null };

/** By name, a digest of each value. The values themselves are kept in memory alone. */
export type Variables = Record<string, string>;

/** A loop's new variables, and the names of those that it uses and that have changed. */
export interface Rebinding {
  variables: Variables;
  changed: string[];
}

/** A loop's options with every default filled in, as the ledger keeps them. */
export interface LoopSpec extends Subject, RubricSource, Agents, Bounds, Surroundings, Ties {
  contract: Contract;
}

/** What a git says of the commits that it would make. */
export interface Committing {
  person: Subject['author'] | null;
  /** `commit.gpgsign`, and the scope that sets it, such as `global`. Null where none does. */
  sign: { isOn: boolean; scope: string } | null;
  /** The settings for signing, each as `KEY\nVALUE`. They name a key, and hold none. */
  settings: string[];
}

/** What a loop works on, and where its result goes. */
interface Subject {
  task: string;
  /** Set where the task is the messages of the given commits, or there is none. */
  isTaskInferred?: true;
  source: Source;
  /** The branch that the result is meant for. Absent where the base was named by no branch. */
  target?: string;
  /** The name of the branch to deliver to, with `{id}` still in it. */
  branch?: string;
  pr?: true;
  watch?: true;
  /** Set where its findings go to the pull request that it judges. */
  post?: true;
  /** The address of the issue that its task is. */
  issue?: string;
  /** Who the delivered commit names as its author. */
  author: { name: string; email: string };
  /** What the user's git said at the start. Absent where it was not asked. */
  committing?: Committing;
  notify: string | null;
}

/** Where a loop's rubric comes from, and the options that relax it. */
interface RubricSource {
  /** Where the rubric's file stood when the loop began. Null for a built-in rubric. */
  rubricFile: { path: string; host: string } | null;
  /** The rubric's path within the repository that holds it, and whether that is the one worked on. */
  rubricLocation: { path: string; inSource: boolean } | null;
  rubricLabel: string;
  /** What a built-in rubric was filled in with, where the user chose it. */
  builtinOptions: Pick<StartOptions, 'check' | 'setup' | 'review'>;
  unprotect: string[];
  /** The globs of `--allow`, where an owner gave any. */
  allow?: string[];
  allowFailing: boolean;
}

interface Agents {
  writer: AgentSpec;
  reviewer: AgentSpec;
  /** Set where there are several reviewers. It begins with `reviewer`. */
  panel?: AgentSpec[];
  /** Absent where the user named none. */
  writerEffort?: Effort;
  reviewerEffort?: Effort;
}

/** What stops a loop. */
interface Bounds {
  maxRounds: number;
  shipIt: ShipMode;
  ifFailing: boolean;
  /** Set where it waits for a person, before any writer is paid, if the checks fail on the base. */
  asksIfRed?: true;
  stepTimeoutMs: number;
  waitForMs: number;
  budgetUsd: number;
  /** The budget that it shares with the other loops of its batch. */
  batch?: { id: string; budgetUsd: number };
}

/** What was found in the shell and the project that a loop was started from. */
interface Surroundings {
  sandbox: SandboxMode;
  /** PATH and the variables that choose a tool's version, as the user had them. Absent where workers have their own. */
  toolchain?: Record<string, string>;
  /** Those of the shell that started it. Absent where workers have their own. */
  variables?: Variables;
  /** Commands that the repository offers, such as `npm run lint`, to say which of them no check runs. */
  scripts: string[];
  /** Those of `scripts` that the `test` script of package.json calls. */
  calledByTest?: string[];
  /** The file that filled options in, and which. */
  defaults?: { file: string; keys: string[] };
}

/** The loops that one comes after. */
interface Ties {
  /** The id of the loop that this one continues. */
  continues?: string;
  /** Of a plan's step: the entries that it comes after. */
  after?: string[];
  /** Of a plan's step: what all the steps are to do together. */
  request?: string;
  /** The loops whose results its base holds. */
  builtOn?: string[];
}

/** The rounds that a loop's writer has, which a loop that goes on from it has too. */
export function writerRoundsOf({ contract, maxRounds }: LoopSpec): number {
  const rounds = contract.given ? maxRounds - 1 : maxRounds;
  return rounds > 0 ? rounds : DEFAULT_ROUNDS;
}

/** One at least. A rubric that pins its reviewers outranks the loop's own choice. */
export function reviewersOf(spec: Pick<LoopSpec, 'reviewer' | 'panel'>, rubric: Pick<Rubric, 'reviewer'>): AgentSpec[] {
  const pinned = parseAgents(rubric.reviewer);
  return pinned.length > 0 ? pinned : (spec.panel ?? [spec.reviewer]);
}

/** What `land` takes. A repair otherwise runs as the loop that it repairs did. */
export interface LandOptions extends Pick<StartOptions, 'writer' | 'maxRounds' | 'budget' | 'branch' | 'id'> {
  /** In place of ids: every approved result of a repository that its target lacks. */
  all?: boolean;
  /** With `all`: a path or a git URL. Default: the repository around the current folder. */
  repo?: string;
  /** The branch to land on. Default: the one that the loops started from. */
  onto?: string;
  /** Also moves that branch to the result. */
  update?: boolean;
  /** False leaves out what does not fit, and calls no model. */
  repair?: boolean;
  /** Resolves at once, while the landing goes on. */
  detach?: boolean;
}

/** What `plan` takes. */
export type PlanOptions = Pick<
  StartOptions,
  'task' | 'repo' | 'base' | 'dir' | 'rubric' | 'writer' | 'writerEffort' | 'budget' | 'stepTimeout' | 'sandbox'
>;

/** What `rubric test` takes. */
export interface RubricTestOptions extends Pick<
  StartOptions,
  'repo' | 'dir' | 'check' | 'setup' | 'allowFailing' | 'reviewer' | 'reviewerEffort' | 'stepTimeout' | 'sandbox'
> {
  /** A cases file, or `starter` for the set that comes with Countersign. Default: the rubric's recent drafts. */
  cases?: string;
  /** How many recent drafts. Default: 40. */
  last?: number;
  /** How often each case is judged. Default: 1. */
  repeat?: number;
  /** US dollars, for this run. Default: 10. */
  budget?: number;
  /** Takes nothing from an earlier run that did not finish. */
  fresh?: boolean;
}

/** All that decides whether a loop's draft passes. */
export interface Judging {
  spec: LoopSpec;
  rubric: Rubric;
}

export function haveSameReviewers(a: Judging, b: Judging): boolean {
  const namesOf = ({ spec, rubric }: Judging): string[] => reviewersOf(spec, rubric).map(agentText).toSorted();
  return JSON.stringify(namesOf(a)) === JSON.stringify(namesOf(b)) && effortOf(a) === effortOf(b);
}

function effortOf({ spec }: Judging): number {
  return EFFORTS.indexOf(spec.reviewerEffort ?? DEFAULT_REVIEWER_EFFORT);
}
