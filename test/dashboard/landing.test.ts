import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { commit, git } from '../support/files.js';
import { MEND, shop, titled } from '../support/shop.js';
import { useStack } from '../support/stack.js';
import { soon, useDashboard } from './support.js';

const stack = useStack();
const visit = useDashboard(stack);

const deliver = (repo: string, id: string, options = {}) =>
  stack.run({ id, repo, task: `Add the ${id} page`, writer: `command:touch ${id}`, ...options });
const landingsOf = async (id: string) => stack.sql('SELECT FROM landing_entries WHERE loop_id = $1', [id]);
const overflowOf = (page: Page) => page.evaluate('document.documentElement.scrollWidth - innerWidth');

test('all that is ready lands in one go, once, and the page follows git afterwards', async () => {
  const repo = shop();
  for (const id of ['cart', 'help', 'news']) await deliver(repo, id);
  git(repo, 'merge', '-q', 'countersign/news');
  const { page, problems, button, heading, region, dialog } = await visit(repo, '/landings');
  await region('Landed').getByText('landed on main').waitFor();
  expect(await page.getByLabel('Pick news').count()).toBe(0);

  await button('Land all 2 on main').click();
  expect(await dialog.getByRole('listitem').allTextContents()).toEqual([
    'Add the cart page cart',
    'Add the help page help',
  ]);
  await dialog.locator('form').evaluate((form: any) => [form.requestSubmit(), form.requestSubmit()]);
  await heading('2 landed').waitFor();
  expect(await landingsOf('cart')).toHaveLength(1);
  expect(await page.locator('main header').textContent()).toMatch(new RegExp(`${repo}.*Begun (just now|\\d+ min)`));
  expect(await region('Landed').textContent()).toContain('Add the help page');

  git(repo, 'reset', '-q', '--hard', 'countersign/news');
  await heading('2 passed, not on main').waitFor();
  await page.goBack();
  await soon(() => region('Not landed').getByRole('checkbox').count()).toBe(2);
  expect(await region('Not landed').textContent()).not.toContain('landed on');
  expect(await region('Latest landings').textContent()).toMatch(/Add the cart page.*2 passed, not on main/);

  await button('Delete 1 branch').click();
  await button('Delete').click();
  await soon(() => git(repo, 'branch', '--list', '*/news', '*/cart').trim()).toBe('countersign/cart');
  expect(problems).toEqual([]);
});

test('a landing names its conflict and its waiting repair, and lands again after main has moved', async () => {
  const repo = shop();
  const writer = `${titled('Store')}.new; if grep -q '^<<<' title.txt; then ${MEND}; rm title.txt.new; else mv title.txt.new title.txt; fi`;
  await Promise.all([deliver(repo, 'about'), deliver(repo, 'store', { writer, shipIt: 'required' })]);
  await stack.countersign.get('store').ship();
  await stack.when('store', ({ commit: made }) => made);
  commit(repo, { 'title.txt': 'Mall\n' });
  const first = await stack.countersign.land(['about', 'store']);
  const repair = first.results[1].repair!.id;
  const { page, problems, button, heading, region, link } = await visit(repo, `/landings/${first.id}`);
  await heading('1 passed, not on main, 1 left out').waitFor();
  await page.getByText('git merge --ff-only').waitFor();
  await page.setViewportSize({ width: 320, height: 600 });
  expect(await overflowOf(page)).toBeLessThanOrEqual(0);

  expect(await region('Left out').textContent()).toContain('It conflicts in title.txt.');
  await region('Left out').getByRole('link', { name: repair }).click();
  await stack.countersign.get(repair).ship();
  await link('Land it').click();
  await page.getByLabel('Pick store').waitFor();

  commit(repo, { 'news.txt': 'Main has moved.\n' });
  await page.evaluate(`location.hash = '/landings/${first.id}'`);
  await page.getByText('has moved on without it').waitFor();
  const { stdout } = await stack.cli(['status', first.id]);
  expect(stdout).toContain('countersign land about store --onto main --update');
  expect(`${stdout} ${await page.locator('main').textContent()}`).not.toContain('--ff-only');
  await button('Land again').click();
  expect(await page.getByLabel('Also move main').isChecked()).toBe(false);
  await page.getByLabel('Also move main').check();
  await button('Start the landing').click();
  await heading('2 landed').waitFor();
  expect(await region('Landed').textContent()).toMatch(new RegExp(`conflicts in title.txt.*Repaired by ${repair}`));
  expect((await stack.cli(['status', first.id])).stdout).not.toContain('countersign land');
  expect(git(repo, 'show', 'main:title.txt')).toBe('Mall\nStore');
  expect(problems).toEqual([]);
});

test('picks outlast Back, typed values stay with their results, and a phone shows what has the focus', async () => {
  const [repo, other] = [shop(), shop()];
  git(repo, 'branch', 'release');
  await Promise.all([deliver(repo, 'one'), deliver(repo, 'two', { base: 'release' }), deliver(other, 'far')]);
  const { page, problems, button, region, dialog } = await visit(repo, '/landings');
  await page.setViewportSize({ width: 320, height: 400 });
  for (const id of ['one', 'two']) await page.getByLabel(`Pick ${id}`).check();
  await region('Not landed').getByText('Add the one page').click();
  await region('Status').waitFor();
  await page.goBack();
  await page.getByLabel('Pick one').waitFor();
  expect(await region('Picked').textContent()).toContain('2 picked');
  expect(await overflowOf(page)).toBeLessThanOrEqual(0);

  await page.locator('main').focus();
  for (let rows = await page.locator('[data-row]').count(); rows > 0; rows--) {
    await page.keyboard.press('j');
    const [row, bar] = await Promise.all([page.locator(':focus').boundingBox(), region('Picked').boundingBox()]);
    expect(row!.y + row!.height).toBeLessThanOrEqual(bar!.y);
  }

  await button('Land 2 results').click();
  await button('Start the landing').click();
  expect(await dialog.getByRole('alert').textContent()).toMatch(/several branches.*“Onto the branch”\.$/);
  await dialog.getByLabel('Onto the branch').fill('release');
  await button('Close').click();
  await button('Clear').click();
  await page.getByLabel('Pick far').check();
  await button('Land 1 result').click();
  expect(await dialog.getByLabel('Onto the branch').inputValue()).toBe('');
  expect(problems).toEqual([]);
});
