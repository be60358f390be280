import { afterAll, expect, test } from 'vitest';
import { TestHome } from '../stack/support.js';
import { folder } from '../support/files.js';
import { runCli } from '../support/stack.js';
import { startDashboard, useBrowser } from './support.js';

const home = new TestHome();
const open = useBrowser();
afterAll(() => home.remove());

test('with the stack stopped, a page says so and what to type, counts nothing, and comes back by itself', async () => {
  const { env } = home.settings();
  const { url } = await startDashboard(env, folder());
  const before = await open(url);
  await before.heading('No loops yet').waitFor();

  await runCli(['down'], { env });
  const after = await open(url);
  for (const { page } of [before, after])
    await page.getByRole('alert').getByText('Countersign is stopped. Run countersign up').waitFor();
  expect(await after.page.locator('.filters a').allTextContents()).toEqual(['All ', 'Needs a person ']);

  await runCli(['up'], { env });
  await after.heading('No loops yet').waitFor();
  await before.page.getByRole('alert').waitFor({ state: 'detached' });
});
