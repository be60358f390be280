import { fingerprint, firstLine } from '../../common/text.js';
import { isProven } from './proven.js';
import type { Claim, Defect, JudgedItem, Opinion, ReviewVerdict } from './verdict.js';

// A reviewer's findings, one for each defect. An item fails while one of its findings stands.

export type Identified = Defect & { id: string };

/** A FAIL that lists none is one finding, made of its own fields. */
export function defectsIn(opinion: Opinion): Defect[] {
  return opinion.findings ?? (opinion.status === 'FAIL' ? [claimOf(opinion)] : []);
}

function claimOf({ reason, file, line, proof, proven, proofOutput }: Claim): Claim {
  const claim = { file, line, proof, proven, proofOutput };
  return { reason, ...Object.fromEntries(Object.entries(claim).filter(([, value]) => value !== undefined)) };
}

/** The opinion with these findings. Its own fields are those of the first that stands. */
export function withDefects<T extends Opinion>(opinion: T, findings: Defect[]): T {
  const {
    file: _file,
    line: _line,
    proof: _proof,
    proven: _proven,
    proofOutput: _output,
    findings: _old,
    ...rest
  } = opinion;
  const first = findings.find(({ dismissed }) => !dismissed);
  return {
    ...rest,
    ...(first && { status: 'FAIL', ...claimOf(first) }),
    ...(findings.length > 0 && { findings }),
  } as T;
}

export function titleOf({ title, reason }: Defect): string {
  return title ?? firstLine(/^.*?[.!?](?=\s|$)/.exec(reason)?.[0] ?? reason);
}

/** Each reviewer's own account of it. */
export function claimsOf(defect: Defect): Defect[] {
  const { votes, ...own } = defect;
  if (!votes) return [defect];
  // Its own proof is the one that failed last, which may be from another round.
  const isOwn = ({ proof }: Defect): boolean => proof !== undefined && proof === own.proof;
  if (own.proof !== undefined && !votes.some(isOwn)) return [own, ...votes];
  return votes.map((vote) => (isOwn(vote) ? { ...vote, proofOutput: own.proofOutput } : vote));
}

/** Whether a proof has shown it, and can therefore tell whether it is mended. */
export function hasProof(defect: Defect): boolean {
  return claimsOf(defect).some(isProven);
}

/** Of a text, so that neither its number nor its wrapping changes who it is. */
export function identity(text: string): string {
  return fingerprint(text.replace(/\s+/g, ' ').trim());
}

/** An item's findings, each with its id. One that has none yet gets it from what it says, and where. */
export function defectsOf(item: JudgedItem): Identified[] {
  const all = item.findings ?? (item.votes ? mergeDefects(item.votes) : defectsIn(item));
  const taken = new Set(all.flatMap(({ id }) => id ?? []));
  return all.map((defect) => {
    const { file, line, title, reason } = defect;
    let id = defect.id ?? `f-${identity([item.text, file, line, title, reason].join(' '))}`;
    while (defect.id === undefined && taken.has(id)) id = `f-${identity(id)}`;
    taken.add(id);
    return { ...defect, id };
  });
}

/** A panel's findings under one item. Those that several reviewers have found become one, which keeps all their words. */
export function mergeDefects(opinions: (Opinion & { reviewer: string })[]): Defect[] {
  const groups: { from: Set<Opinion>; votes: NonNullable<Defect['votes']> }[] = [];
  for (const opinion of opinions) {
    for (const defect of defectsIn(opinion)) {
      const isTwin = (one: Defect): boolean => isRepeatOf(one, defect) || isAlikeAtSamePlace(one, defect);
      const group = groups.find(({ from, votes }) => !from.has(opinion) && votes.some(isTwin));
      const vote = { ...defect, reviewer: opinion.reviewer };
      if (group) group.votes.push(vote);
      else groups.push({ from: new Set([opinion]), votes: [vote] });
      group?.from.add(opinion);
    }
  }
  return groups.flatMap(({ votes }) => {
    const lead = votes.find(isProven) ?? votes[0];
    // Whoever dismisses it has to see all that it stands for.
    const title = [...new Set(votes.flatMap((vote) => vote.title ?? []))].join(' / ');
    return lead ? [{ ...claimOf(lead), ...(title && { title }), votes }] : [];
  });
}

