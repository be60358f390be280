import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { firstLine } from '../../../lib/common/text.js';

/** A task's first line, and the rest on request. */
export function Task({ text }: { text: string }): JSX.Element {
  const [isWhole, setWhole] = useState(false);
  const start = firstLine(text, 200);
  return (
    <p class="task">
      {isWhole ? text : start}{' '}
      {start !== text.trim() && (
        <button class="link" aria-expanded={isWhole} onClick={() => setWhole(!isWhole)}>
          {isWhole ? 'Less' : 'More'}
        </button>
      )}
    </p>
  );
}
