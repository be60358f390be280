import type { ColumnType, Generated } from 'kysely';
import type { Conditions } from '../../workflows/loop/actions.js';
import type { StepName } from '../../workflows/loop/decide.js';
import type { WorkflowKind } from '../../workflows/loop/names.js';
import type { ActKind } from '../../workflows/loop/signals.js';
import type { EditState, Judge, Transition } from '../../workflows/loop/state.js';
import type { Reason, Status } from '../../workflows/loop/status.js';
import type { Delay } from '../common/delay.js';
import type { Bar } from '../judging/bar.js';
import type { Baselines } from '../judging/verdicts/baseline.js';
import type { EvidenceFile, Verdicts } from '../judging/verdicts/verdict.js';
import type { Rubric } from '../rubric/rubric.js';
import type { Asker, PullRequest, WatchSpec, WatchState } from '../shipping/forges/types.js';
import type { LandingSpec } from '../shipping/merging/spec.js';
import type { LoopSpec, Rebinding, SandboxKind } from '../spec/spec.js';
import type { EventBody, SplitTask } from '../views/loop.js';
import type { SavedFile } from '../workspace/disk/saved-files.js';
import type { Dropped, FileChange, IgnoredWork } from '../workspace/draft.js';
import type { FirstNote } from './notes.js';

// The schema that the migrations lead to, by which the compiler checks each query. The migrations explain the columns.

/** A value as `json` has encoded it. */
export type Encoded<T> = string & { readonly encodes: T };
type Json<T> = ColumnType<T, Encoded<T>, Encoded<T>>;
/** The driver gives a bigint or a numeric as text. */
type Big = ColumnType<string, number, number>;

