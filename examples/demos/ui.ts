import { copyFile, readFile, realpath, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { InputError } from '../../lib/common/errors.js';
import { packagePath } from '../../lib/package.js';
import { inTurns } from '../model/replies.js';
import { asRoundBegins, type Demo } from './demo.js';
import { UI_DRAFTS } from './ui-drafts.js';
import { reviewFrames } from './ui-review.js';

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
