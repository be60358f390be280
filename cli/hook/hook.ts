import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { InputError } from '../../lib/common/errors.js';
import { printable } from '../../lib/common/text.js';
import { Disk } from '../../lib/workspace/disk/disk.js';
import { checkoutAround } from '../../lib/workspace/git/repository.js';
import { readSettings } from '../../stack/settings.js';
import { isInsideLoop } from '../inside-loop.js';
import type { Terminal } from '../terminal.js';
import { type Answer, type HookEvent, parseEvent } from './event.js';
import type { Outcome } from './review.js';
import { type Checkout, type Session, taskOf, type Turn, withPrompt, withSession } from './session.js';
import { baseOf, hasWorked, type Snapshot, snapshotOf } from './snapshot.js';
import { hasOnlyRead, lengthOf } from './transcript.js';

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

async function onPrompt({ disk, event, session, root }: Context): Promise<null> {
  if (event.prompt !== null) {
    session.prompts = withPrompt(session.prompts, event.prompt);
    session.sentBack = 0;
  }
  // What has changed since the last stop is the person's own, unless a background task has run meanwhile.
  const isFresh = event.prompt !== null;
  const turn = (session.turn ??= isFresh ? turnFromNow(lengthOf(event.transcript)) : turnSinceStop(session));
  if (root === null || turn.roots.includes(root)) return null;
  session.checkouts[root] = movedOn(session.checkouts[root], await snapshotOf(disk, root));
  turn.roots.push(root);
  return null;
}

/** What is left of a review once the checkout has changed by other hands, if at all. */
function movedOn(earlier: Checkout | undefined, seen: Snapshot): Checkout {
  if (earlier?.seen.content === seen.content) return { ...earlier, seen };
  return { seen, base: earlier?.seen.head === seen.head ? earlier.base : null, standing: null };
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
      notes.push(`${other} changed too, and was not reviewed. To have it judged, run \`countersign review\` there.`);
  }
  return notes;
}

async function judge(context: Context, turn: Turn, root: string): Promise<Answer | null> {
  const { disk, event, session } = context;
  const earlier = session.checkouts[root];
  const seen = await snapshotOf(disk, root);
  if (earlier && !(await hasWorked(root, earlier.seen, seen, turn.beganAtMs))) {
    const { standing } = (session.checkouts[root] = movedOn(earlier, seen));
    return standing === null
      ? null
      : { systemMessage: `nothing has changed since the last review, so this stands: ${standing}` };
  }
  if (await hasOnlyRead(event.transcript, turn.transcriptAt)) {
    session.checkouts[root] = movedOn(earlier, seen);
    return earlier
      ? { systemMessage: 'the working tree changed, but not by this turn, so it was not reviewed.' }
      : null;
  }

  const outcome = await review(context, turn, root);
  if (outcome === null) {
    session.checkouts[root] = { seen, base: null, standing: null };
    return earlier?.standing
      ? { systemMessage: 'the change that was not approved is gone, and no other is left.' }
      : null;
  }
  const { isApproved, forAgent, forPerson, base = earlier?.base ?? null } = outcome;
  session.checkouts[root] = isApproved ? { seen, base: null, standing: null } : { seen, base, standing: forPerson };
  if (forAgent === null) return { systemMessage: forPerson };
  if (session.sentBack >= MAX_SEND_BACKS)
    return { systemMessage: `${forPerson} It has been sent back ${MAX_SEND_BACKS} times, so it is yours to decide.` };
  const systemMessage = `${forPerson} Sent back, ${++session.sentBack} of ${MAX_SEND_BACKS} times.`;
  return { decision: 'block', reason: forAgent, systemMessage };
}

async function review(context: Context, turn: Turn, root: string): Promise<Outcome | null> {
  const { terminal, disk, session, save } = context;
  const note = (loop: string | null): void => {
    session.review = { loop };
    save();
  };
  note(null);
  // Loaded only now, since the ledger's modules would double the time of a turn that changed nothing.
  const { notReviewed, reviewTree } = await import('./review.js');
  const known = Object.values(session.checkouts).map(({ seen }) => seen.head);
  const outcome = await baseOf(disk, root, { known, sinceMs: turn.beganAtMs, earlier: session.checkouts[root] }).then(
    async (target) => reviewTree(await terminal.connection(), { root, task: taskOf(session), target }, note),
    notReviewed,
  );
  session.review = null;
  return outcome;
}
