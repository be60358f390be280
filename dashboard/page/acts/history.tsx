import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { plural } from '../../../lib/common/text.js';
import type { Act, Loop } from '../../../lib/views/loop.js';
import type { ActName } from '../../../workflows/loop/actions.js';
import { isDelivered } from '../../../workflows/loop/status.js';
import type { ActMeaning } from '../../queries/views.js';
import { Ago, Hash, Prose, Section } from '../parts/text.js';
import { inPageWords } from './send.js';

const SHOWN_AT_FIRST = 20;

const DONE: Record<Act['kind'], string> = {
  ship: 'Shipped',
  revise: 'Sent a note',
  allow: 'Allowed',
  retry: 'Retried',
  dismiss: 'Dismissed a finding',
  approve: 'Approved rubric',
  reject: 'Rejected rubric',
};

const DONE_AS: Partial<Record<ActName, string>> = {
  answer: 'Answered a question',
  refuse: 'Refused guarded changes',
  allow: 'Allowed guarded changes',
  resume: 'Had the writer go on',
  'send-back': 'Sent the draft back',
  'retry-gate': 'Retried the gate',
  'retry-judges': 'Had the judges look again',
};

/** `subject` is what the act was about, in words. */
type Entry = Pick<Act, 'by' | 'at'> & Partial<Act> & { title: string; subject?: string; said?: string };

interface Props {
  acts: Act[];
  loop?: Loop;
  meanings?: Record<string, ActMeaning>;
}

/** What people have done to a loop or a rubric, newest first. */
export function ActHistory({ acts, loop, meanings }: Props): JSX.Element | null {
  const [isWhole, setWhole] = useState(false);
  const entries = [...acts.map((act) => entryOf(act, loop, meanings?.[act.id])), ...cancelOf(loop)];
  if (entries.length === 0) return null;
  const newestFirst = entries.toSorted((a, b) => a.at.localeCompare(b.at)).toReversed();
  const shown = isWhole ? newestFirst : newestFirst.slice(0, SHOWN_AT_FIRST);
  return (
    <Section title="Acts">
      <ul class="acts">
        {shown.map(({ title, by, note, target, accepted, verified, reason, at, subject, said }) => (
          <li>
            <b>{title}</b> {target && <Hash of={target} />}
            <p class="muted">
              {by}
              {accepted && (verified ? ' · signed' : ' · unverified')} · <Ago at={at} />
            </p>
            {subject && <p>{subject}</p>}
            {said && <p class="detail">The writer: {said}</p>}
            {reason && (
              <p class="bad">
                <Prose text={inPageWords(reason)} />
              </p>
            )}
            {note && <blockquote>{note}</blockquote>}
          </li>
        ))}
        {shown.length < entries.length && (
          <li>
            <button class="link" onClick={() => setWhole(true)}>
              Show {plural(entries.length - shown.length, 'earlier act')}
            </button>
          </li>
        )}
      </ul>
    </Section>
  );
}

function entryOf(act: Act, loop: Loop | undefined, meaning: ActMeaning | undefined): Entry {
  const title = (meaning && DONE_AS[meaning.name]) ?? titleOf(act, loop);
  if (act.kind !== 'dismiss') return { ...act, title, subject: meaning?.paths, said: meaning?.said };
  const finding = loop?.rounds.flatMap(({ dismissed }) => dismissed).find(({ id }) => id === act.target);
  return { ...act, title, subject: finding?.title };
}

function titleOf({ kind, accepted }: Act, loop: Loop | undefined): string {
  if (!accepted) return accepted === null ? `Queued: ${kind}` : `Could not ${kind}`;
  if (kind !== 'ship' || !loop || isDelivered(loop)) return DONE[kind];
  return loop.status === 'running' ? 'Asked to ship' : 'Asked to ship, but nothing was delivered';
}

function cancelOf(loop: Loop | undefined): Entry[] {
  if (!loop?.cancelledBy) return [];
  const { name, at } = loop.cancelledBy;
  if (loop.continuedBy) return [{ title: 'Continued', by: name, at }];
  if (isDelivered(loop)) return [{ title: 'Asked to cancel, too late', by: name, at }];
  return [{ title: loop.open ? 'Asked to cancel' : 'Cancelled', by: name, at }];
}
