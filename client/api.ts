import type { PullRequestOptions } from '../lib/shipping/forges/types.js';
import type {
  ContinueOptions,
  LandOptions,
  PlanOptions,
  ReviewOptions,
  RubricTestOptions,
  StartOptions,
} from '../lib/spec/spec.js';
import type { Landing } from '../lib/views/landing.js';
import type { Act, LogEntry, Loop, LoopEvent, LoopSummary } from '../lib/views/loop.js';
import type { Verification } from '../lib/views/receipt.js';
import type { RubricTest } from '../lib/views/rubric-test.js';
import type { Status } from '../workflows/loop/status.js';
import type { Terms } from '../workflows/loop/terms.js';

export interface ConnectOptions {
  /** Where the settings and the model's credentials are read. Default: `process.env`. */
  env?: Record<string, string | undefined>;
  /** What relative paths start from. Default: the current folder. */
  cwd?: string;
  /** Told of slow things, such as starting the local stack, and of a missing worker. */
  onProgress?: (text: string) => void;
}

export interface ListOptions {
  status?: Status;
  /** Only loops that wait for a person, and that `as` may act on. */
  needsMe?: boolean;
  as?: string;
  /** Gives a pull request's latest loop in place of all of them. */
  byPullRequest?: boolean;
  /** As `list` prints them: also a chain's latest loop alone, and a landing's own loops only if they need a person. */
  folded?: boolean;
  /** Only the loops of this repository: a URL, or any folder or worktree of it. */
  repo?: string;
  limit?: number;
  offset?: number;
}

export interface ActOptions {
  /** Default: git's `user.email`. */
  as?: string;
  /** An SSH key, used where the rubric's owners have keys. Default: git's `user.signingkey`. */
  key?: string;
  note?: string;
}

export interface ShipOptions extends ActOptions {
  /** Names a draft by its round or its hash. Default: the last judged or, of an escalated loop, the best. */
  round?: number;
  draft?: string;
  /** The commit's subject and body, in place of the writer's summary. */
  message?: string;
  /** Has it refused where the loop would end as overridden. */
  ifApproved?: boolean;
}

/** Each of these has the decision refused unless the edit is still as it was read. */
export interface EditOptions extends ActOptions {
  /** The edit's version, or its first characters. */
  version?: string;
  /** The approved version that it was compared with, or its first characters. */
  against?: string;
  proposal?: string;
}

/** The agents and efforts are those of `start`, and go with `live`. */
export interface DoctorOptions extends Pick<StartOptions, 'writer' | 'reviewer' | 'writerEffort' | 'reviewerEffort'> {
  /** Also sends each role's first request to the provider, which costs money. */
  live?: boolean;
}

export interface Diagnosis {
  name: string;
  /** `missing` stops every loop, or all that use the role. `limited` stops some, or is mended at first use. */
  state: 'ok' | 'limited' | 'missing';
  detail: string;
  /** Of a live request, up to where it was broken off. Null where the model has no price. */
  costUsd?: number | null;
}

export interface DoctorReport {
  /** Whether nothing is `missing`. */
  ok: boolean;
  checks: Diagnosis[];
}

export interface VerifyOptions {
  /** Default: `HEAD`. */
  ref?: string;
  /** An `allowed_signers` file. */
  signers: string;
  /** A rubric file, whose version must have judged. */
  rubric?: string;
  /** The commit has to leave this branch at the base that was judged against. Default: the default branch. */
  base?: string;
  /** Asks only whether the tree was ever approved. */
  anyBase?: boolean;
  repo?: string;
}

export interface BatchOptions {
  /** US dollars, for all of its loops together. It takes the place of the file's. */
  budget?: number;
}

export interface ProposedPlan {
  batch: { request: string; defaults: Partial<StartOptions>; loops: { id: string; task: string; after?: string[] }[] };
  /** The same, as a batch file. */
  text: string;
  /** Null where the agent's price is not known. */
  costUsd: number | null;
}

/** The options of `client.workflow.start('reviewLoop', …)`, or of `executeChild`. */
export interface WorkflowToStart {
  workflowId: string;
  taskQueue: string;
  /** A starter may make these stricter, and never looser. */
  args: [Terms];
}

