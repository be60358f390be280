import { workflowInfo } from '@temporalio/workflow';

// Temporal's own limits are 51,200 events and 10,000 signals, but a busy worker must replay a history within 10 s.
const LONG_EVENTS = 1000;
const FLOODED_EVENTS = 2000;

/** Whether it is time to continue as new. */
export function isHistoryLong(): boolean {
  const { continueAsNewSuggested, historyLength } = workflowInfo();
  return continueAsNewSuggested || historyLength > LONG_EVENTS;
}

/** Only a flood of signals gets this far. The run then gives up its step and only takes acts; the next run goes on. */
export function isHistoryFlooded(): boolean {
  return workflowInfo().historyLength > FLOODED_EVENTS;
}
