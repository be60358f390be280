// Photographs one switch of region. It holds the network and the animations still, so that no frame is left to luck.
import { once } from 'node:events';
import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startApp } from './ui-app.mjs';
import { openTab } from './ui-browser.mjs';

const PATIENCE_MS = 15_000;
const out = (name) => join(process.env.COUNTERSIGN_EVIDENCE, name);
const tab = await openTab();

async function evaluate(expression) {
  return (await tab.send('Runtime.evaluate', { expression, returnByValue: true, awaitPromise: true })).result.value;
}

async function untilShown(title) {
  const shown = () => evaluate(`document.querySelector('main')?.textContent.includes('${title}')`).catch(() => false);
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline && !(await shown());) await sleep(50);
}

/** Moves every animation that has an end to this share of its length. */
function seek(share) {
  return evaluate(`for (const animation of document.getAnimations()) {
    const { endTime } = animation.effect.getComputedTiming();
    if (endTime < Infinity) ${share === 1 ? 'animation.finish()' : `animation.currentTime = endTime * ${share}`};
  }`);
}

async function frame(name) {
  const { data } = await tab.send('Page.captureScreenshot');
  writeFileSync(out(`${name}.png`), Buffer.from(data, 'base64'));
  const measured = await evaluate(`{
    const { offsetWidth, offsetHeight } = document.querySelector('main');
    'scrolled ' + scrollY + ' px, grid ' + offsetWidth + 'x' + offsetHeight;
  }`);
  appendFileSync(out('measurements.txt'), `${name}: ${measured}\n`);
}

await tab.send('Emulation.setDeviceMetricsOverride', { width: 1080, height: 720, deviceScaleFactor: 1, mobile: false });
await tab.send('Page.navigate', { url: await startApp() });
await untilShown('The Long Thaw');
await seek(1);
await frame('1-before');

await tab.send('Animation.setPlaybackRate', { playbackRate: 0 });
await tab.send('Fetch.enable', { patterns: [{ urlPattern: '*/regions/*' }] });
const requested = once(tab.events, 'Fetch.requestPaused');
await evaluate(`document.querySelector('[data-region=south]').click()`);
await Promise.race([requested, sleep(PATIENCE_MS)]);
await seek(1);
await frame('2-loading');

await tab.send('Fetch.disable');
await untilShown('Dune Letters');
await seek(0.5);
await frame('3-during');

await seek(1);
await tab.send('Animation.setPlaybackRate', { playbackRate: 1 });
// For what follows the animations, such as a smooth scroll.
await sleep(600);
await frame('4-after');

await tab.close();
process.exit(0);
