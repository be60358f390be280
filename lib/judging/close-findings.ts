import type { ReviewRequest } from '../agents/agent.js';
import { type ScratchCopies, stillShown } from './proofs.js';
import {
  claimsOf,
  defectsOf,
  hasProof,
  type Identified,
  isCoveredBy,
  isSaidAgain,
  standingIn,
  titleOf,
  withDefects,
} from './verdicts/defects.js';
import { isProven } from './verdicts/proven.js';
import type { Answer, ItemVerdict, JudgedItem, ReviewVerdict } from './verdicts/verdict.js';

// After a blind verdict, closes each earlier finding, or has it stand.

interface Closing {
  copies: ScratchCopies;
  /** The ids of the findings that owners have dismissed. */
  dismissed: Set<string>;
  /** Gives each reviewer's answer. */
  ask: (question: Pick<ReviewRequest, 'items' | 'earlier'>) => Promise<Answer[]>;
}

/** An earlier finding, with the text of the item that it falls under now. */
type Earlier = NonNullable<ReviewVerdict['proofs']>[number];

export async function closeFindings(
  blind: ReviewVerdict,
  before: ReviewVerdict[],
  { copies, dismissed, ask }: Closing,
): Promise<ReviewVerdict> {
  const proofs = proofsIn(blind, before).filter(({ defect }) => !dismissed.has(defect.id));
  const last = before.flatMap((review) => findingsIn(blind, review));
  const findings = [...last, ...proofs];
  const fresh = standingIn(blind).filter(({ defect }) => !dismissed.has(defect.id));
  /** By the id of a new finding: the earlier one that it is. */
  const repeats = new Map<string, Identified>();
  const open: Earlier[] = [];
  for (const [i, { itemText, defect }] of findings.entries()) {
    if (findings.findIndex((one) => one.defect.id === defect.id) < i || repeats.has(defect.id)) continue;
    // It has been found again word for word, so no other finding is a repeat of it.
    if (dismissed.has(defect.id) && standingIn(blind).some((one) => one.defect.id === defect.id)) continue;
    const own = proofs.flatMap((one) => (one.defect.id === defect.id ? [one.defect] : []));
    const isDismissed = dismissed.has(defect.id);
    const isStanding = !isDismissed && i < last.length;
    const now = (await stillShown(defect, own, copies)) ?? (isStanding ? unprovenPartOf(defect) : null);
    const twin = fresh
      .flatMap((one) => (one.item.text === itemText ? [one.defect] : []))
      .find(
        (one) =>
          !repeats.has(one.id) &&
          (one.id === defect.id || (isDismissed ? isCoveredBy(defect, one) : isSaidAgain(defect, one))),
      );
    if (twin) repeats.set(twin.id, now ?? { id: defect.id, reason: defect.reason });
    else if (now) open.push({ itemText, defect: now });
  }

  const others = fresh.flatMap(({ defect }) => (repeats.has(defect.id) ? [] : [defect]));
  const items = open.map(({ defect }) => ({ id: defect.id, text: titleOf(defect), nit: false, heading: null }));
  const answers =
    open.length > 0 ? await ask({ items, earlier: { findings: open.map(({ defect }) => defect), fresh: others } }) : [];
  const standing: Earlier[] = [];
  const withdrawn: ReviewVerdict['withdrawn'] = [];
  for (const one of open) {
    const { id } = one.defect;
    // A command may answer for the finding's item. If it objects to one that it has just passed, it means the finding.
    const passed = blind.items.find(({ text, status }) => text === one.itemText && status === 'PASS');
    const said = answers.map((answer) => answer.items.find((item) => item.id === id || item.id === passed?.id));
    const twin = others.find((other) => !repeats.has(other.id) && said.some((item) => item?.sameAs === other.id));
    if (twin) repeats.set(twin.id, one.defect);
    else if (stands(one.defect, said)) standing.push(one);
    else if (hasProof(one.defect)) withdrawn.push({ id, title: titleOf(one.defect), reason: said[0]?.reason ?? '' });
  }
  const kept = proofs.filter(({ defect }) => !withdrawn.some(({ id }) => id === defect.id));
  return {
    ...withEarlier(blind, repeats, standing),
    ...(withdrawn.length > 0 && { withdrawn }),
    ...(kept.length > 0 && { proofs: kept }),
  };
}

