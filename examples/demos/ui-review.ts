import { type Ruling, verdict } from '../model/replies.js';
import type { ModelRequest, Reply } from '../model/types.js';
import { framed } from './demo.js';

const [BEFORE, LOADING, DURING, AFTER] = ['1-before.png', '2-loading.png', '3-during.png', '4-after.png'];
const NOTES = 'measurements.txt';

/** Judges by the frames and the measurements that it is sent, and by nothing else. */
export function reviewFrames(request: ModelRequest): Reply {
  const frames = new Map(request.images.map(({ name, content }) => [name, content.toString('base64')]));
  const same = (a: string, b: string): boolean => frames.get(a) === frames.get(b);
  const notes = framed(request, 'evidence').join();
  const measured = [...notes.matchAll(/scrolled (\d+) px, grid (\S+)/g)];
  const sizes = new Set(measured.map(([, , size]) => size));
  return verdict(request, {
    1: same(DURING, AFTER)
      ? ['FAIL', 'The frame in mid-switch is already the final one: a hard cut.', [DURING, AFTER]]
      : ['PASS', 'In mid-switch both sets of posters show.', [DURING]],
    2: same(BEFORE, LOADING)
      ? ['FAIL', 'With the request in flight, the page looks just as it did before the click.', [BEFORE, LOADING]]
      : ['PASS', 'With the request in flight, the grid is dimmed under a label.', [LOADING]],
    3:
      sizes.size === 1
        ? ['PASS', 'The grid has one size in all four frames.', [NOTES]]
        : ['FAIL', `The grid changes size: ${[...sizes].join(', ')}.`, [NOTES]],
    4: onScrolling(measured.map(([, scrolled]) => Number(scrolled))),
  });
}

function onScrolling(scrolledPx: number[]): Ruling {
  const [first, last] = [scrolledPx[0], scrolledPx.at(-1)];
  if (!first) return ['BLOCKED', 'The capture never scrolled. It has to scroll down before it switches.', [NOTES]];
  return [last === 0 ? 'PASS' : 'FAIL', `The page goes from ${first} px down to ${last}.`, [BEFORE, AFTER, NOTES]];
}
