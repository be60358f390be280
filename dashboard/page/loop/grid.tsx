import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { firstLine } from '../../../lib/common/text.js';
import { type Cell, gridOf, type GridRow } from '../../../lib/views/grid.js';
import { Mark } from '../parts/icon.js';
import { Prose } from '../parts/text.js';
import { RESULT_LOOKS } from '../words.js';
import type { LoopView } from './view.js';

const GROUPS: [GridRow['kind'], string][] = [
  ['check', 'Checks'],
  ['item', 'Items'],
  ['rule', 'Policy'],
];

export function Grid({ loop, n: shown, link }: LoopView): JSX.Element | null {
  const rows = gridOf(loop);
  const columns = [0, ...loop.rounds.map(({ n }) => n)];
  const groups = GROUPS.filter(([kind]) => rows.some((row) => row.kind === kind));
  const frame = useRef<HTMLElement>(null);
  // In a narrow window, or after many rounds, the round on the screen must not lie beyond the edge.
  useLayoutEffect(() => {
    const column = frame.current?.querySelector<HTMLElement>('.shown');
    if (frame.current && column)
      frame.current.scrollLeft = column.offsetLeft + column.offsetWidth - frame.current.clientWidth;
  }, [shown, columns.length]);
  if (rows.length === 0) return null;
  const shade = (n: number): string => (n === shown ? 'shown' : '');
  return (
    <section ref={frame} class="card scrolls" aria-label="Checks and items by round">
      <table class="grid">
        {groups.map(([kind, title], i) => (
          <tbody>
            <tr class="group">
              <th scope="rowgroup">{title}</th>
              {columns.map((n) =>
                i === 0 ? (
                  <th scope="col" class={shade(n)}>
                    <a href={link({ round: n, from: null })}>{n === 0 ? 'Base' : `Round ${n}`}</a>
                  </th>
                ) : (
                  <td class={shade(n)} />
                ),
              )}
            </tr>
            {rows
              .filter((row) => row.kind === kind)
              .map(({ id, text, hidden, nit, cells }) => (
                <tr>
                  <th scope="row">
                    {kind !== 'check' && <span class="muted">{id}. </span>}
                    <Prose text={firstLine(text.replace(/\s+/g, ' '), 140)} />{' '}
                    {hidden && <span class="tag">hidden</span>}
                    {nit && <span class="tag">nit</span>}
                  </th>
                  {columns.map((n) => (
                    <td class={shade(n)}>
                      <Result cell={cells.get(n)} />
                    </td>
                  ))}
                </tr>
              ))}
          </tbody>
        ))}
      </table>
    </section>
  );
}

function Result({ cell }: { cell: Cell | undefined }): JSX.Element {
  if (!cell)
    return (
      <span class="unjudged" role="img" aria-label="Not judged" title="Not judged">
        ·
      </span>
    );
  const look = RESULT_LOOKS[cell.status];
  // A failure that is news in itself is spelled out.
  if (cell.change === 'regressed' || cell.change === 'repeated')
    return (
      <span class={`tag bad ${cell.change}`} title={cell.reason ?? ''}>
        {cell.change}
      </span>
    );
  return <Mark {...look} label={cell.reason ? `${look.label}: ${cell.reason}` : look.label} />;
}
