export const WORKFLOW = 'reviewLoop';
export const SCHEDULE_WORKFLOW = 'scheduledLoop';
/** The type of each workflow that the ledger records beside its loops. */
export const WORKFLOW_TYPES = {
  landing: 'landLoops',
  plan: 'runPlan',
  'rubric-edit': 'rubricEdit',
  webhook: 'sendWebhook',
  watch: 'watchPullRequest',
  post: 'postFindings',
} as const;
export type WorkflowKind = keyof typeof WORKFLOW_TYPES;
/** An edit's workflow has the id of its proposal, after this. */
export const EDIT_PREFIX = 'rubric-edit:';
/** Tells a landing, a plan or a watch to look at its loops again. It decides nothing. */
export const LOOP_CHANGED_SIGNAL = 'loopChanged';
export const STATUS_QUERY = 'status';

/** The signal that carries each act. */
export const ACT_SIGNALS = {
  ship: 'shipIt',
  allow: 'allow',
  revise: 'revise',
  approve: 'approveRubric',
  reject: 'rejectRubric',
  retry: 'retry',
  dismiss: 'dismiss',
} as const;

/** Asks a loop, or an edit, to look its rubric up in the ledger again. It decides nothing. */
export const WAKE_SIGNAL = 'rubricChanged';

/** The types of a step's failure that are not retried. `runStep` turns each into a wait or an escalation. */
export const FAILURES = { limit: 'ProviderLimit', budget: 'BudgetSpent', person: 'NeedsPerson' } as const;

export const STATUS_ATTRIBUTE = 'CountersignStatus';
export const RUBRIC_ATTRIBUTE = 'CountersignRubric';

/** Model calls and checks have queues of their own, so that neither can starve the other, or a signal. */
export function taskQueues(base: string): { control: string; agents: string; checks: string } {
  return { control: base, agents: `${base}-agents`, checks: `${base}-checks` };
}

export const FIRING_ATTEMPTS = 10;

export const HEARTBEAT_MS = 2000;
/** After this many missed heartbeats, a step's worker is taken for dead. */
export const MISSED_HEARTBEATS = 5;
