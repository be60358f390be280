import { passes } from '../../workflows/loop/state.js';
import { clip, firstLine, gistOf, printable } from '../common/text.js';
import { dismissedIn, titleOf } from '../judging/verdicts/defects.js';
import { nextJudge, summarize } from '../judging/verdicts/summarize.js';
import { retiredBy, withStatus } from '../judging/verdicts/verdict.js';
import { type Replaced, replacedBy } from '../spec/contract.js';
import type { LoopSpec } from '../spec/spec.js';
import type { Dropped } from '../workspace/draft.js';
import type { Act } from './loop.js';
import { findingsAgainst, type JudgedDraft } from './rounds.js';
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
    listed(
      'What the checks could not tell:',
      (draft.verdicts.gate?.doubts ?? []).map(({ text }) => text),
    ),
    listed(
      'Findings that an owner dismissed:',
      dismissedIn(draft.verdicts.review).map((one) => `${titleOf(one)} (${one.dismissed.by}: ${one.dismissed.note})`),
    ),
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
  if (given?.merges) return [given.merges.subject, summary?.includes(' ') ? summary : '', ...asked(notes)];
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
    ...asked(notes.filter((note) => note.trim() !== subject)),
  ];
}

function asked(notes: string[]): string[] {
  return notes.map((note) => `Asked since: ${gistOf(note.trim())}`);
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
  const passed = passes(summarize(draft.draft, draft.rubric, draft.verdicts, draft.dropped)) && !draft.stoppedAt;
  const why = shortfall({ passed, sentBack: draft.sentBack });
  return [
    status === 'overridden' ? `Shipped by ${shipper(ship)} from round ${draft.round}, although ${why}.` : '',
    ship?.note ? `Note: ${gistOf(ship.note)}` : '',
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
  return [
    `Countersign-Repairs: ${loop}`,
    ...draftsNamedIn(message).map((draft) => `Countersign-Replaces: ${draft}`),
    ...coAuthorsIn(message).map((person) => `Co-authored-by: ${person}`),
  ];
}

/** Each as in `Name <address>`. A forge reads them only among the trailers that end a message. */
export function coAuthorsIn(message: string): string[] {
  return [...new Set(message.match(/(?<=^co-authored-by: ).+>/gim))];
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

const SUBJECT_CHARS = 72;

/** Words that say only that the writer has stopped. */
const SAYS_NOTHING =
  /^(all |it is |it's |i am |i'm |the |task |work |is )*(done|fixed|finished|completed?|ok(ay)?|summary|ready)\b[^a-z]*$/i;

interface Headed {
  subject: string;
  body: string;
}

/** Parts a text into a commit's subject and body, where it opens with a line or a sentence that will do as one. */
export function headed(text: string): Headed | null {
  const [first, rest] = opening(text.trim());
  const subject = plain(first);
  if (SAYS_NOTHING.test(subject)) return rest === '' ? null : headed(rest);
  const fits = subject.length <= SUBJECT_CHARS && /\p{L}/u.test(subject) && !subject.endsWith(':');
  return fits ? { subject, body: rest } : null;
}

/** A subject for any text. Of a long sentence it takes the first clause, or else whole words. */
export function subjectOf(text: string): string {
  const sentence = plain(opening(text.trim())[0]).replace(/:$/, '');
  const letters = Array.from(sentence);
  if (letters.length <= SUBJECT_CHARS) return sentence;
  const start = letters.slice(0, SUBJECT_CHARS).join('');
  const clause = /^(.{20,}?)(?:[,;:] | [-–—(]| (?:so|because|which|when|where|while|and|but) )/u.exec(start)?.[1];
  return clause ?? `${start.replace(/\s+\S*$|.$/u, '')}…`;
}

/** The first line if it is short and stands alone, or else the first sentence; and what follows it. */
function opening(text: string): [string, string] {
  const [line = '', next] = text.split('\n', 2);
  const standsAlone = next?.trim() === '' && line.length <= SUBJECT_CHARS;
  const sentence = /^.*?(?<!\b(?:e\.g|i\.e|vs|etc))[.!?](?= +[\p{Lu}`])/u.exec(line)?.[0];
  const first = standsAlone ? line : (sentence ?? line);
  return [first, text.slice(first.length).trim()];
}

function plain(line: string): string {
  const unmarked = line.replace(/^\s*(#+|[-*>]) +/, '').replaceAll('**', '');
  const unlabelled = unmarked.replace(/^(subject|summary): +/i, '');
  return unlabelled.trim().replace(/(?<!\.)\.$/, '');
}
