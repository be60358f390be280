import { fingerprint, firstLine } from '../common/text.js';
import type { CheckResult, GateVerdict, Judge, JudgedItem, ReviewVerdict, Verdicts } from './verdict.js';

export interface Finding {
  /** The same in every round, and under every rubric version that keeps the check or the item's text. */
  id: string;
  blocking: boolean;
  /** For people: it may quote the policy or name a hidden check. */
  text: string;
  /** All that the writer is told. Null for what it is not told at all. */
  forWriter: string | null;
}

export type FindingState = 'new' | 'repeated' | 'returned';

export const UNCHANGED: Finding = {
  id: 'draft:unchanged',
  blocking: true,
  text: 'The draft is the same as the base.',
  forWriter: 'The draft is the same as the base: the task has not been done.',
};

export function findingsOf({ gate, evidence, review, policy }: Verdicts): Finding[] {
  const capture = evidence?.failure;
  return [
    ...(gate ? gateFindings(gate) : []),
    ...(capture ? [commandFinding('evidence', `The capture fails on this draft: ${capture.problem}`, capture)] : []),
    ...(review ? reviewFindings(review) : []),
    ...(policy?.items ?? []).filter((rule) => rule.status === 'FAIL').map(ruleFinding),
  ];
}

function gateFindings(gate: GateVerdict): Finding[] {
  if (gate.setupFailure) return [commandFinding('setup', `setup: ${gate.setupFailure.problem}`, gate.setupFailure)];
  // A check may fail under a gate that passes: the threshold forgives it.
  return gate.checks
    .filter((check) => !check.passed)
    .flatMap((check) => checkFindings(check).map((finding) => ({ ...finding, blocking: !gate.passed })));
}

function checkFindings(check: CheckResult): Finding[] {
  const id = `check:${check.name}`;
  const text = `${check.name}: ${check.problem}`;
  if (check.hidden) return [{ id, blocking: true, text, forWriter: 'A hidden check failed.' }];
  const tests = check.failedTests.map((test) => ({
    id: `test:${check.name}:${test.id}`,
    blocking: true,
    text: `${check.name}: ${test.id}: ${firstLine(test.message, 200)}`,
    forWriter: `${check.name}: the test "${test.id}" did not pass: ${test.message}`,
  }));
  return [commandFinding(id, text, check), ...tests];
}

function commandFinding(id: string, text: string, { excerpt }: { excerpt: string }): Finding {
  return { id, blocking: true, text, forWriter: excerpt.trim() ? `${text}\nIts output:\n${excerpt}` : text };
}

function reviewFindings(review: ReviewVerdict): Finding[] {
  const items = review.items
    .filter((item) => item.status === 'FAIL')
    .map((item) => ({
      id: `item:${identity(item.text)}`,
      blocking: !item.nit,
      text: `Item ${item.id} (${firstLine(item.text)}): ${item.reason}`,
      forWriter: `The reviewer failed this item: ${item.text}\nReason: ${item.reason}`,
    }));
  const nits = [...new Set(review.nits)].map((text) => ({
    id: `nit:${identity(text)}`,
    blocking: false,
    text,
    forWriter: text,
  }));
  return [...items, ...nits];
}

function ruleFinding(rule: JudgedItem): Finding {
  return {
    id: `policy:${identity(rule.text)}`,
    blocking: !rule.nit,
    text: `Policy rule ${rule.id} (${firstLine(rule.text, 300)}): ${rule.reason}`,
    forWriter: rule.maskedReason === undefined ? null : `A policy rejects this: ${rule.maskedReason}`,
  };
}

/** Of an item's text, so that neither its number nor its wrapping changes who it is. */
export function identity(text: string): string {
  return fingerprint(text.replace(/\s+/g, ' ').trim());
}

/** Only a finding that a judge had cleared can return. `open` are those that none has; `earlier` all that there were. */
export function stateOf(id: string, open: Finding[], earlier: Finding[]): FindingState {
  if (open.some((finding) => finding.id === id)) return 'repeated';
  return earlier.some((finding) => finding.id === id) ? 'returned' : 'new';
}

/** A finding as it may be shown outside the ledger, in a commit or a report: never in the policy's words. */
export function publicText({ id, text }: Pick<Finding, 'id' | 'text'>): string {
  return id.startsWith('policy:') ? text.replace(/ \(.*$/s, ' failed.') : text;
}

/** The judge that a finding comes from. */
export function judgeOf(findingId: string): Judge {
  const [kind] = findingId.split(':');
  if (kind === 'item' || kind === 'nit') return 'review';
  return kind === 'policy' || kind === 'evidence' ? kind : 'gate';
}
