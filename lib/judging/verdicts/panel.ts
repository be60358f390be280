import { addsNothingTo, defectsIn, mergeDefects, withDefects } from './defects.js';
import type { Answer, ItemStatus, ItemVerdict, Opinion, Vote } from './verdict.js';

const SEVERITY: Record<ItemStatus, number> = { PASS: 0, BLOCKED: 1, NEEDS_HUMAN: 1, FAIL: 2 };

function isHarsher(one: Opinion, other: Opinion): boolean {
  return SEVERITY[one.status] > SEVERITY[other.status];
}

/** A panel's answer. Each item gets the harshest status that any reviewer gave it. */
export function combine(answers: (Answer & { reviewer: string })[]): Answer {
  const [first] = answers;
  if (!first) throw new Error('A panel has no reviewer.');
  if (answers.length === 1) return { items: first.items, nits: first.nits, rating: first.rating };

  const ratings = answers.flatMap(({ rating }) => rating ?? []);
  return {
    items: first.items.map(({ id }) =>
      combineItem(answers.map((answer) => ({ ...verdictIn(answer, id), reviewer: answer.reviewer }))),
    ),
    nits: [...new Set(answers.flatMap(({ nits }) => nits))],
    rating: ratings.length > 0 ? Math.min(...ratings) : null,
  };
}

/** One reviewer's answers on the parts of a draft, or from two readings of it, as one. */
export function joinReadings(answers: Answer[]): Answer {
  const [first, second] = answers;
  if (!first) throw new Error('A reviewer has read nothing.');
  if (!second) return first;
  const items = first.items.map(({ id }) => {
    const verdicts = answers.map((answer) => verdictIn(answer, id));
    const distinct = verdicts.flatMap((verdict, i) => {
      const earlier = verdicts.slice(0, i).flatMap(defectsIn);
      return defectsIn(verdict).filter((one) => !earlier.some((other) => addsNothingTo(other, one)));
    });
    const withdrawn = verdicts.flatMap((verdict) => verdict.withdrawn ?? []).join('\n');
    return withDefects({ ...harshest(verdicts), ...(withdrawn && { withdrawn }) }, distinct);
  });
  return { ...first, items, nits: [...new Set(answers.flatMap(({ nits }) => nits))] };
}

function verdictIn({ items }: Answer, id: string): ItemVerdict {
  const verdict = items.find((item) => item.id === id);
  if (!verdict) throw new Error(`A reviewer's answer lacks item ${id}.`);
  return verdict;
}

/** The harshest verdict, with the reasons of all that agree. A FAIL remembers a BLOCKED, which outlasts a dismissal. */
export function harshest<T extends ItemVerdict>(verdicts: T[]): T {
  const lead = verdicts.reduce((best, one) => (isHarsher(one, best) ? one : best));
  const agreeing = verdicts.filter(({ status }) => status === lead.status);
  const reasons = lead.status === 'PASS' ? [lead.reason] : agreeing.map(({ reason }) => reason);
  const [unsettled] = verdicts.flatMap((one) => (one.status === 'BLOCKED' ? one.reason : (one.unsettled ?? [])));
  return {
    ...lead,
    reason: [...new Set(reasons)].join('\n'),
    evidence: [...new Set(agreeing.flatMap(({ evidence }) => evidence))],
    ...(lead.status === 'FAIL' && unsettled && { unsettled }),
  };
}

function combineItem(verdicts: (ItemVerdict & Vote)[]): ItemVerdict {
  const { reviewer: _reviewer, ...lead } = harshest(verdicts);
  const item = { ...lead, votes: verdicts.map(({ id: _id, evidence: _evidence, ...vote }) => vote) };
  // A policy's rule has no findings.
  return lead.findings ? withDefects(item, mergeDefects(verdicts)) : item;
}

/** Each vote with a name that may be made public: a command's text may hold a secret. */
export function namedVotes<T extends { reviewer: string }>(votes: T[]): (T & { name: string })[] {
  const names = votes.map(({ reviewer }) => (reviewer.startsWith('command:') ? 'command' : reviewer));
  return votes.map((vote, i) => {
    const name = names[i] ?? '';
    const isShared = names.filter((one) => one === name).length > 1;
    return { ...vote, name: isShared ? `${name} (${i + 1})` : name };
  });
}

/** As in `claude FAIL, codex PASS`. Null unless a panel is split. */
export function disagreementText({ votes = [] }: Pick<ItemVerdict, 'votes'>): string | null {
  if (new Set(votes.map(({ status }) => status)).size < 2) return null;
  const each = namedVotes(votes).map(({ name, status }) => `${name} ${status}`);
  return `the reviewers disagree: ${each.join(', ')}`;
}
