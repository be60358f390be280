import type { Check, Item } from '../../rubric/rubric.js';
import type { FileChange } from '../../workspace/draft.js';
import type { Place } from './place.js';

export interface TestCase {
  /** Stable from run to run: suite, class and name, with a counter where two share them. */
  id: string;
  status: 'passed' | 'failed' | 'skipped';
  /** What the runner said of a failure. */
  message: string;
  /** The file that holds the test, relative to where the check runs. Absent where the report does not tell. */
  file?: string;
}

/** A test that no longer holds the draft to what it held the base to. */
export interface RetiredTest {
  id: string;
  why: string;
}

export interface CheckResult extends Partial<Place> {
  name: string;
  passed: boolean;
  hidden: boolean;
  /** Why it failed, as in `exit code 1, expected 0`. */
  problem: string | null;
  exitCode: number | null;
  durationMs: number;
  metric: { value: number | null; min: number | null; max: number | null } | null;
  tests: { passed: number; failed: number; skipped: number } | null;
  /** Tests that failed, or that ran on the base and did not pass now. Bounded. */
  failedTests: ({ id: string; message: string } & Partial<Place>)[];
  retired?: RetiredTest[];
  /** The draft's tests that fail on the base's source, and so show the change. */
  shownBy?: string[];
  /** What fails as it did on the base, under `--allow-failing`. Where no report tells which tests, the check's name. */
  stillFailing?: string[];
  /** Set where it passed only on a retry. */
  flaky?: true;
  /** Set where it passes with the draft's tests, and fails with the base's. */
  failedHeldRun?: true;
  /** The start and end of a failing command's output. */
  excerpt: string;
}

/** Something that the gate cannot tell, and a person has to decide. */
export interface Doubt {
  id: string;
  /** It may be made public. */
  text: string;
}

/** A check with `ifBasePasses` that did not. */
export interface Uncounted {
  name: string;
  problem: string;
}

/** A job of a pull request's CI. `log` is the part that tells why. */
export interface FailedJob {
  name: string;
  log: string;
}

export interface GateVerdict {
  /** Set where another release gave it. It is shown, but no approval rests on it. */
  isOutdated?: true;
  /** Of a base: set where the run is another loop's, from before this one began. */
  isBorrowed?: true;
  /** Of a base that failed: what the user's checkout has, and the checks did not get. */
  lacks?: string[];
  /** Of a base: the checks that are left out, here and for every draft. */
  uncounted?: Uncounted[];
  /** Paths of a merged draft that are still in conflict. No check has run then. */
  conflicts?: string[];
  /** Paths to which a writer has added conflict markers. */
  marked?: string[];
  /** Set where CI has failed on this very draft. No check has run then. */
  failedJobs?: FailedJob[];
  /** Of a base that fails: other ways in which its workspace differs from a checkout, as sentences. */
  differences?: string[];
  /** Files that the draft needs, and that git's ignore rules keep out of it. */
  leftOut?: { path: string; reason: string }[];
  passed: boolean;
  /** Set where it fails only by checks that may fail. The other judges speak, and then a person. */
  isExcused?: true;
  doubts?: Doubt[];
  /** The guarded changes that the checks ran with, and that no person has allowed. `diff` is for reading. */
  guarded?: { changes: (FileChange & { reason: string })[]; diff: string };
  /** By check, the tests that the draft adds, mends or changes. The drafts above it have to keep them. */
  gained?: Record<string, string[]>;
  /** Tests that an accepted draft below this one has retired. */
  retiredEarlier?: string[];
  /** Null with no checks. */
  score: number | null;
  threshold: number;
  checks: CheckResult[];
  /** Where a test is retired: the test files that the draft changes. */
  testFiles?: string[];
  /** What this run of the gate does not show, in sentences that may be made public. */
  gaps?: string[];
  /** Set where the draft broke `setup`; no check ran then. */
  setupFailure: { problem: string; excerpt: string } | null;
}

export interface EvidenceVerdict {
  /** Set where the capture fails on the draft although it works on the base. */
  failure: { problem: string; excerpt: string } | null;
  files: { name: string; mediaType: string; bytes: number }[];
}

/** Where evidence lies in a reviewer's workspace, and in an export. */
export const EVIDENCE_FOLDER = '.countersign/evidence';

/** The kinds of image that count as evidence, by their usual ending. */
export const IMAGE_TYPES: Record<string, string> = {
  png: 'image/png',
  jpg: 'image/jpeg',
  gif: 'image/gif',
  webp: 'image/webp',
};

export interface EvidenceFile {
  name: string;
  /** `text/plain`, or PNG, JPEG, GIF or WebP as told by the content. */
  mediaType: string;
  content: Uint8Array;
}

export type ItemStatus = 'PASS' | 'FAIL' | 'BLOCKED' | 'NEEDS_HUMAN';

/** What a reviewer holds against a draft, with its proof. */
export interface Claim extends Partial<Place> {
  reason: string;
  /** Shell text that exits non-zero from the draft's root because of the fault. */
  proof?: string;
  /** The proof's exit codes, once we have run it. */
  proven?: { draft: number; base: number };
  /** What it printed on the draft. */
  proofOutput?: string;
}

