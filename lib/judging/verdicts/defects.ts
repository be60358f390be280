import { fingerprint, firstLine } from '../../common/text.js';
import { type Claim, type Defect, isProven, type JudgedItem, type Opinion, type ReviewVerdict } from './verdict.js';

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
  return defect.votes ?? [defect];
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
    let id = defect.id ?? `f-${identity(`${item.text} ${defect.file ?? ''} ${defect.title ?? defect.reason}`)}`;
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
      const isTwin = (one: Defect): boolean => isSameDefect(one, defect) || isAtSamePlace(one, defect);
      const group = groups.find(({ from, votes }) => !from.has(opinion) && votes.some(isTwin));
      const vote = { ...defect, reviewer: opinion.reviewer };
      if (group) group.votes.push(vote);
      else groups.push({ from: new Set([opinion]), votes: [vote] });
      group?.from.add(opinion);
    }
  }
  return groups.flatMap(({ votes }) => {
    const lead = votes.find(isProven) ?? votes[0];
    return lead ? [{ ...claimOf(lead), ...(lead.title !== undefined && { title: lead.title }), votes }] : [];
  });
}

export function isSameDefect(a: Defect, b: Defect): boolean {
  const wordsOf = ({ title, reason }: Defect): string =>
    (title ?? reason)
      .toLowerCase()
      .replace(/[^\p{L}\p{N}]+/gu, ' ')
      .trim();
  const hasSameProof = a.proof !== undefined && a.proof.trim() === b.proof?.trim();
  return hasSameProof || (wordsOf(a) === wordsOf(b) && (a.file ?? null) === (b.file ?? null));
}

function isAtSamePlace(a: Defect, b: Defect): boolean {
  return Boolean(a.file && a.line) && a.file === b.file && a.line === b.line;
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
    const isUnsettled = item.isUnsettled ?? item.votes?.some(({ status }) => status === 'BLOCKED');
    const cleared = {
      ...item,
      status: isUnsettled ? 'BLOCKED' : 'PASS',
      reason: 'An owner has dismissed its findings.',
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