/** The findings whose proofs the next draft has to pass, mended ones too. There is one entry for each proof. */
export function earlierProofs(before: ReviewVerdict[]): Identified[] {
  return before[0] ? proofsIn(before[0], before).map(({ defect }) => defect) : [];
}

/** A review's findings, without those whose item an owner has since taken out of the rubric. */
function findingsIn(blind: ReviewVerdict, review: ReviewVerdict): Earlier[] {
  return review.items
    .filter(({ nit }) => !nit)
    .flatMap((item) =>
      defectsOf(item).flatMap((defect) => underItsItem(blind, review, { itemText: item.text, defect })),
    );
}

/** Each proof that has shown a fault so far, once. A defect that was mended may come back. */
function proofsIn(blind: ReviewVerdict, reviews: ReviewVerdict[]): Earlier[] {
  const all = reviews.flatMap((review) => [
    ...(review.proofs ?? []).flatMap((one) => underItsItem(blind, review, one)),
    ...findingsIn(blind, review).flatMap(({ itemText, defect }) =>
      claimsOf(defect)
        .filter(isProven)
        .map((claim) => ({ itemText, defect: { ...claim, id: defect.id } })),
    ),
  ]);
  return [...new Map(all.map((one) => [`${one.defect.id} ${one.defect.proof}`, one])).values()];
}

/** An item is known by its text. One with a new text in its place has been reworded. */
function underItsItem(blind: ReviewVerdict, { items }: ReviewVerdict, { itemText, defect }: Earlier): Earlier[] {
  const number = items.find(({ text }) => text === itemText)?.id;
  const isReworded = ({ id, text }: JudgedItem): boolean => id === number && !items.some((one) => one.text === text);
  const item = blind.items.find(({ text }) => text === itemText) ?? blind.items.find(isReworded);
  return item && !item.nit ? [{ itemText: item.text, defect }] : [];
}

/** What no proof speaks for. In a panel, another reviewer may have meant more than the one whose proof now passes. */
function unprovenPartOf(defect: Identified): Identified | null {
  if (!hasProof(defect)) return defect;
  const votes = (defect.votes ?? []).filter((vote) => !isProven(vote));
  return votes[0] ? { ...votes[0], id: defect.id, votes } : null;
}

/** A failing proof outranks a reviewer who overlooks the fault. It takes each one's express word to set it aside. */
function stands(defect: Identified, said: (ItemVerdict | undefined)[]): boolean {
  if (!hasProof(defect)) return said.some((item) => item !== undefined && item.status !== 'PASS');
  return !said.every((item) => item?.status === 'PASS' && item.withdraws && item.reason !== '');
}

function withEarlier(blind: ReviewVerdict, repeats: Map<string, Identified>, standing: Earlier[]): ReviewVerdict {
  const asRepeat = (defect: Identified): Identified => {
    const earlier = repeats.get(defect.id);
    if (!earlier) return defect;
    const { proof, proven, proofOutput } = earlier;
    const keepsProof = hasProof(earlier) && !hasProof(defect);
    return { ...defect, id: earlier.id, ...(keepsProof && { proof, proven, proofOutput }) };
  };
  const items = blind.items.map((item) => {
    const earlier = standing
      .filter(({ itemText }) => itemText === item.text)
      .map(({ defect }) => ({ ...defect, isEarlier: true as const }));
    const unsettled = earlier.length > 0 && item.status === 'BLOCKED' && item.reason;
    return withDefects({ ...item, ...(unsettled && { unsettled }) }, [...defectsOf(item).map(asRepeat), ...earlier]);
  });
  return { ...blind, items };
}
