import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { depthsOf } from '../../../lib/spec/order.js';
import { isDelivered } from '../../../workflows/loop/status.js';
import { Mark } from '../parts/icon.js';
import { Section } from '../parts/text.js';
import { href, loopPath } from '../route.js';
import { headline, isForPerson, lookOf } from '../words.js';
import type { LoopView } from './view.js';

const [WIDTH, HEIGHT, GAP_X, GAP_Y] = [210, 74, 44, 12];

/** The steps of the loop's plan, with a line from each to those that build on it. */
export function PlanGraph({ plan, loop: shown }: LoopView): JSX.Element | null {
  const frame = useRef<HTMLDivElement>(null);
  const yours = plan.filter(({ loop }) => isForPerson(loop));
  // The step that matters must not lie beyond the edge: this loop's own, unless only another needs a person.
  const inView =
    yours.some(({ loop }) => loop.id === shown.id) || yours.length === 0 ? '[aria-current=true]' : '.yours';
  useLayoutEffect(() => {
    const step = frame.current?.querySelector<HTMLElement>(inView);
    if (step) frame.current?.scrollTo(step.offsetLeft - (frame.current.clientWidth - WIDTH) / 2, 0);
  }, [plan.length, inView, yours[0]?.id]);
  if (plan.length === 0) return null;
  const steps = layOut(plan).map((step) => ({
    ...step,
    x: step.column * (WIDTH + GAP_X),
    y: step.row * (HEIGHT + GAP_Y),
  }));
  const size = {
    width: Math.max(...steps.map(({ x }) => x)) + WIDTH,
    height: Math.max(...steps.map(({ y }) => y)) + HEIGHT + GAP_Y,
  };
  const byId = new Map(steps.map((step) => [step.id, step]));
  const lines = steps.flatMap((to) => to.after.flatMap((id) => byId.get(id) ?? []).map((from) => curve(from, to)));
  const done = plan.filter(({ loop }) => isDelivered(loop) || loop.status === 'unchanged').length;
  return (
    <Section title={`Its plan: ${done} of ${plan.length} steps are done`}>
      {yours.length > 0 && (
        <p class="links needs">
          <b class="warn">Needs a person:</b>
          {yours.map(({ id, loop }) => (
            <a href={href(loopPath(loop.id))}>{id}</a>
          ))}
        </p>
      )}
      <div class="scrolls plan" ref={frame}>
        <div style={{ '--width': `${size.width}px`, '--height': `${size.height}px` }}>
          <svg {...size} aria-hidden="true">
            {lines.map((d) => (
              <path d={d} />
            ))}
          </svg>
          {steps.map(({ id, after, loop, x, y }) => (
            <a
              key={id}
              class={isForPerson(loop) ? `card yours ${lookOf(loop).tone}` : 'card'}
              href={href(loopPath(loop.id))}
              title={loop.title}
              aria-current={loop.id === shown.id}
              style={{ left: `${x}px`, top: `${y}px`, '--width': `${WIDTH}px`, '--height': `${HEIGHT}px` }}
            >
              <Mark {...lookOf(loop)} />
              <span class="what">
                <b>{id}</b>
                <small>{headline(loop)}</small>
                {after.length > 0 && <small title={after.join(', ')}>after {after.join(', ')}</small>}
              </span>
            </a>
          ))}
        </div>
      </div>
    </Section>
  );
}

/** A line that skips a column runs under its row, so that it seems to touch no step on the way. */
function curve(from: { x: number; y: number }, to: { x: number; y: number }): string {
  const bend = (x: number, fromY: number, toY: number): string =>
    `C${x + GAP_X / 2} ${fromY} ${x + GAP_X / 2} ${toY} ${x + GAP_X} ${toY}`;
  const [startX, startY, endY] = [from.x + WIDTH, from.y + HEIGHT / 2, to.y + HEIGHT / 2];
  const lastGapX = to.x - GAP_X;
  if (startX === lastGapX) return `M${startX} ${startY}${bend(startX, startY, endY)}`;
  const laneY = from.y + HEIGHT + GAP_Y / 2;
  return `M${startX} ${startY}${bend(startX, startY, laneY)}H${lastGapX}${bend(lastGapX, laneY, endY)}`;
}

/** Each step stands one column to the right of the last that it comes after. */
function layOut<Step extends { id: string; after: string[] }>(
  steps: Step[],
): (Step & { column: number; row: number })[] {
  const columns = depthsOf(steps);
  const rowsTaken: number[] = [];
  const placed = steps.map((step) => {
    const column = columns.get(step.id) ?? 0;
    const row = rowsTaken[column] ?? 0;
    rowsTaken[column] = row + 1;
    return { ...step, column, row };
  });
  return placed.toSorted((a, b) => a.column - b.column);
}
