import { clip, firstLine, printable } from '../common/text.js';
import { passes } from '../loop/summary.js';
import type { Dropped } from '../types/draft.js';
import { publicText } from '../verdicts/findings.js';
import { nextJudge, summarize } from '../verdicts/summarize.js';
import { retiredBy, withStatus } from '../verdicts/verdict.js';
import type { Act } from './loop.js';
import { findingsAgainst, type JudgedDraft } from './rounds.js';
import { sentBack, shortfall } from './wording.js';

export interface Delivered {
  loopId: string;
  task: string;
  status: 'approved' | 'overridden';
  draft: JudgedDraft;
  ship: Act | null;
  revisions: Act[];
  /** New files that the base's ignore rules kept out of the draft. */
  ignored: Dropped[];
}

export function commitMessage({ loopId, task, status, draft, ship, revisions, ignored }: Delivered): string {
  const subject = firstLine(task, 72);
  const shipper = ship && `${firstLine(ship.by, 200)} (${ship.verified ? 'signed' : 'unverified'})`;
  const outcome =
    status === 'approved'
      ? `Every judge passed this draft, in round ${draft.round}.${shipper ? ` Shipped by ${shipper}.` : ''}`
      : `Shipped by ${shipper} from round ${draft.round}, although ${shortfall(passes(summarize(draft.draft, draft.rubric, draft.verdicts, draft.dropped)))}.`;
  const stood = [...whatStood(draft), ...sentBack(revisions, draft.draft)].map((text) => `- ${firstLine(text, 300)}`);
  const trailers = [
    `Countersign-Loop: ${loopId}`,
    `Countersign-Status: ${status}`,
    `Countersign-Draft: ${draft.draft}`,
    `Countersign-Rubric: ${draft.rubric.version}`,
    ...(shipper ? [`Shipped-by: ${shipper}`] : []),
  ];
  const paragraphs = [
    subject,
    task.trim() === subject ? '' : clip(task.trim(), 4000),
    outcome,
    ship?.note ? `Note: ${ship.note}` : '',
    stood.length > 0 ? ['Findings that stood:', ...stood].join('\n') : '',
    listed(
      'Tests that this retires:',
      retiredBy(draft.verdicts.gate).map(({ id }) => id),
    ),
    listed(
      'Changes of the writer that were dropped:',
      [...draft.dropped, ...ignored].map(({ path, reason }) => `${path} (${reason})`),
    ),
    trailers.join('\n'),
  ];
  return `${printable(paragraphs.filter(Boolean).join('\n\n'))}\n`;
}

const LISTED = 20;

function listed(title: string, entries: string[]): string {
  if (entries.length === 0) return '';
  const more = entries.length > LISTED ? [`- and ${entries.length - LISTED} more`] : [];
  return [title, ...entries.slice(0, LISTED).map((entry) => `- ${firstLine(entry, 200)}`), ...more].join('\n');
}

function whatStood(draft: JudgedDraft): string[] {
  const { review, policy } = draft.verdicts;
  const silent = nextJudge(draft.rubric, draft.verdicts);
  return [
    ...findingsAgainst(draft)
      .filter(({ blocking }) => blocking)
      .map(publicText),
    ...withStatus(review, 'BLOCKED').map(({ id }) => `Item ${id} could not be settled.`),
    ...withStatus(policy, 'NEEDS_HUMAN').map(({ id }) => `Policy rule ${id} called for a person.`),
    ...(silent ? [`The ${silent} step had not finished.`] : []),
  ];
}