/** Whether two findings are of one defect. Two defects may share a title, so it takes more than that. */
export function isRepeatOf(a: Defect, b: Defect): boolean {
  return isSaidAgain(a, b) || (hasSameTitle(a, b) && isAtSamePlace(a, b));
}

/** Whether `later` can take the place of an earlier finding. Where only its title and line agree, the reviewer has to say. */
export function isSaidAgain(earlier: Defect, later: Defect): boolean {
  const isInSameFile = (earlier.file ?? null) === (later.file ?? null);
  return (
    hasSameProof(earlier, later) || (hasSameTitle(earlier, later) && isInSameFile && earlier.reason === later.reason)
  );
}

/** Whether `later` can be left out beside `first`. Nothing may be lost by that: no place, reason or proof. */
export function addsNothingTo(first: Defect, later: Defect): boolean {
  const saysTheSame = hasSameProof(first, later) || (first.reason === later.reason && later.proof === undefined);
  return isAtSamePlace(first, later) && hasSameTitle(first, later) && saysTheSame;
}

/** A dismissal must not pass to another defect. Only its proof can show that one at another line has just moved. */
export function isCoveredBy(dismissed: Defect, later: Defect): boolean {
  const hasMoved =
    hasSameProof(dismissed, later) && hasSameTitle(dismissed, later) && dismissed.reason === later.reason;
  return addsNothingTo(dismissed, later) || hasMoved;
}

function isAtSamePlace(a: Defect, b: Defect): boolean {
  return (a.file ?? null) === (b.file ?? null) && (a.line ?? null) === (b.line ?? null);
}

function hasSameProof(a: Defect, b: Defect): boolean {
  return a.proof !== undefined && a.proof.trim() === b.proof?.trim();
}

function hasSameTitle(a: Defect, b: Defect): boolean {
  return wordsIn(a.title ?? a.reason).join() === wordsIn(b.title ?? b.reason).join();
}

/** One line may hold two defects, so the titles have to share half of their words too. */
function isAlikeAtSamePlace(a: Defect, b: Defect): boolean {
  if (!a.file || !a.line || !isAtSamePlace(a, b)) return false;
  const [ofA, ofB] = [new Set(wordsIn(titleOf(a))), new Set(wordsIn(titleOf(b)))];
  return [...ofA].filter((word) => ofB.has(word)).length >= new Set([...ofA, ...ofB]).size / 2;
}

function wordsIn(text: string): string[] {
  return text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
}

/** The findings that block, each with its item. */
export function standingIn(review: ReviewVerdict | undefined): { item: JudgedItem; defect: Identified }[] {
  const blocking = (review?.items ?? []).filter(({ nit }) => !nit);
  return blocking.flatMap((item) => defectsOf(item).flatMap((defect) => (defect.dismissed ? [] : [{ item, defect }])));
}

/** The verdict as it stands once an owner has dismissed these findings, by id. */
export function withDismissals(review: ReviewVerdict, dismissals: Map<string, Defect['dismissed']>): ReviewVerdict {
  const items = review.items.map((item): JudgedItem => {
    const defects = defectsOf(item);
    if (!defects.some(({ id }) => dismissals.has(id))) return item;
    const unsettled = item.unsettled ?? item.votes?.find(({ status }) => status === 'BLOCKED')?.reason;
    const cleared = {
      ...item,
      status: unsettled ? 'BLOCKED' : 'PASS',
      reason: unsettled ?? 'An owner has dismissed its findings.',
    } as const;
    return withDefects(
      cleared,
      defects.map((one) => (dismissals.has(one.id) ? { ...one, dismissed: dismissals.get(one.id) } : one)),
    );
  });
  return { ...review, items };
}

export function dismissedIn(review: ReviewVerdict | undefined): (Identified & Required<Pick<Defect, 'dismissed'>>)[] {
  return (review?.items ?? [])
    .flatMap(defectsOf)
    .flatMap(({ dismissed, ...one }) => (dismissed ? [{ ...one, dismissed }] : []));
}