export interface Countersign {
  /** Records a loop, and leaves its workflow for you to start. */
  prepare(options: StartOptions): Promise<WorkflowToStart>;
  start(options: StartOptions): Promise<LoopHandle>;
  /** Has a change judged: the branch or commit `from`, or by default the working tree. */
  review(options?: ReviewOptions): Promise<LoopHandle>;
  /** Starts every loop of a batch file, or none where any entry is wrong. */
  batch(file: string, options?: BatchOptions): Promise<LoopHandle[]>;
  /** Has an agent read the repository and propose steps. It starts no loop. */
  plan(options: PlanOptions): Promise<ProposedPlan>;
  /** Puts loops' results onto a branch. With `all`, give no ids. Resolves when that has ended or needs a person. */
  land(ids: string[], options?: LandOptions): Promise<Landing>;
  landing(id: string): LandingHandle;
  /** An unknown id shows at the handle's first use. */
  get(id: string): LoopHandle;
  /** Newest first. */
  list(options?: ListOptions): Promise<LoopSummary[]>;
  rubric(file: string): RubricHandle;
  /** The public key that signs this installation's receipts, as a line of an `allowed_signers` file. */
  key(): Promise<{ line: string }>;
  /** Whether a receipt says that a commit's tree was approved. It needs no stack. */
  verify(options: VerifyOptions): Promise<Verification>;
  /** Says what this machine lacks. It starts and installs nothing. */
  doctor(options?: DoctorOptions): Promise<DoctorReport>;
  /** Lets the process exit. Loops and the local stack go on. */
  close(): Promise<void>;
}

/** A refused act is an answer, not an error: see `accepted`, which is null where no worker has answered yet. */
export interface LoopHandle {
  readonly id: string;
  /** Only this gives the `ticket`, which lets one unsigned signal count. It is null once the loop has closed. */
  status(): Promise<Loop & { ticket: string | null }>;
  /** Resolves when the loop has ended or needs a person. */
  wait(): Promise<Loop>;
  /** Every event from the start, until `wait` would resolve. */
  events(): AsyncIterable<LoopEvent>;
  /** A draft's diff against the base. Default: the result, or else the latest draft. */
  diff(options?: { round?: number }): Promise<string>;
  /** Checks' output and agents' transcripts. With `follow`, it goes on as they come, until `wait` would resolve. */
  log(options?: { round?: number; follow?: boolean }): AsyncIterable<LogEntry>;
  ship(options?: ShipOptions): Promise<Act>;
  /** Has one finding of a reviewer, given by its id, block no longer. */
  dismiss(finding: string, options: ActOptions & { note: string }): Promise<Act>;
  /** Grants the guarded changes that the loop waits on. `draft` is the hash of the whole write. */
  allow(options?: ActOptions & { draft?: string }): Promise<Act>;
  /**
   * Gives the writer a note. That steers a running loop, sends back a draft that waits for `ship`, refuses guarded
   * changes, answers a question, or has a writer that gave up go on.
   */
  revise(options: ActOptions & { note: string; draft?: string }): Promise<Act>;
  retry(options?: ActOptions): Promise<Act>;
  /** Starts a new loop from this one's draft, and closes this one. */
  continue(options?: ContinueOptions): Promise<LoopHandle>;
  cancel(options?: Pick<ActOptions, 'as'>): Promise<Loop>;
  /** Pushes the result, and opens or updates its pull request. With `watch`, it resolves once the watch has begun. */
  pr(options?: PullRequestOptions): Promise<PullRequestResult>;
}

export interface PullRequestResult {
  url: string;
  /** With `refresh`: its loop, once that has ended or needs a person. Null where nothing had moved. */
  loop?: Loop | null;
}

export interface LandingHandle extends Pick<LoopHandle, 'id' | 'pr'> {
  status(): Promise<Landing>;
  wait(): Promise<Landing>;
  cancel(): Promise<Landing>;
}

export interface RubricEdit {
  /** Names this one proposal, which a signature is bound to. */
  proposal: string;
  version: string;
  /** The approved version, which it is compared with. */
  against: string;
  /** Why the file cannot be approved as it is, or null. */
  problem: string | null;
  /** A unified diff against the approved version, of the rubric and all its files. */
  diff: string;
  /** What loosens the bar, or may. */
  loosens: string[];
  /** Who can no longer act once it is approved, in sentences. */
  locksOut: string[];
}

export interface RubricVersion {
  proposal: string;
  version: string;
  state: 'pending' | 'approved' | 'rejected' | 'withdrawn';
  /** Null for the first version, which is accepted at first use. */
  decidedBy: string | null;
  createdAt: string;
  decidedAt: string | null;
}

export interface RubricStatus {
  id: string;
  name: string | null;
  paths: string[];
  /** The approved version. */
  version: string;
  pending: RubricEdit | null;
  /** Oldest first. */
  history: RubricVersion[];
  acts: Act[];
  /** The open loops that an edit pauses. */
  loops: string[];
  warnings: string[];
}

/** Each call reads the file first, so that it speaks of the file as it is now. */
export interface RubricHandle {
  status(): Promise<RubricStatus>;
  /** Judges known drafts under the file as it is now. It starts no loop, and changes none. */
  test(options?: RubricTestOptions): Promise<RubricTest>;
  /** Proposes the file's content, even where that was approved or rejected before. */
  propose(): Promise<RubricStatus>;
  approve(options?: EditOptions): Promise<Act>;
  reject(options?: EditOptions): Promise<Act>;
}
