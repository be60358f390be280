import { existsSync, realpathSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { InputError } from '../../lib/common/errors.js';
import { printable } from '../../lib/common/text.js';
import { Disk } from '../../lib/workspace/disk/disk.js';
import { pinTarget, targetSince } from '../../lib/workspace/git/compare.js';
import { checkoutAround, userGit, worktreesOf } from '../../lib/workspace/git/repository.js';
import { readSettings } from '../../stack/settings.js';
import { isInsideLoop } from '../inside-loop.js';
import type { Terminal } from '../terminal.js';
import { type Answer, type HookEvent, parseEvent } from './event.js';
import type { Outcome } from './review.js';
import { type Checkout, type Known, type Session, taskOf, type Turn, withPrompt, withSession } from './session.js';
import { baseOf, commitsSince, hasWorked, type Snapshot, snapshotOf } from './snapshot.js';
import { hasOnlyRead, lengthOf } from './transcript.js';
import { heldBy, inTree, tipsOf, unapprovedWork } from './unapproved.js';

// A prompt notes how the checkout stands, and a stop has it reviewed if the turn has changed that.

const MAX_SEND_BACKS = 3;

interface Context {
  terminal: Terminal;
  disk: Disk;
  event: HookEvent;
  session: Session;
  save: () => void;
  /** Null outside any repository. */
  root: string | null;
}

/** Null where there is nothing to say. */
export async function answerEvent(terminal: Terminal, input: string): Promise<Answer | null> {
  if (isInsideLoop(process.env)) return null;
  const event = parseEvent(input);
  if (!existsSync(event.cwd)) throw new InputError(`There is no folder ${event.cwd}.`);
  const { home } = readSettings(process.env);
  const root = await checkoutAround(join(realpathSync(event.cwd), 'any'));
  const disk = new Disk(home);
  return withSession(home, event.session, async (session, save) => {
    const context = { terminal, disk, event, session, save, root };
    const notes = await endCutReview(context);
    const answer = await (event.name === 'Stop' ? onStop(context, notes) : onPrompt(context));
    if (answer) notes.unshift(answer.systemMessage);
    return notes.length > 0 ? { ...answer, systemMessage: `Countersign: ${printable(notes.join('\n'))}` } : null;
  }).finally(() => disk.close());
}

async function endCutReview({ terminal, session }: Context): Promise<string[]> {
  if (!session.review) return [];
  const { loop } = session.review;
  session.review = null;
  if (loop !== null) await (await import('./review.js')).close(await terminal.connection(), loop);
  return ['The last review was cut short, so that work has not been approved yet.'];
}

async function onPrompt(context: Context): Promise<null> {
  const { disk, event, session, root } = context;
  if (event.prompt !== null) {
    session.prompts = withPrompt(session.prompts, event.prompt);
    session.sentBack = 0;
  }
  // What has changed since the last stop is the person's own, unless a background task has run meanwhile.
  const isFresh = event.prompt !== null;
  const turn = (session.turn ??= isFresh ? turnFromNow(lengthOf(event.transcript)) : turnSinceStop(session));
  if (root === null || turn.roots.includes(root)) return null;
  session.checkouts[root] = movedOn(session.checkouts[root], await snapshotOf(disk, root));
  Object.assign(await knownOf(context, root), await placesIn(root));
  turn.roots.push(root);
  return null;
}

async function placesIn(root: string): Promise<Pick<Known, 'tips' | 'worktrees'>> {
  return { tips: await tipsOf(root), worktrees: (await worktreesOf(root)).map(({ path }) => path) };
}

async function knownOf({ event, session }: Context, root: string): Promise<Known> {
  const gitDir = realpathSync(resolve(root, await userGit(root, ['rev-parse', '--git-common-dir'])));
  // Later on, the folder is the agent's choice.
  const isFirst = event.prompt !== null && session.lastStop === undefined;
  const folder = isFirst ? relative(root, realpathSync(event.cwd)) : undefined;
  const known = (session.repositories[gitDir] ??= { folder, unapproved: [], ...(await placesIn(root)) });
  known.target ??= await pinTarget(root);
  return known;
}

/** Work of the turn that the checkout does not hold: on another branch, or in a new worktree. */
async function elsewhere(context: Context, turn: Turn, root: string): Promise<string[]> {
  const known = await knownOf(context, root);
  const now = await placesIn(root);
  const notes: string[] = [];
  for (const [branch, head] of Object.entries(now.tips)) {
    if (head === known.tips[branch]) continue;
    const [oldest] = await commitsSince(root, head, ['HEAD', ...Object.values(known.tips)], turn.beganAtMs);
    if (!oldest) continue;
    if (oldest[1]) known.unapproved.push(await unapprovedWork(root, { base: oldest[1], head, branch }));
    notes.push(`the branch ${branch} has new commits, which were not reviewed. Run \`countersign review ${branch}\`.`);
  }
  for (const other of now.worktrees.filter((one) => one !== root && !known.worktrees.includes(one)))
    if (existsSync(join(other, '.git')) && !(await snapshotOf(context.disk, other)).isClean)
      notes.push(leftNote(other));
  Object.assign(known, now);
  return notes;
}

function leftNote(root: string): string {
  return `${root} changed too, and was not reviewed. To have it judged, run \`countersign review\` there.`;
}

/** What is left of a review once the checkout has changed by other hands, if at all. */
function movedOn(earlier: Checkout | undefined, seen: Snapshot): Checkout {
  if (earlier?.seen.content === seen.content) return { ...earlier, seen };
  return { seen, standing: null };
}

function turnFromNow(transcriptAt: number | null, roots: string[] = []): Turn {
  return { roots, beganAtMs: Date.now(), transcriptAt };
}

/** For work that no message of the person's began. */
function turnSinceStop({ lastStop }: Session): Turn {
  return lastStop ?? turnFromNow(null);
}

async function onStop(context: Context, notes: string[]): Promise<Answer | null> {
  const { event, session, root } = context;
  const turn = (session.turn ??= turnSinceStop(session));
  notes.push(...(await leftBehind(context, turn)));
  if (root !== null) notes.push(...(await elsewhere(context, turn, root)));
  const next = turnFromNow(null, root === null ? [] : [root]);
  const answer = root === null ? outsideRepository(context) : await judge(context, turn, root);
  session.lastStop = next;
  session.turn = answer?.decision || event.hasAgentsAtWork ? next : null;
  return answer;
}

function outsideRepository({ event: { cwd }, session }: Context): Answer | null {
  if (session.unreviewable.includes(cwd)) return null;
  session.unreviewable.push(cwd);
  return { systemMessage: `git finds no repository around ${cwd}, so work there is not reviewed.` };
}

async function leftBehind({ disk, session, root }: Context, turn: Turn): Promise<string[]> {
  const notes: string[] = [];
  for (const other of turn.roots.filter((one) => one !== root && existsSync(join(one, '.git')))) {
    const before = session.checkouts[other]?.seen;
    if (before && (await hasWorked(other, before, await snapshotOf(disk, other), turn.beganAtMs)))
      notes.push(leftNote(other));
  }
  return notes;
}

async function judge(context: Context, turn: Turn, root: string): Promise<Answer | null> {
  const { disk, event, session } = context;
  const earlier = session.checkouts[root];
  const seen = await snapshotOf(disk, root);
  const known = await knownOf(context, root);
  const held = await heldBy(root, known.unapproved, seen.head, seen.branch);
  const hasMovedUnapproved = held.length > 0 && earlier?.seen.content !== seen.content;
  if (earlier && !hasMovedUnapproved && !(await hasWorked(root, earlier.seen, seen, turn.beganAtMs))) {
    const { standing } = (session.checkouts[root] = movedOn(earlier, seen));
    if (standing !== null)
      return { systemMessage: `nothing has changed since the last review, so this stands: ${standing}` };
    const remains = (await inTree(disk, root, known.unapproved)).length > 0;
    return remains ? { systemMessage: 'the working tree still has work that was not approved.' } : null;
  }
  if (await hasOnlyRead(event.transcript, turn.transcriptAt)) {
    session.checkouts[root] = movedOn(earlier, seen);
    return earlier
      ? { systemMessage: 'the working tree changed, but not by this turn, so it was not reviewed.' }
      : null;
  }

  const isUnseen = Object.keys(session.checkouts).length === 0;
  const outcome = await review(context, turn, root, seen);
  if (outcome === null || outcome.isApproved) {
    // Another branch may hold more of its work than this one took.
    const taken = held.filter(({ branch, head }) => branch !== seen.branch && head !== seen.head);
    const ahead = await Promise.all(
      taken.map(({ head }) => userGit(root, ['rev-list', '-1', `${seen.head}..${head}`, '--'], [128])),
    );
    const others = known.unapproved.filter((work) => !held.includes(work));
    const judged = outcome ? await inTree(disk, root, others) : [];
    // What has only gone may come back, as from a stash.
    const gone = outcome ? [] : held.map((work) => ({ ...work, head: work.base, branch: null }));
    known.unapproved = [
      ...others.filter((work) => !judged.includes(work)),
      ...taken.filter((_, i) => ahead[i]),
      ...gone,
    ];
  }
  if (outcome === null) {
    session.checkouts[root] = { seen, standing: null };
    if (isUnseen) return { systemMessage: 'no prompt came before this stop, so what is committed was not reviewed.' };
    return earlier?.standing
      ? { systemMessage: 'the change that was not approved is gone, and no other is left.' }
      : null;
  }
  const { isApproved, forAgent, forPerson, base } = outcome;
  session.checkouts[root] = { seen, standing: isApproved ? null : forPerson };
  if (!isApproved && base)
    known.unapproved.push(await unapprovedWork(root, { base, head: seen.head, branch: seen.branch }, disk));
  if (forAgent === null) return { systemMessage: forPerson };
  if (session.sentBack >= MAX_SEND_BACKS)
    return { systemMessage: `${forPerson} It has been sent back ${MAX_SEND_BACKS} times, so it is yours to decide.` };
  const systemMessage = `${forPerson} Sent back, ${++session.sentBack} of ${MAX_SEND_BACKS} times.`;
  return { decision: 'block', reason: forAgent, systemMessage };
}

async function review(context: Context, turn: Turn, root: string, seen: Snapshot): Promise<Outcome | null> {
  const { terminal, disk, session, save } = context;
  const note = (loop: string | null): void => {
    session.review = { loop };
    save();
  };
  note(null);
  // Loaded only now, since the ledger's modules would double the time of a turn that changed nothing.
  const { notReviewed, reviewTree } = await import('./review.js');
  const known = Object.values(session.checkouts).map((checkout) => checkout.seen.head);
  const { unapproved, folder, target: pinned } = await knownOf(context, root);
  const past = { known, sinceMs: turn.beganAtMs, seen, unapproved, onto: await targetSince(root, pinned) };
  const outcome = await baseOf(disk, root, past).then(async (target) => {
    const found = await reviewTree(await terminal.connection(), { root, folder, task: taskOf(session), target }, note);
    // Work for which no loop began is not approved either.
    const base = found?.base ?? (await userGit(root, ['merge-base', 'HEAD', target ?? pinned ?? 'HEAD'], [1, 128]));
    return found && { ...found, base };
  }, notReviewed);
  session.review = null;
  return outcome;
}