export interface Tables {
  /** What people have done to loops and rubrics, and the ruling on each. */
  acts: {
    seq: Generated<string>;
    id: string;
    loopId: string | null;
    rubricId: string | null;
    kind: ActKind;
    by: string;
    note: string | null;
    target: string | null;
    signature: string | null;
    arrival: string | null;
    accepted: boolean | null;
    verified: Generated<boolean>;
    reason: string | null;
    change: Json<Transition> | null;
    createdAt: Generated<Date>;
    message: string | null;
    signedText: string | null;
    conditions: Json<Conditions> | null;
    rebinding: Json<Rebinding> | null;
  };
  /** The bar of each loop that has a given draft. */
  bars: { loopId: string; bar: Json<Omit<Bar, 'blobs'>> };
  binding: { onlyRow: Generated<boolean>; namespaceId: string };
  /** The content of the files that writes name. */
  blobs: { loopId: string; hash: string; content: Buffer };
  /** The spend of each model call. */
  calls: {
    id: string;
    loopId: string;
    round: number;
    role: string;
    model: string;
    inputTokens: Big;
    outputTokens: Big;
    cacheReadTokens: Big;
    cacheWriteTokens: Big;
    costUsd: Big | null;
    createdAt: Generated<Date>;
  };
  /** What a writer at work has changed so far. It is emptied when the write is stored. */
  checkpointFiles: {
    loopId: string;
    path: string;
    kind: SavedFile['kind'];
    mode: number;
    modifiedMs: number;
    content: Buffer;
  };
  deliveries: {
    loopId: string;
    draft: string;
    version: string;
    status: 'approved' | 'overridden';
    message: string;
    createdAt: Generated<Date>;
    step: string | null;
  };
  /** What one rubric version made of a write. */
  drafts: {
    loopId: string;
    round: number;
    version: string;
    draft: string;
    changes: Json<FileChange[]>;
    dropped: Json<Dropped[]>;
    patch: ColumnType<Buffer, Uint8Array, Uint8Array>;
    output: string | null;
    usedAt: Generated<Date>;
  };
  /** The stream that followers read. */
  events: {
    seq: Generated<string>;
    loopId: string;
    kind: EventBody['kind'];
    body: Json<EventBody>;
    at: Generated<Date>;
  };
  evidence: {
    loopId: string;
    draft: string;
    version: string;
    retry: number;
    name: string;
    mediaType: EvidenceFile['mediaType'];
    content: EvidenceFile['content'];
  };
  /** How often a step has failed. */
  failures: { loopId: string; step: string; attempt: number; progress: number };
  landingEntries: {
    landingId: string;
    loopId: string;
    position: number;
    state: 'queued' | 'landed' | 'left';
    judgedBy: string | null;
    commit: string | null;
    reason: string | null;
  };
  /** What a landing has settled. */
  landings: {
    id: string;
    spec: Json<LandingSpec>;
    status: Generated<'running' | 'finishing' | 'done' | 'cancelled' | 'failed'>;
    head: string;
    gates: Generated<string[]>;
    gateRuns: Generated<number>;
    movedTarget: Generated<boolean>;
    warnings: string[];
    receipt: string | null;
    pullRequest: Json<PullRequest> | null;
  };
  limits: { account: string; until: Date; strikes: number };
  logs: { seq: Generated<string>; loopId: string; round: number; name: string; text: string };
  /** A loop's options and contract, and its status as `recordStatus` last wrote it. */
  loops: {
    id: string;
    inputHash: string;
    spec: Json<LoopSpec>;
    title: string;
    task: Generated<string>;
    source: string;
    baseKey: string;
    maxRounds: number;
    taskQueue: string;
    release: Generated<string>;
    schedule: string | null;
    batch: string | null;
    notify: string | null;
    rubricId: string | null;
    rubricVersion: string;
    rubricPath: string | null;
    rubricHost: string | null;
    continues: string | null;
    root: string | null;
    parent: string | null;
    repairs: string | null;
    comesAfter: string[] | null;
    waitsOn: string[] | null;
    isReady: Generated<boolean>;
    awaitsStart: Generated<boolean>;
    status: Generated<Status>;
    reason: Reason | null;
    open: Generated<boolean>;
    needsPerson: ColumnType<boolean, never, never>;
    detail: string | null;
    lease: ColumnType<number, never, number>;
    sideLease: number | null;
    step: StepName | null;
    stepRound: number | null;
    stepSince: Date | null;
    stepAction: string | null;
    waitingFor: Delay | null;
    waitingSince: Date | null;
    failure: Json<{ message: string; detail: string }> | null;
    lacks: string[] | null;
    limitedAccount: string | null;
    round: Generated<number>;
    sandbox: SandboxKind | 'none' | null;
    ticket: Generated<string>;
    cancelRequested: Generated<boolean>;
    cancelledBy: string | null;
    cancelledAt: Date | null;
    split: Json<SplitTask[]> | null;
    resultRound: number | null;
    branch: string | null;
    commit: string | null;
    receipt: string | null;
    pullRequest: Json<PullRequest> | null;
    prUrl: string | null;
    isPublished: Generated<boolean>;
    isWithheld: Generated<boolean>;
    prProblem: string | null;
    pruned: Generated<boolean>;
    createdAt: Generated<Date>;
    updatedAt: Generated<Date>;
  };
  /** What Temporal has yet to be told. Activities start and signal nothing themselves. */
  outbox: {
    id: Generated<string>;
    seq: Generated<string>;
    kind: 'start' | 'signal' | 'cancel';
    workflowId: string;
    signal: string | null;
    payload: Json<unknown> | null;
    dueAt: Generated<Date>;
  };
  /** Edits of rubrics. The same content, proposed twice, is two proposals. */
  proposals: {
    id: Generated<string>;
    seq: Generated<string>;
    rubricId: string;
    version: string;
    problem: string | null;
    path: string;
    host: string;
    seenAtCommit: string | null;
    explicit: boolean;
    state: EditState;
    decidedBy: string | null;
    createdAt: Generated<Date>;
    decidedAt: Date | null;
  };
  /** Guarded changes and questions that were put to a person, and the answer. */
  requests: {
    seq: Generated<string>;
    loopId: string;
    round: number;
    n: number;
    draft: string;
    changes: Json<FileChange[]>;
    guarded: Json<{ path: string; reason: string }[]>;
    diff: string;
    answer: 'allowed' | 'refused' | null;
  };
  retries: { loopId: string; draft: string; ofGate: number; ofOthers: number };
  /** How each release has parsed a version of a rubric. */
  rubricParses: { version: string; release: string; rubric: Json<Rubric> };
  rubricPaths: {
    path: string;
    rubricId: string;
    repositories: string[] | null;
    pathInRepository: string | null;
    rubricCommit: string | null;
  };
  rubricVersions: { version: string; rubric: Json<Rubric>; release: Generated<string> };
  /** Which version of each rubric is approved. */
  rubrics: { id: Generated<string>; name: string | null; version: string };
  schedules: { name: string; cron: string; plan: Json<SchedulePlan>; createdAt: Generated<Date> };
  /** What each run of a landing's gate judged. */
  trials: {
    landingId: string;
    id: string;
    onto: string;
    commit: string;
    loops: string[];
    judgedBy: string[];
    commits: string[];
    gates: string[];
    passed: boolean | null;
    why: string | null;
    isTargetRed: Generated<boolean>;
  };
  /** The conversation that a later attempt resumes from. */
  turns: {
    loopId: string;
    role: string;
    version: Generated<string>;
    round: Generated<number>;
    write: Generated<number>;
    notesHad: Generated<number>;
    subject: Generated<string>;
    retry: Generated<number>;
    panelist: Generated<number>;
    part: Generated<string>;
    n: number;
    entry: Json<unknown>;
  };
  unbound: { kind: 'loop' | 'schedule'; id: string };
  /** What each judge said of a draft under a version. The stored one stands until a person retries. */
  verdicts: {
    loopId: string;
    draft: string;
    version: string;
    judge: Judge;
    retry: number;
    verdict: Json<Verdicts[Judge]>;
    testsRun: Json<Baselines> | null;
    shareKey: string | null;
    isOutdated: Generated<boolean>;
    createdAt: Generated<Date>;
  };
  /** The warnings that hold now. */
  warnings: { seq: Generated<string>; loopId: string; text: string; aboutFile: string | null };
  /** The comments and jobs that a watch has taken up. */
  watchItems: {
    url: string;
    key: string;
    seq: Generated<string>;
    loopId: string | null;
    isCommand: Generated<boolean>;
    answerTo: Json<Asker> | null;
  };
  /** GitHub's last answers, for conditional requests. */
  watchReplies: { url: string; path: string; etag: string; body: string; hasNext: boolean; savedAt: Generated<Date> };
  watches: {
    url: string;
    id: string;
    loopId: string;
    spec: Json<WatchSpec>;
    state: Generated<WatchState>;
    askedAt: Generated<Date>;
    hold: string | null;
    reports: Generated<string[]>;
    failure: string | null;
    failures: Generated<number>;
    limitedUntil: Date | null;
    summary: string | null;
  };
  webhooks: { id: string; loopId: string | null; url: string; body: Json<Record<string, unknown>> };
  /** The landings, plans, edits, watches, posts and webhooks that have a workflow. */
  workflows: {
    id: string;
    kind: WorkflowKind;
    taskQueue: string | null;
    open: Generated<boolean>;
    release: Generated<string>;
    createdAt: Generated<Date>;
  };
  /** What the writer left in each round, raw, so that a new rubric version can sort it afresh. */
  writes: {
    loopId: string;
    round: number;
    n: Generated<number>;
    changes: Json<FileChange[]>;
    ignored: Json<string[]>;
    ignoredWork: Json<IgnoredWork[]>;
    ending: 'done' | 'turn-limit' | 'timeout' | 'budget' | 'stopped' | 'gave-up' | 'asked';
    reason: string | null;
    answer: string | null;
    notesHad: Generated<number>;
  };
}

/** What each firing of a schedule makes a loop from. `ref` is looked up afresh each time. */
export interface SchedulePlan {
  spec: LoopSpec;
  ref: string;
  source: string;
  taskQueue: string;
  rubricId: string | null;
  rubricVersion: string;
  /** The owner's act behind its `--allow`. */
  allowing?: FirstNote;
}
