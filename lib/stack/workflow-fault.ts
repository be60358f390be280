import type { Client, WorkflowExecutionDescription } from '@temporalio/client';

/** Steps count their own failures. These activities are tried without end, to outlast an outage. */
const BOOKKEEPING = ['openLoop', 'takeActs', 'isActOnItsWay', 'recordWait', 'recordEscalation', 'recordEnd'];
const ATTEMPTS = 3;

/** Values of Temporal's WorkflowTaskFailedCause that occur in normal operation, and need no action. */
const ROUTINE_CAUSES = { unhandledCommand: 1, resetStickyQueue: 13, forceClose: 17, failoverClose: 18, reset: 20 };

/** Why a running workflow cannot go on, or null where nothing shows that. An outage or a crash is no fault. */
export async function faultOf(client: Client, workflow: WorkflowExecutionDescription): Promise<string | null> {
  return failingBookkeeping(workflow) ?? (await failingTask(client, workflow));
}

function failingBookkeeping({ raw }: WorkflowExecutionDescription): string | null {
  for (const { activityType, attempt, lastFailure } of raw.pendingActivities ?? []) {
    const name = activityType?.name ?? '';
    const thrown = lastFailure?.applicationFailureInfo;
    const isBug = thrown && thrown.type !== 'ServiceError';
    if (BOOKKEEPING.includes(name) && isBug && Number(attempt) > ATTEMPTS)
      return `The activity ${name} keeps failing: ${lastFailure.message}`;
  }
  return null;
}

/** Temporal writes a workflow task's first failure into the history, and leaves out the repeats. */
async function failingTask(client: Client, workflow: WorkflowExecutionDescription): Promise<string | null> {
  if (!workflow.raw.pendingWorkflowTask) return null;
  const { history } = await client.workflowService.getWorkflowExecutionHistoryReverse({
    namespace: client.options.namespace,
    execution: { workflowId: workflow.workflowId, runId: workflow.runId },
    maximumPageSize: 100,
  });
  const lastTask = history?.events?.find(
    (event) => event.workflowTaskCompletedEventAttributes ?? event.workflowTaskFailedEventAttributes,
  );
  const failed = lastTask?.workflowTaskFailedEventAttributes;
  if (!failed || Object.values(ROUTINE_CAUSES).includes(Number(failed.cause))) return null;
  return `Its workflow task keeps failing: ${failed.failure?.message}`;
}
