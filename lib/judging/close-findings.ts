import type { ReviewRequest } from '../agents/agent.js';
import { type ScratchCopies, stillShown } from './proofs.js';
import {
  defectsOf,
  hasProof,
  type Identified,
  isSameDefect,
  standingIn,
  titleOf,
  withDefects,
} from './verdicts/defects.js';
import type { Answer, ItemVerdict, ReviewVerdict } from './verdicts/verdict.js';

// After a blind verdict, closes each finding of the review before it, or has it stand.

interface Closing {
  copies: ScratchCopies;
  /** Gives each reviewer's answer. */
  ask: (question: Pick<ReviewRequest, 'items' | 'earlier'>) => Promise<Answer[]>;
}

/** An earlier finding, with the text of its item, which outlasts the item's number. */
interface Open {
  itemText: string;
  defect: Identified;
}

export async function closeFindings(
  blind: ReviewVerdict,
  before: ReviewVerdict | undefined,
  { copies, ask }: Closing,
): Promise<ReviewVerdict> {
  const fresh = standingIn(blind).map(({ defect }) => defect);
  /** By the id of a new finding: the earlier one that it is. */
  const repeats = new Map<string, Identified>();
  const open: Open[] = [];
  for (const { item, defect } of standingIn(before)) {
    // An owner has taken its item out of the rubric.
    if (!blind.items.some(({ text, nit }) => text === item.text && !nit)) continue;
    const now = hasProof(defect) ? await stillShown(defect, copies) : defect;
    const twin = fresh.find((one) => !repeats.has(one.id) && (one.id === defect.id || isSameDefect(one, defect)));
    if (twin) repeats.set(twin.id, now ?? { id: defect.id, reason: defect.reason });
    else if (now) open.push({ itemText: item.text, defect: now });
  }

  const others = fresh.filter(({ id }) => !repeats.has(id));
  const items = open.map(({ defect }) => ({ id: defect.id, text: titleOf(defect), nit: false, heading: null }));
  const answers =
    open.length > 0 ? await ask({ items, earlier: { findings: open.map(({ defect }) => defect), fresh: others } }) : [];
  const standing: Open[] = [];
  const withdrawn: ReviewVerdict['withdrawn'] = [];
  for (const one of open) {
    const { id } = one.defect;
    const said = answers.map((answer) => answer.items.find((item) => item.id === id));
    const twin = others.find((other) => !repeats.has(other.id) && said.some((item) => item?.sameAs === other.id));
    if (twin) repeats.set(twin.id, one.defect);
    else if (stands(one.defect, said)) standing.push(one);
    else if (hasProof(one.defect)) withdrawn.push({ id, title: titleOf(one.defect), reason: said[0]?.reason ?? '' });
  }
  return { ...withEarlier(blind, repeats, standing), ...(withdrawn.length > 0 && { withdrawn }) };
}

/** A failing proof outranks a reviewer who overlooks the fault. It takes each one's express word to set it aside. */
function stands(defect: Identified, said: (ItemVerdict | undefined)[]): boolean {
  if (!hasProof(defect)) return said.some((item) => item !== undefined && item.status !== 'PASS');
  return !said.every((item) => item?.status === 'PASS' && item.withdraws && item.reason !== '');
}

function withEarlier(blind: ReviewVerdict, repeats: Map<string, Identified>, standing: Open[]): ReviewVerdict {
  const asRepeat = (defect: Identified): Identified => {
    const earlier = repeats.get(defect.id);
    if (!earlier) return defect;
    // The earlier proof has to be run on the next draft too.
    const { proof, proven, proofOutput, votes } = earlier;
    const keepsProof = hasProof(earlier) && !hasProof(defect);
    return { ...defect, id: earlier.id, ...(keepsProof && { proof, proven, proofOutput, votes }) };
  };
  const items = blind.items.map((item) => {
    const earlier = standing
      .filter(({ itemText }) => itemText === item.text)
      .map(({ defect }) => ({ ...defect, isEarlier: true as const }));
    const isUnsettled = earlier.length > 0 && item.status === 'BLOCKED';
    return withDefects({ ...item, ...(isUnsettled && { isUnsettled }) }, [
      ...defectsOf(item).map(asRepeat),
      ...earlier,
    ]);
  });
  return { ...blind, items };
}
