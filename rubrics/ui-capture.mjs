// Usage: node ui-capture.mjs [PATH|URL]...
// Writes a screenshot and notes for each page, at each width, into $COUNTERSIGN_EVIDENCE.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startApp } from './ui-app.mjs';
import { openTab } from './ui-browser.mjs';

const SCREENS = { desktop: { width: 1280, height: 800 }, phone: { width: 390, height: 844 } };
/** The tallest image that a reviewer takes. */
const MAX_HEIGHT = 2000;
const LOAD_MS = 30_000;
/** For the first data to arrive and the first animations to end. */
const SETTLE_MS = 1000;
const CONTROLS = /^(button|link|textbox|searchbox|combobox|checkbox|radio|switch|slider|tab|menuitem|image)$/;

async function capture(tab, url, name, screen) {
  const evaluate = async (expression) =>
    (await tab.send('Runtime.evaluate', { expression, returnByValue: true })).result.value;
  const save = (file, content) => writeFileSync(join(process.env.COUNTERSIGN_EVIDENCE, file), content);

  await tab.send('Emulation.setDeviceMetricsOverride', { ...screen, deviceScaleFactor: 1, mobile: false });
  // Without this, a URL that differs only after "#" would not load again.
  await visit(tab, 'about:blank');
  tab.errors.length = 0;
  await visit(tab, url);
  await sleep(SETTLE_MS);

  // To show another state, act here and save a further screenshot:
  //   await evaluate(`document.querySelector('#menu').click()`);
  const { cssContentSize: page } = await tab.send('Page.getLayoutMetrics');
  const clip = { x: 0, y: 0, width: screen.width, height: Math.min(page.height, MAX_HEIGHT), scale: 1 };
  const { data } = await tab.send('Page.captureScreenshot', { clip, captureBeyondViewport: true });
  save(`${name}.png`, Buffer.from(data, 'base64'));

  const { nodes } = await tab.send('Accessibility.getFullAXTree');
  const controls = nodes
    .filter((node) => !node.ignored && CONTROLS.test(node.role?.value))
    .map((node) => `${node.role.value}: ${node.name?.value || '(no name)'}`);
  const section = (title, lines) => `${title}:\n${lines.join('\n').slice(0, 8000) || '(none)'}`;
  const notes = [
    `${url} in a window ${screen.width} px wide. The page is ${page.width} px wide and ${page.height} px high.`,
    section('Errors', tab.errors),
    section('Controls and images, as a screen reader names them', controls),
    section('Text', [await evaluate('document.body?.innerText')]),
  ];
  save(`${name}.txt`, notes.join('\n\n'));
}

async function visit(tab, url) {
  const loaded = once(tab.events, 'Page.loadEventFired');
  const { errorText } = await tab.send('Page.navigate', { url });
  if (errorText) throw new Error(`${url} did not load: ${errorText}`);
  await Promise.race([loaded, sleep(LOAD_MS)]);
}

async function watchErrors({ events, send }) {
  const errors = [];
  events.on('Runtime.exceptionThrown', ({ exceptionDetails: { exception, text } }) => {
    errors.push(exception?.description ?? text);
  });
  events.on('Runtime.consoleAPICalled', ({ type, args }) => {
    if (type === 'error') errors.push(args.map((arg) => arg.value ?? arg.description).join(' '));
  });
  events.on('Log.entryAdded', ({ entry: { level, text, url = '' } }) => {
    if (level === 'error' && !url.endsWith('/favicon.ico')) errors.push(`${text} ${url}`);
  });
  // An open dialog would hold the page for ever.
  events.on('Page.javascriptDialogOpening', () => void send('Page.handleJavaScriptDialog', { accept: false }));
  for (const domain of ['Page', 'Runtime', 'Log']) await send(`${domain}.enable`);
  return errors;
}

async function main(pages) {
  const app = pages.every((page) => URL.canParse(page)) ? undefined : await startApp();
  const tab = await openTab();
  try {
    const errors = await watchErrors(tab);
    for (const [i, page] of pages.entries()) {
      const url = new URL(page, app);
      const slug = url.pathname.match(/\w+/g)?.join('-') ?? 'home';
      for (const [size, screen] of Object.entries(SCREENS)) {
        await capture({ ...tab, errors }, url.href, `${i + 1}-${slug}-${size}`, screen);
      }
    }
  } finally {
    await tab.close();
  }
}

try {
  await main(process.argv.length > 2 ? process.argv.slice(2) : ['/']);
  process.exit(0);
} catch (error) {
  console.error(error.message);
  process.exit(1);
}
