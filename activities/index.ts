import { isActOnItsWay, openLoop, recordEnd, recordEscalation, recordWait, takeActs } from './bookkeeping.js';
import { check } from './check.js';
import { deliver } from './deliver.js';
import { reviewEarly } from './early-review.js';
import { finishLanding, mergeResults, prepareRepair, readQueue, settleRepair, settleTrial } from './landing.js';
import { findReadySteps, prepareStep } from './plan.js';
import { postFindings } from './post.js';
import { capture, review } from './review.js';
import { pauseLoops, resumeLoops, ruleOnDecisions } from './rubric-edit.js';
import { fireSchedule } from './schedule.js';
import { type Services, withHeartbeat } from './services.js';
import { split } from './split.js';
import { answerOnPullRequest, lookAtPullRequest } from './watch.js';
import { callWebhook } from './webhook.js';
import { write } from './write.js';

const CONTROL = {
  openLoop,
  takeActs,
  isActOnItsWay,
  recordWait,
  recordEscalation,
  recordEnd,
  deliver,
  fireSchedule,
  readQueue,
  mergeResults,
  settleTrial,
  prepareRepair,
  settleRepair,
  finishLanding,
  findReadySteps,
  prepareStep,
  pauseLoops,
  ruleOnDecisions,
  resumeLoops,
  callWebhook,
  lookAtPullRequest,
  answerOnPullRequest,
  postFindings,
};
const AGENTS = { write, review, reviewEarly, split };
const CHECKS = { check, capture };

type Step = (services: Services, input: never) => Promise<unknown>;
type Bound<Steps> = {
  [Name in keyof Steps]: Steps[Name] extends (services: Services, ...input: infer Input) => infer Result
    ? (...input: Input) => Result
    : never;
};

export type ControlActivities = Bound<typeof CONTROL>;
export type AgentActivities = Bound<typeof AGENTS>;
export type CheckActivities = Bound<typeof CHECKS>;

/** The activities of each task queue. */
export function createActivities(services: Services): {
  control: ControlActivities;
  agents: AgentActivities;
  checks: CheckActivities;
} {
  const bind = <Steps extends Record<string, Step>>(steps: Steps): Bound<Steps> =>
    Object.fromEntries(
      Object.entries(steps).map(([name, step]) => [name, (input: never) => withHeartbeat(() => step(services, input))]),
    ) as Bound<Steps>;
  return { control: bind(CONTROL), agents: bind(AGENTS), checks: bind(CHECKS) };
}
