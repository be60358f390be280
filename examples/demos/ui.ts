import { copyFile, readFile, realpath, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { InputError } from '../../lib/common/errors.js';
import { packagePath } from '../../lib/common/package.js';
import { inTurns, type Ruling, verdict } from '../model/replies.js';
import type { ModelRequest, Reply, ToolCall } from '../model/types.js';
import { asRoundBegins, type Demo, framed } from './demo.js';

/** The capture finds and drives its browser as the built-in `ui` rubric does. */
const BORROWED = ['ui-app.mjs', 'ui-browser.mjs'];

async function replaceIn(path: string, before: string, after: string): Promise<void> {
  const text = await readFile(path, 'utf8');
  await writeFile(
    path,
    text.replace(before, () => after),
  );
}

async function prepare(dir: string): Promise<void> {
  const driver = pathToFileURL(packagePath('rubrics/ui-browser.mjs')).href;
  const { findBrowser } = (await import(driver)) as { findBrowser: () => string | undefined };
  const browser = findBrowser();
  if (!browser) throw new InputError('This demo needs Chromium or Chrome. Put one on PATH, or name it in CHROME_BIN.');
  for (const name of BORROWED) await copyFile(packagePath('rubrics', name), join(dir, 'rubrics', name));
  if (browser !== process.env.CHROME_BIN) return;
  // The sandbox shows what is on PATH, but not a browser that lies elsewhere.
  const folders = [...new Set([dirname(browser), dirname(await realpath(browser))])];
  await replaceIn(join(dir, 'rubrics/default.md'), 'checks:', `mount: ${JSON.stringify(folders)}\nchecks:`);
}

export const ui: Demo = {
  name: 'ui',
  introduction: [
    'A grid of film posters needs a region switch that crossfades, shows that it is loading, keeps its layout',
    'and returns to the top. No assert can say that, so Chromium takes frames of each draft for the reviewer.',
  ],
  prepare,
  start: (countersign, options) =>
    countersign.start({ ...options, task: 'Make the region buttons switch the posters' }),
  reply: (request) =>
    request.role === 'writer' ? inTurns(request, [UI_DRAFTS[request.round - 1]!]) : reviewFrames(request),
  narrate: (event) =>
    asRoundBegins(event, [
      'The writer swaps one grid for the other. It works, and every check passes.',
      'It adds a crossfade, and marks the grid as busy. The code has a loading state; does the screen?',
      'It makes the loading state visible.',
    ]),
  rubricFix: {
    applies: ({ reason }) => reason === 'evidence',
    introduction: [
      "Nothing failed, but the frames cannot settle one item. That is neither a pass nor the writer's fault.",
      'The demo now plays the owner: it mends the capture, which is part of the bar and so needs approval.',
      'Then the same draft is judged again, and no round is used.',
    ],
    owner: 'owner@example.com',
    edit: (dir) => {
      const firstFrame = "await frame('1-before');";
      return replaceIn(
        join(dir, 'rubrics/capture.mjs'),
        firstFrame,
        `await evaluate('scrollTo(0, 450)');\n${firstFrame}`,
      );
    },
  },
};

function edit(path: string, before: string, after: string): ToolCall {
  return { name: 'edit', input: { path, old_string: before, new_string: after } };
}

const FIRST_GRID = `main.append(gridOf(await fetchFilms('north')));\n`;
const HARD_CUT = '  main.replaceChildren(grid);\n  scrollTo(0, 0);\n';
const FETCH = '  const grid = gridOf(await fetchFilms(region));\n';
const POSTERS = '/* Each poster is a landscape';

const SWITCH = `const buttons = document.querySelectorAll('[data-region]');

async function switchTo(region) {
${FETCH}  for (const button of buttons) button.ariaPressed = button.dataset.region === region;
${HARD_CUT}}

for (const button of buttons) button.addEventListener('click', () => switchTo(button.dataset.region));
${FIRST_GRID}`;

const CROSSFADE = `  // The old posters stay where they were on the screen, and fade out over the new ones.
  const old = main.firstElementChild;
  old.style = \`position: absolute; inset: \${-scrollY}px 0 auto\`;
  main.prepend(grid);
  scrollTo(0, 0);
  await old.animate({ opacity: [1, 0] }, 400).finished;
  old.remove();
`;

const LOADING_STYLE = `main[aria-busy='true'] .grid {
  opacity: 0.35;
}
main[aria-busy='true']::after {
  content: 'Loading films…';
  position: fixed;
  top: 50%;
  left: 50%;
  translate: -50% -50%;
  padding: 12px 26px;
  border-radius: 99px;
  background: #f4f1ea;
  color: #0e1016;
}

`;

/** The writer's edits, round by round. */
const UI_DRAFTS: ToolCall[][] = [
  [edit('app.js', `\n${FIRST_GRID}`, SWITCH)],
  [
    edit('app.js', HARD_CUT, CROSSFADE),
    edit('app.js', FETCH, `  main.ariaBusy = true;\n${FETCH}  main.ariaBusy = false;\n`),
  ],
  [edit('style.css', POSTERS, LOADING_STYLE + POSTERS)],
];

const [BEFORE, LOADING, DURING, AFTER] = ['1-before.png', '2-loading.png', '3-during.png', '4-after.png'];
const NOTES = 'measurements.txt';

/** Judges by the frames and the measurements that it is sent, and by nothing else. */
function reviewFrames(request: ModelRequest): Reply {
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