/** One fault of a draft, as a reviewer has found it. */
export interface Defect extends Claim {
  /** Absent until the verdict is made. It lasts across rounds. */
  id?: string;
  /** Absent where the reviewer gave only a reason. */
  title?: string;
  /** Of a panel: what each reviewer who found it has said. */
  votes?: (Defect & { reviewer: string })[];
  /** Set where it was found on an earlier draft, and has not been closed. */
  isEarlier?: true;
  dismissed?: { by: string; note: string };
}

/** What one reviewer says of one item. The claim of a FAIL is that of its first finding. */
export interface Opinion extends Claim {
  status: ItemStatus;
  findings?: Defect[];
  /** The reasons of the findings that the reviewer took back, after their proofs had shown nothing. */
  withdrawn?: string;
}

export interface Vote extends Opinion {
  /** The agent, as it was named. */
  reviewer: string;
}

export interface ItemVerdict extends Opinion {
  id: string;
  /** Names of the evidence files that it rests on. */
  evidence: string[];
  /** Set where a panel has judged. */
  votes?: Vote[];
  /** Of an answer about an earlier finding: that its proof no longer applies, or that it is this new finding. */
  withdraws?: true;
  sameAs?: string;
  /** Of a FAIL that would be BLOCKED without its findings: why. */
  unsettled?: string;
}

/** A reviewer's complete answer: every item exactly once, in the rubric's order. */
export interface Answer {
  items: ItemVerdict[];
  nits: string[];
  /** 1 to 5 for a policy, else null. */
  rating: number | null;
}

export interface JudgedItem extends ItemVerdict, Pick<Item, 'text' | 'nit'> {
  /** For a rule of the policy: the reason with its figures masked, which is all that the writer is told. */
  maskedReason?: string;
}

export interface ReviewVerdict extends Answer {
  items: JudgedItem[];
  /** Why a person must look although no rule says so: the policy reviewer could not be shown the whole draft. */
  unseen: string | null;
  /** Set where it is only what one reviewer had found when the review stopped. */
  isUnfinished?: true;
  /** Earlier findings that the reviewers took back, although their proofs fail. */
  withdrawn?: { id: string; title: string; reason: string }[];
  /** The proofs of earlier findings, mended ones too, which every later draft has to pass. */
  proofs?: { itemText: string; defect: Defect & { id: string } }[];
}

export interface Verdicts {
  gate?: GateVerdict;
  evidence?: EvidenceVerdict;
  review?: ReviewVerdict;
  policy?: ReviewVerdict;
}

type Weighed = Pick<Check, 'weight' | 'required' | 'hidden'> & { passed: boolean };

export function scoreGate(checks: Weighed[], threshold: number): { score: number | null; passed: boolean } {
  if (checks.length === 0) return { score: null, passed: true };
  const weightOf = (some: Weighed[]): number => some.reduce((sum, check) => sum + check.weight, 0);
  const exact = (100 * weightOf(checks.filter((check) => check.passed))) / weightOf(checks);
  const mustPass = (check: Weighed): boolean => check.required || check.hidden || threshold === 100;
  // The margin forgives floating point alone; the score that is shown is rounded after the comparison.
  const passed = exact >= threshold - 1e-9 && checks.every((check) => check.passed || !mustPass(check));
  return { score: Math.round(exact * 10) / 10, passed };
}

export function withStatus(verdict: ReviewVerdict | undefined, status: ItemStatus): JudgedItem[] {
  return (verdict?.items ?? []).filter((item) => item.status === status && !item.nit);
}

export function retiredBy(gate: GateVerdict | undefined): RetiredTest[] {
  return (gate?.checks ?? []).flatMap((check) => check.retired ?? []);
}

export function guardedIn(gate: GateVerdict | undefined): string[] {
  return (gate?.guarded?.changes ?? []).map(({ path }) => path);
}

/** The item that a reviewer gets where the writer has changed nothing. */
export const ALREADY_DONE = 'already-done';

export function isAlreadyDone(review: ReviewVerdict | undefined): boolean {
  return withStatus(review, 'PASS').some(({ id }) => id === ALREADY_DONE);
}

export function stillFailingIn(gate: GateVerdict | undefined): string[] {
  return (gate?.checks ?? []).flatMap((check) => check.stillFailing ?? []);
}

/** Whether a check fails as it did on the base, and nothing tells whether the draft made that worse. */
export function isExcused({ passed, stillFailing }: CheckResult): boolean {
  return !passed && stillFailing !== undefined;
}

export function shownBy(gate: GateVerdict | undefined): string[] {
  return (gate?.checks ?? []).flatMap((check) => check.shownBy ?? []);
}

/** Of the visible checks, in milliseconds. */
export function durationOf(gate: GateVerdict | undefined): number {
  return (gate?.checks ?? []).reduce((sum, { hidden, durationMs }) => sum + (hidden ? 0 : durationMs), 0);
}

/** All that a reviewer learns of the gate. */
export function toldToReviewer(gate: GateVerdict | undefined): {
  checks: Pick<CheckResult, 'name' | 'passed' | 'tests'>[];
  facts: { retired: RetiredTest[] } & Record<'shownBy' | 'stillFailing' | 'doubts' | 'guarded', string[]>;
} {
  return {
    checks: (gate?.checks ?? []).map(({ name, passed, tests }) => ({ name, passed, tests })),
    facts: {
      retired: retiredBy(gate),
      shownBy: shownBy(gate),
      stillFailing: stillFailingIn(gate),
      doubts: (gate?.doubts ?? []).map(({ text }) => text),
      guarded: guardedIn(gate),
    },
  };
}
