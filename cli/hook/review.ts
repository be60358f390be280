import { cancel } from '../../client/acts.js';
import { checkChange } from '../../client/check-change.js';
import type { Connection } from '../../client/connection.js';
import {
  type AgentsJob,
  folderFor,
  isLoopOpen,
  OnlyRubricChanged,
  prepareForAgent,
  progressOf,
} from '../../client/for-agent.js';
import { readLoop } from '../../client/loops.js';
import { startLoops } from '../../client/start.js';
import { messageOf, NothingToJudge } from '../../lib/common/errors.js';
import { clip, firstLine, formatDuration, plural, some } from '../../lib/common/text.js';
import { HIDDEN_CHECK_FAILED } from '../../lib/judging/verdicts/findings.js';
import { findingsForWriter } from '../../lib/views/for-writer.js';
import type { Loop, Round } from '../../lib/views/loop.js';
import { defaultTarget } from '../../lib/workspace/git/compare.js';
import { findRepository, userGit } from '../../lib/workspace/git/repository.js';
import { REASON_TEXTS } from '../../workflows/loop/status.js';

// One review for the hook, which leaves no loop open.

export interface Outcome {
  isApproved: boolean;
  /** What the agent has to mend, in a writer's words alone. */
  forAgent: string | null;
  forPerson: string;
  /** The commit that the work was compared with, where a loop began. */
  base?: string | null;
}

type Job = Omit<AgentsJob, 'purpose'>;

/** Less than the plugin gives the hook, so that there is time to say so. */
const DEADLINE_MS = 28 * 60_000;
const STOP_SIGNALS = ['SIGTERM', 'SIGINT', 'SIGHUP'] as const;
const INTERRUPTED = new Error('The hook was stopped before the review had ended.');

/** Null where the tree has no change to judge. It throws only if the hook is told to stop. */
export async function reviewTree(
  connection: Connection,
  job: Job,
  onLoop: (id: string) => void,
): Promise<Outcome | null> {
  const stop = new AbortController();
  const { signal } = stop;
  for (const name of STOP_SIGNALS) process.on(name, () => stop.abort(INTERRUPTED));
  setTimeout(() => stop.abort(), DEADLINE_MS).unref();
  let outcome: Outcome;
  let isChecked = false;
  try {
    const loop = await runLoop(connection, job, signal, onLoop);
    outcome = { ...outcomeOf(loop), base: loop.base.commit };
    isChecked = Boolean(loop.rounds.at(-1)?.gate);
  } catch (error) {
    if (error instanceof NothingToJudge) return null;
    if (error instanceof OnlyRubricChanged) return notReviewed(error);
    outcome = notReviewed(error);
  }
  if (!isChecked && !signal.aborted) outcome = await withChecksAlone(connection, job, signal, outcome);
  if (signal.reason === INTERRUPTED) throw INTERRUPTED;
  return outcome;
}

/** Should the hook be killed outright, its review closes by itself after waiting this long. */
const WAIT_MS = 10_000;

/** Gives the loop as it stood before it was closed. */
async function runLoop(
  connection: Connection,
  job: Job,
  signal: AbortSignal,
  onLoop: (id: string) => void,
): Promise<Loop> {
  const prepared = await prepareForAgent(connection, { ...job, purpose: 'review' });
  const { id } = prepared;
  prepared.spec.contract = { ...prepared.spec.contract, trustsManifests: true, waitForMs: WAIT_MS };
  signal.throwIfAborted();
  onLoop(id);
  connection.followsItsStart = true;
  try {
    await startLoops(connection, [prepared]);
    for await (const { status } of progressOf(connection, id, signal)) if (status !== 'running') break;
    return await readLoop(connection, id);
  } finally {
    await close(connection, id);
  }
}

/** A request to cancel is in the ledger before anything can fail for want of a worker, and is carried out when one comes. */
export async function close(connection: Connection, id: string): Promise<void> {
  try {
    if (await isLoopOpen(connection, id)) await cancel(connection, id, { as: 'countersign hook' });
  } catch (error) {
    connection.progress(messageOf(error));
  }
}

