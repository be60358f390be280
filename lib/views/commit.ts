import { clip, firstLine, printable } from '../common/text.js';
import { passes } from '../loop/summary.js';
import { type Replaced, replacedBy } from '../types/contract.js';
import type { Dropped } from '../types/draft.js';
import type { LoopSpec } from '../types/options.js';
import { nextJudge, summarize } from '../verdicts/summarize.js';
import { retiredBy, withStatus } from '../verdicts/verdict.js';
import type { Act } from './loop.js';
import { findingsAgainst, type JudgedDraft } from './rounds.js';
import { headed, subjectOf } from './subject.js';
import { shortfall } from './wording.js';

export interface Delivered {
  loopId: string;
  spec: Pick<LoopSpec, 'task' | 'isTaskInferred' | 'contract' | 'continues'>;
  status: 'approved' | 'overridden';
  draft: JudgedDraft;
  ship: Act | null;
  /** The shipper's own subject and body. */
  message: string | null;
  /** What the writer said of this draft, where it finished. */
  summary: string | null;
  /** What owners have added to the task. */
  notes: string[];
  /** The guarded paths that an owner allowed it to change. */
  allowed: string[];
  /** New files that the base's ignore rules kept out of the draft. */
  ignored: Dropped[];
}

const TASK_CHARS = 4000;

/** A person's or the writer's words, then what a reader must know whoever wrote those, then the trailers. */
export function commitMessage(delivered: Delivered): string {
  const { draft, message, allowed, ignored } = delivered;
  const words = [...(message === null ? account(delivered) : [message.trim()]), ...shipping(delivered)];
  const paragraphs = [
    ...words.map(withoutTrailers),
    listed('Findings that stood:', whatStood(draft)),
    listed('Guarded changes that an owner allowed:', allowed),
    listed(
      'Tests that this retires:',
      retiredBy(draft.verdicts.gate).map(({ id }) => id),
    ),
    listed(
      'Changes that were dropped:',
      [...draft.dropped, ...ignored].map(({ path, reason }) => `${path} (${reason})`),
    ),
    trailers(delivered).join('\n'),
  ];
  return `${printable(paragraphs.filter(Boolean).join('\n\n'))}\n`;
}

/** The subject, and the paragraphs that say what was done and why. */
function account(delivered: Delivered): string[] {
  const { spec, summary, notes } = delivered;
  const { given } = spec.contract;
  const replaced = replacedBy(spec.contract);
  if (replaced) return accountOfRepair(replaced.message, summary);
  const own = summary === null ? null : headed(summary);
  const subject = own?.subject ?? fallbackSubject(delivered);
  const task = spec.task.trim();
  // The commits below a repair tell the task already.
  const isTaskTold = spec.isTaskInferred || task.replace(/\.$/, '') === subject;
  return [
    subject,
    own?.body ?? (summary?.includes(' ') ? summary : ''),
    given?.isForeign && !given.isCommitted ? 'This also holds changes that no commit had.' : '',
    isTaskTold ? '' : `Task: ${clip(task, TASK_CHARS)}`,
    ...notes.filter((note) => note.trim() !== subject).map((note) => `Asked since: ${note.trim()}`),
  ];
}

/** A repair takes the place of a commit, so it keeps that one's words. */
function accountOfRepair(message: string, summary: string | null): string[] {
  const words = message.trim().replace(/\n\nCountersign-Loop: .*(\n[\w-]+: .*)*$/, '');
  return [words, `Repaired to fit the commits before it${summary?.includes(' ') ? `: ${summary}` : '.'}`];
}

function fallbackSubject({ spec, notes, draft }: Delivered): string {
  const isOnTop = Boolean(spec.contract.given?.onTopOf);
  const note = notes.at(-1);
  if (isOnTop && note !== undefined) return subjectOf(note);
  if (isOnTop && draft.round > 1) return 'Mend what the review found';
  if (!spec.isTaskInferred) return subjectOf(spec.task);
  return draft.dropped.length > 0 ? 'Take out changes to locked paths' : 'Commit the reviewed changes';
}

function shipping({ status, draft, ship }: Delivered): string[] {
  const passed = passes(summarize(draft.draft, draft.rubric, draft.verdicts, draft.dropped));
  const why = shortfall({ passed, sentBack: draft.sentBack });
  return [
    status === 'overridden' ? `Shipped by ${shipper(ship)} from round ${draft.round}, although ${why}.` : '',
    ship?.note ? `Note: ${ship.note}` : '',
  ];
}

function shipper(ship: Act | null): string | null {
  return ship && `${firstLine(ship.by, 200)} (${ship.verified ? 'signed' : 'unverified'})`;
}

function trailers({ loopId, spec, status, draft, ship }: Delivered): string[] {
  return [
    `Countersign-Loop: ${loopId}`,
    ...(spec.continues ? [`Countersign-Continues: ${spec.continues}`] : []),
    ...trailersOfRepair(replacedBy(spec.contract)),
    `Countersign-Status: ${status}`,
    `Countersign-Round: ${draft.round}`,
    `Countersign-Draft: ${draft.draft}`,
    `Countersign-Rubric: ${draft.rubric.version}`,
    ...(ship ? [`Shipped-by: ${shipper(ship)}`] : []),
  ];
}

function trailersOfRepair(replaced: Replaced | null): string[] {
  if (!replaced) return [];
  const { loop, message } = replaced;
  return [`Countersign-Repairs: ${loop}`, ...draftsNamedIn(message).map((draft) => `Countersign-Replaces: ${draft}`)];
}

/** The drafts that a commit delivers, or takes the place of. They identify it when it is put onto another commit. */
export function draftsNamedIn(message: string, trailer = 'Draft|Replaces'): string[] {
  return message.match(new RegExp(`(?<=^Countersign-(?:${trailer}): )\\w+$`, 'gm')) ?? [];
}

/** Quotes the lines that could pass for our trailers, or at which git would stop looking for them. */
function withoutTrailers(text: string): string {
  return text.replace(/^(?=[ \t]*(countersign-\w+|shipped-by)\s*:|---|# -+ >8)/gim, '> ');
}

const LISTED = 20;

function listed(title: string, entries: string[]): string {
  if (entries.length === 0) return '';
  const more = entries.length > LISTED ? [`- and ${entries.length - LISTED} more`] : [];
  return [title, ...entries.slice(0, LISTED).map((entry) => `- ${firstLine(entry, 300)}`), ...more].join('\n');
}

function whatStood(draft: JudgedDraft): string[] {
  const { review, policy } = draft.verdicts;
  const silent = nextJudge(draft.rubric, draft.verdicts);
  return [
    ...findingsAgainst(draft)
      .filter(({ blocking }) => blocking)
      .map(({ forPublic }) => forPublic),
    ...withStatus(review, 'BLOCKED').map(({ id }) => `Item ${id} could not be settled.`),
    ...withStatus(policy, 'NEEDS_HUMAN').map(({ id }) => `Policy rule ${id} called for a person.`),
    ...(silent ? [`The ${silent} step had not finished.`] : []),
  ];
}
