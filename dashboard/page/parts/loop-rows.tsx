import type { JSX } from 'preact';
import { needsPerson } from '../../../lib/loop/status.js';
import type { LoopSummary } from '../../../lib/views/loop.js';
import { formatUsd } from '../../../lib/views/wording.js';
import { href, loopPath } from '../route.js';
import { headline, lookOf, STATUS_LOOKS, tail } from '../words.js';
import { Mark } from './icon.js';
import { Ago } from './text.js';

export function LoopRows({ loops }: { loops: LoopSummary[] }): JSX.Element {
  return (
    <ul class="rows card">
      {loops.map((loop) => (
        <li key={loop.id}>
          <a class="row" href={href(loopPath(loop.id))} data-row>
            <Mark {...lookOf(loop)} />
            <span class="what">
              <b>{loop.title}</b>
              <small>
                {tail(loop.source)} · {loop.id}
              </small>
            </span>
            <span class={`state ${needsPerson(loop) ? STATUS_LOOKS[loop.status].tone : 'muted'}`}>
              {headline(loop)}
            </span>
            <span class="figure">
              Round {loop.round}/{loop.maxRounds}
            </span>
            <span class="figure">{loop.costUsd === null ? '–' : formatUsd(loop.costUsd)}</span>
            <span class="figure">
              <Ago at={loop.updatedAt} />
            </span>
          </a>
        </li>
      ))}
    </ul>
  );
}
