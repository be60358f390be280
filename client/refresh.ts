import { InputError } from '../lib/common/errors.js';
import type { LandingRecord } from '../lib/ledger/landings.js';
import type { Db } from '../lib/ledger/ledger.js';
import { loopOf, type LoopRecord } from '../lib/ledger/loops.js';
import { post } from '../lib/ledger/outbox.js';
import { rubricAt } from '../lib/ledger/rubric-versions.js';
import { followUpId, planFollowUp, recordFollowUp, type Standing } from '../lib/shipping/follow-ups/follow-up.js';
import { hasHeadMoved, hasTargetMoved, resultBelow, sourceOf, tipsOf } from '../lib/shipping/follow-ups/tips.js';
import { stillOpen } from '../lib/shipping/forges/pull-request.js';
import type { FollowUpOptions, PullRequest, PullRequestOptions } from '../lib/shipping/forges/types.js';
import { recordChild, rubricKeyOf } from '../lib/shipping/merging/children.js';
import { FROM_THE_BASE } from '../lib/spec/contract.js';
import { reboundWarning, standingOf } from '../lib/views/wording.js';
import { isDelivered } from '../workflows/loop/status.js';
import type { Connection } from './connection.js';
import { whoAmI } from './identity.js';
import { agentOf } from './spec.js';
import { warnIfNoWorker } from './stack.js';
import { assertCanConfine } from './start.js';

// Starts the one follow-up of `pr --refresh`.

/** Null where the pull request has been judged as it is, on its target's tip. */
export async function refreshLoop(
  connection: Connection,
  last: LoopRecord,
  options: PullRequestOptions,
): Promise<string | null> {
  const ledger = await connection.ledger();
  if (last.open && last.status !== 'escalated')
    throw new InputError(`A pull request has one loop at a time, and ${standingOf(last)}`);
  const result = await resultBelow(ledger, last);
  const standing = { last, result, tips: await tipsNow(connection, last, last.pullRequest, result) };
  const cause = await causeOf(standing, !isDelivered(last));
  if (cause === null) return null;

  const followUp = await planFor(connection, standing, cause, options);
  const name = await whoAmI(connection.cwd, undefined);
  await start(connection, followUp.id, async (db) => {
    if (!(await recordFollowUp(db, followUp, { name, watch: null })))
      throw new InputError(`The pull request has just gone on from ${last.id}. See \`countersign status ${last.id}\`.`);
  });
  return followUp.id;
}

/** A landing has no writer, so a loop takes its pull request over. It runs as the landed loops did, on all their tasks. */
export async function takeOverLanding(
  connection: Connection,
  landing: LandingRecord,
  options: PullRequestOptions,
): Promise<string | null> {
  const ledger = await connection.ledger();
  const { id, landed, gates, head: commit, pullRequest: known } = landing;
  const loops = await Promise.all(landed.map(({ judgedBy }) => loopOf(ledger, judgedBy)));
  const [first] = loops;
  if (!first || new Set(loops.map(rubricKeyOf)).size > 1)
    throw new InputError(
      `The loops of ${id} have several rubrics or folders, and a follow-up has one. Land them again instead.`,
    );
  const last = {
    ...first,
    spec: { ...first.spec, task: loops.map(({ spec }) => spec.task).join('\n\n'), target: landing.spec.onto },
  };
  const judgedBy = gates[0] === undefined ? first : await loopOf(ledger, gates[0]);
  const result = {
    label: `the landing ${id}`,
    commit,
    base: landing.spec.tip,
    seen: [commit],
    judgedBy,
    isUnpushed: false,
  };
  const standing = { last, result, tips: await tipsNow(connection, last, known, result) };
  const cause = await causeOf(standing, options.watch === true);
  if (cause === null) return null;

  const planned = await planFor(connection, standing, cause, options);
  const { given } = planned.spec.contract;
  const contract = { ...planned.spec.contract, given: given && { ...given, loop: undefined, earlier: undefined } };
  const followUp = {
    ...planned,
    id: followUpId(id, 1),
    spec: { ...planned.spec, contract, continues: undefined, issue: undefined },
  };
  await start(connection, followUp.id, (db) => recordChild(db, { id: null, taskQueue: landing.taskQueue }, followUp));
  return followUp.id;
}

async function tipsNow(
  { disk, settings }: Connection,
  last: LoopRecord,
  known: PullRequest | null,
  result: Standing['result'],
): Promise<Standing['tips']> {
  const source = sourceOf(last);
  const pr = known && (await stillOpen(source, known, settings.env));
  if (!pr) throw new InputError(`${known?.url} has been merged or closed.`);
  return tipsOf(disk, source, pr, result);
}

async function causeOf({ result, tips }: Standing, isDue: boolean): Promise<string | null> {
  const reasons = [
    (await hasHeadMoved(tips, result)) && 'its new commits',
    (await hasTargetMoved(tips)) && `what ${tips.pr.onto} has gained`,
  ];
  if (reasons.some(Boolean)) return `for ${reasons.filter(Boolean).join(' and ')}`;
  return isDue ? 'as it is' : null;
}

async function planFor(
  connection: Connection,
  standing: Standing,
  text: string,
  options: PullRequestOptions,
): ReturnType<typeof planFollowUp> {
  const { last, tips } = standing;
  await assertCanConfine(connection, [last]);
  const context = {
    db: await connection.ledger(),
    disk: connection.disk,
    repository: sourceOf(last),
    target: tips.pr.onto,
  };
  const cause = { text, mergesTarget: true, requests: [], jobs: [] };
  return planFollowUp(context, standing, cause, await followUpOptionsOf(connection, last, options));
}

/** As with `continue`, a follow-up gets this shell's variables, and keeps a login that this shell says nothing of. */
export async function followUpOptionsOf(
  connection: Connection,
  { spec, standing }: LoopRecord,
  options: PullRequestOptions,
): Promise<FollowUpOptions> {
  const writer = options.writer === undefined ? undefined : agentOf(options.writer);
  const rubric = await rubricAt(await connection.ledger(), standing.version);
  const rebinding = connection.rebindingOf(
    { ...spec, pr: true, writer: writer ?? spec.writer, contract: FROM_THE_BASE },
    rubric,
  );
  if (rebinding?.changed.length) connection.progress(`warning: ${reboundWarning(rebinding)}`);
  return {
    writer,
    maxRounds: options.maxRounds,
    budgetUsd: options.budget,
    variables: rebinding?.variables ?? spec.variables,
  };
}

async function start(connection: Connection, id: string, record: (db: Db) => Promise<void>): Promise<void> {
  await connection.refreshStack();
  await (
    await connection.ledger()
  ).transaction(async (db) => {
    await record(db);
    await post(db, { kind: 'start', workflowId: id });
  });
  await warnIfNoWorker(connection);
}
