import type { JSX } from 'preact';
import { chainText, formatUsd } from '../../../lib/views/wording.js';
import { Mark } from '../parts/icon.js';
import { Section } from '../parts/text.js';
import { href, loopPath } from '../route.js';
import { STATUS_LOOKS } from '../words.js';
import type { LoopView } from './view.js';

/** The loops that this one continues, with the notes that each was given. */
export function Story({ loop }: LoopView): JSX.Element | null {
  if (loop.chain.length === 0) return null;
  return (
    <Section title={`The story so far: ${formatUsd(loop.totalCostUsd)} in all`}>
      <ol class="verdicts card">
        {loop.chain.map((link) => (
          <li>
            <Mark {...STATUS_LOOKS[link.status]} />
            <div>
              {link.id === loop.id ? <b>This loop</b> : <a href={href(loopPath(link.id))}>{link.id}</a>}{' '}
              <small class="beside">{chainText(link)}</small>
              {link.notes.map(({ by, note }) => (
                <p class="muted detail">
                  {by} asked: {note}
                </p>
              ))}
            </div>
          </li>
        ))}
      </ol>
    </Section>
  );
}
