import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { plural } from '../../../lib/common/text.js';
import type { Act, Loop } from '../../../lib/views/loop.js';
import { isDelivered } from '../../../workflows/loop/status.js';
import { Ago, Hash, Prose, Section } from '../parts/text.js';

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

type Entry = Pick<Act, 'by' | 'at'> & Partial<Act> & { title: string };

/** What people have done to a loop or a rubric, newest first. */
export function ActHistory({ acts, loop }: { acts: Act[]; loop?: Loop }): JSX.Element | null {
  const [isWhole, setWhole] = useState(false);
  const entries = [...acts.map((act): Entry => ({ ...act, title: titleOf(act, loop) })), ...cancelOf(loop)];
  if (entries.length === 0) return null;
  const newestFirst = entries.toSorted((a, b) => a.at.localeCompare(b.at)).toReversed();
  const shown = isWhole ? newestFirst : newestFirst.slice(0, SHOWN_AT_FIRST);
  return (
    <Section title="Acts">
      <ul class="acts">
        {shown.map(({ title, by, note, target, accepted, verified, reason, at }) => (
          <li>
            <b>{title}</b> {target && <Hash of={target} />}
            <p class="muted">
              {by}
              {accepted && (verified ? ' · signed' : ' · unverified')} · <Ago at={at} />
            </p>
            {reason && (
              <p class="bad">
                <Prose text={reason} />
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

function titleOf({ kind, accepted }: Act, loop: Loop | undefined): string {
  if (!accepted) return `${accepted === null ? 'Queued' : 'Refused'}: ${kind}`;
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
