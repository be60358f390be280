import type { ActKind } from '../../workflows/loop/signals.js';
import { earnedBy } from '../judging/bar.js';
import { dismissedIn } from '../judging/verdicts/defects.js';
import { type ItemStatus, type ReviewVerdict, withStatus } from '../judging/verdicts/verdict.js';
import type { LoopSpec, SandboxKind } from '../spec/spec.js';
import type { JudgedDraft } from './rounds.js';

// docs/receipts.md specifies all of this. A change that old readers would misread needs a new PREDICATE_TYPE.

export const STATEMENT_TYPE = 'https://in-toto.io/Statement/v1';
export const PREDICATE_TYPE = 'urn:countersign:receipt:1';

export interface Statement {
  _type: typeof STATEMENT_TYPE;
  subject: [{ name: string; digest: { gitTree: string } }];
  predicateType: typeof PREDICATE_TYPE;
  predicate: Receipt;
}

export type Receipt = LoopReceipt | LandingReceipt;

interface Claim {
  id: string;
  base: string;
  outcome: 'approved' | 'overridden' | 'escalated';
  /** Where commits lay between the base and the judged tree: a digest of their trees. */
  between?: string;
  /** The commits that the loops which this one continues have delivered. */
  follows?: string[];
}

export interface LoopReceipt extends Claim {
  kind: 'delivery' | 'review' | 'gate';
  rubric: string;
  dir: string;
  sandbox: SandboxKind | 'none' | null;
  allowFailing: boolean;
  unprotect: string[];
  /** Absent where nothing was allowed in advance. */
  allow?: string[];
  dropped: string[];
  retired: string[];
  judges: Judgement[];
  /** A digest of each reviewer, as it was named. */
  reviewers?: string[];
  acts: ReceiptAct[];
}

export interface LandingReceipt extends Claim {
  kind: 'landing';
  /** Null where its parts were judged under more than one version. */
  rubric: string | null;
  /** The gates that passed on the whole. */
  gates: LoopReceipt[];
  parts: LoopReceipt[];
}

/** `agent` is a kind of agent, and never a command's text, which may hold a secret. */
export interface Agent {
  agent: string;
  /** Set where there were several. It begins with `agent`. */
  panel?: string[];
  models: string[];
}

type Judgement = { passed: boolean } & (
  | { judge: 'gate'; checks: { name: string | null; passed: boolean }[] }
  | { judge: 'evidence' }
  | ({ judge: 'review'; items: { id: string; status: ItemStatus }[]; dismissed?: string[] } & Agent)
  | ({ judge: 'policy' } & Agent)
);

export interface ReceiptAct {
  kind: ActKind;
  by: string;
  target: string | null;
  signed: { text: string; signature: string } | null;
}

export interface LoopFacts extends Claim, Pick<LoopReceipt, 'kind' | 'sandbox' | 'acts' | 'reviewers'> {
  spec: LoopSpec;
  draft: JudgedDraft;
  agents: Record<'review' | 'policy', Agent>;
}

/** It is public, so it is built from chosen fields: no reason, no output, no rule and no hidden check's name. */
export function receiptOf(facts: LoopFacts): LoopReceipt {
  const { kind, id, base, outcome, spec, draft, sandbox, acts, reviewers } = facts;
  return {
    kind,
    id,
    base,
    outcome,
    rubric: draft.rubric.version,
    dir: spec.source.kind === 'repo' ? spec.source.dir : '',
    sandbox,
    allowFailing: spec.allowFailing ?? false,
    unprotect: spec.unprotect,
    allow: spec.allow,
    dropped: draft.dropped.map(({ path }) => path),
    retired: earnedBy(draft.verdicts.gate).retired,
    judges: judgements(facts),
    reviewers,
    acts,
  };
}

function judgements({ draft, agents }: LoopFacts): Judgement[] {
  const { gate, evidence, review, policy } = draft.verdicts;
  const all: Judgement[] = [];
  if (gate) {
    const checks = gate.checks.map(({ name, hidden, passed }) => ({ name: hidden ? null : name, passed }));
    all.push({ judge: 'gate', passed: gate.passed, checks });
  }
  if (evidence) all.push({ judge: 'evidence', passed: evidence.failure === null });
  if (review) {
    const items = review.items.map(({ id, status }) => ({ id, status }));
    const dismissed = dismissedIn(review).map(({ id }) => id);
    all.push({
      judge: 'review',
      passed: hasPassed(review),
      ...agents.review,
      items,
      ...(dismissed.length > 0 && { dismissed }),
    });
  }
  if (policy) all.push({ judge: 'policy', passed: hasPassed(policy), ...agents.policy });
  return all;
}

function hasPassed(verdict: ReviewVerdict): boolean {
  return withStatus(verdict, 'FAIL').length + withStatus(verdict, 'BLOCKED').length === 0;
}

export function statementOf(tree: string, predicate: Receipt): Statement {
  const subject = { name: predicate.id, digest: { gitTree: tree } };
  return { _type: STATEMENT_TYPE, subject: [subject], predicateType: PREDICATE_TYPE, predicate };
}

export interface Verification {
  verified: boolean;
  commit: string;
  tree: string;
  /** The statement that proves it. */
  receipt: Statement | null;
  /** Why no receipt does. */
  reasons: string[];
}