export function notReviewed(error: unknown): Outcome {
  // A hook takes no options.
  const why = messageOf(error).replace(/with --writer \w+ --reviewer, or in /, 'in the committed ');
  return { isApproved: false, forAgent: null, forPerson: `not reviewed. ${clip(why, 2000)}` };
}

/** Where no loop got as far as the checks, as for want of a key, they run as `countersign check --base` runs them. */
async function withChecksAlone(
  connection: Connection,
  job: Job,
  signal: AbortSignal,
  outcome: Outcome,
): Promise<Outcome> {
  const { settings, progress } = connection;
  const { root, target } = job;
  try {
    const base = target ?? (await defaultTargetOf(root));
    const dir = await folderFor(connection, { ...job, purpose: 'review' });
    const { checks, setup, gate, gaps } = await checkChange(
      { base, dir },
      { env: settings.env, cwd: root, signal, progress },
    );
    const failures = [
      ...(setup ? [`setup: ${setup.problem}\n${setup.output}`] : []),
      ...checks.filter(({ passed }) => !passed).map(({ name, problem, output }) => `${name}: ${problem}\n${output}`),
      ...gaps.filter((gap) => gap === HIDDEN_CHECK_FAILED),
    ];
    const findings = gate === 'failed' ? failures.map((text) => ({ forWriter: text.trim(), blocking: true })) : [];
    const forPerson = `${outcome.forPerson} The checks alone were run: ${gate}.`;
    return { ...outcome, forAgent: sendBack(findings), forPerson };
  } catch (error) {
    const why = clip(messageOf(error), 2000);
    return outcome.forPerson.includes(why)
      ? outcome
      : { ...outcome, forPerson: `${outcome.forPerson} Nor could the checks be run: ${why}` };
  }
}

async function defaultTargetOf(root: string): Promise<string> {
  const repository = await findRepository('.', root);
  const branch = await userGit(root, ['branch', '--show-current']);
  return (await defaultTarget(repository, branch || null)).name;
}

function outcomeOf(loop: Loop): Outcome {
  const { id, status } = loop;
  if (status === 'approved') return { isApproved: true, forAgent: null, forPerson: `approved (${id}).` };
  const round = loop.rounds.at(-1);
  // A change to a locked path may be the person's own, so it is theirs to hear of.
  const findings = (round?.findings ?? []).filter(({ kind, blocking }) => blocking && kind !== 'dropped');
  const guarded = loop.request?.paths ?? round?.guarded ?? [];
  const sentences = [
    'not approved.',
    findings.length > 0 && `The review has ${plural(findings.length, 'blocking finding')}.`,
    findings.length === 0 && round?.gate === 'passed' && 'The checks pass.',
    guarded.length > 0 && `The change to ${some(guarded)} is guarded, so only an owner can allow it.`,
    round?.dropped.length && `It was judged without its change to ${some(round.dropped)}, which is locked.`,
    whyUnfinished(loop),
    `See \`countersign status ${id}\`.`,
    status === 'waiting' && 'To take it up, run `countersign review`.',
  ];
  return { isApproved: false, forAgent: sendBack(findings), forPerson: sentences.filter(Boolean).join(' ') };
}

function whyUnfinished({ status, reason, detail }: Loop): string | null {
  if (status === 'running') return `The review was given up after ${formatDuration(DEADLINE_MS)}.`;
  if (reason === null) return `The review ended as ${status}.`;
  if (reason === 'cap' || reason === 'permission') return null;
  // Elsewhere the detail may quote the policy.
  if (reason === 'error' || reason === 'limit') return `A step failed: ${firstLine(detail ?? '', 500)}`;
  return `It stopped because ${REASON_TEXTS[reason]}.`;
}

function sendBack(all: Pick<Round['findings'][number], 'forWriter' | 'blocking'>[]): string | null {
  const { findings, findingsLeftOut } = findingsForWriter(all);
  if (findings.length === 0) return null;
  return [
    'Countersign has reviewed the working tree, and these findings stand against it. Mend their causes, and do not weaken a test or a check. ' +
      'If one is wrong, or is no part of what you were asked for, leave it and say so.',
    ...findings.map(({ text }) => text),
    ...(findingsLeftOut > 0 ? [`${findingsLeftOut} more are left out.`] : []),
  ].join('\n\n');
}
