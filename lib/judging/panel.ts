import type { ReviewRequest } from '../agents/agent.js';
import type { Workspace } from '../workspace/disk/workspace.js';
import { addsNothingTo, defectsIn, isRepeatOf, withDefects } from './verdicts/defects.js';
import { combine, harshest, joinReadings } from './verdicts/panel.js';
import { isUnproven } from './verdicts/proven.js';
import type { Answer, ItemVerdict } from './verdicts/verdict.js';

// Asks each reviewer of a panel, and has it look again at the findings that its proofs did not show.

/** One reviewer of a panel, or the only one. */
export interface Panelist {
  /** The agent, as it was named. */
  name: string;
  /** Whether a program runs in its workspace, and so could load settings from there. */
  isProgram: boolean;
  ask(request: ReviewRequest, workspace: Workspace): Promise<Answer>;
  /** Runs `work`, or returns the result that an earlier attempt stored under that name. */
  once(role: ReviewRequest['role'], name: string, work: () => Promise<Answer>): Promise<Answer>;
}

interface PanelReview {
  /** One for each part of the draft, and each reading. */
  requests: ReviewRequest[];
  /** Gets a reviewer's answer, in a workspace of its own. */
  ask(panelist: Panelist, request: ReviewRequest): Promise<Answer>;
  /** Null where proofs cannot be run. */
  prove: ((answer: Answer) => Promise<Answer>) | null;
  /** Called with each answer as it arrives, and again once its proofs have run. */
  onAnswer?(answer: Answer): Promise<void>;
  /** If any reviewer fails to answer, this is called with what each has said so far. They are numbered from 1. */
  onUnfinished(reviewerNumber: number, answer: Answer): Promise<void>;
}

/** Asks all reviewers in parallel. If one fails, the others still finish, so that their answers are stored. */
export async function askPanel(panel: Panelist[], review: PanelReview): Promise<Answer> {
  const heard = panel.map(() => new Map<ReviewRequest, Answer>());
  const answers = panel.map(async (panelist, i) => {
    const readings: Answer[] = [];
    for (const request of review.requests)
      readings.push(await askAndProve(panelist, request, review, (answer) => heard[i]?.set(request, answer)));
    return { ...joinReadings(readings), reviewer: panelist.name };
  });
  const outcomes = await Promise.allSettled(answers);
  if (outcomes.some(({ status }) => status === 'rejected')) {
    for (const [i, said] of heard.entries())
      if (said.size > 0) await review.onUnfinished(i + 1, joinReadings([...said.values()]));
  }
  return combine(await Promise.all(answers));
}

/** Gives each reviewer's own answer to one question, which is stored under `name`. */
export async function askEach(
  panel: Panelist[],
  name: string,
  ask: (one: Panelist) => Promise<Answer>,
): Promise<Answer[]> {
  const answers = panel.map((one) => one.once('reviewer', name, () => ask(one)));
  await Promise.allSettled(answers);
  return Promise.all(answers);
}

/** Begins the names under which a reading's turns and answers are stored. */
export function readingOf({ isSecondReading, part }: ReviewRequest): string {
  return `${isSecondReading ? 'reading 2, ' : ''}${part ? `part ${part.number}, ` : ''}`;
}

/** `onStand` is told each time that the reviewer's answer comes to stand otherwise. */
async function askAndProve(
  panelist: Panelist,
  request: ReviewRequest,
  review: PanelReview,
  onStand: (answer: Answer) => void,
): Promise<Answer> {
  const { prove } = review;
  const once = (name: string, work: () => Promise<Answer>): Promise<Answer> =>
    panelist.once(request.role, `${readingOf(request)}${name}`, work);
  const stand = async (answer: Answer): Promise<Answer> => {
    onStand(answer);
    await review.onAnswer?.(answer);
    return answer;
  };
  const first = await stand(await once('answer', () => review.ask(panelist, request)));
  if (!prove || first.items.flatMap(defectsIn).every(({ proof }) => proof === undefined)) return first;

  const tried = await stand(await once('proofs', () => prove(first)));
  const unproven = tried.items.flatMap((item) =>
    defectsIn(item)
      .filter(isUnproven)
      .map((one) => ({ ...one, item: item.id })),
  );
  if (unproven.length === 0) return tried;

  const second = await once('second answer', () => review.ask(panelist, { ...request, unproven }));
  return stand(await once('second proofs', () => prove(reconsidered(tried, second))));
}

/** A second answer may withdraw only the findings whose proofs showed nothing. All else can only get harsher. */
function reconsidered(first: Answer, second: Answer): Answer {
  const items = first.items.map((before): ItemVerdict => {
    const now = second.items.find(({ id }) => id === before.id) ?? before;
    const [doubted, kept] = [defectsIn(before).filter(isUnproven), defectsIn(before).filter((one) => !isUnproven(one))];
    const again = defectsIn(now).filter((one) => !kept.some((other) => addsNothingTo(other, one)));
    if (doubted.length === 0) return withDefects(harshest([before, now]), [...kept, ...again]);
    // With as many findings as before, they have only been reworded.
    const gone =
      again.length < doubted.length ? doubted.filter((one) => !again.some((other) => isRepeatOf(one, other))) : [];
    const withdrawn = gone.map(({ reason }) => reason).join('\n');
    const unsettled = now.status === 'BLOCKED' && kept.length > 0 && now.reason;
    return withDefects({ ...now, ...(withdrawn && { withdrawn }), ...(unsettled && { unsettled }) }, [
      ...kept,
      ...again,
    ]);
  });
  return { ...first, items };
}
