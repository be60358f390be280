import { expect, test } from 'vitest';
import { ALL_THAT_CAN_LAND, night, onMain } from '../support/night.js';
import { useStack } from '../support/stack.js';
import { soon, useDashboard } from './support.js';

const stack = useStack();
const visit = useDashboard(stack);

test('after twenty mixed tasks, two dialogs put all that can land on main', { timeout: 600_000 }, async () => {
  const { repo, file } = night(stack);
  const handles = await stack.countersign.batch(file);
  const atRest = () => Promise.all(handles.map((handle) => handle.wait()));
  await atRest();
  const { page, problems, button, heading, link, dialog } = await visit(repo);
  await page.getByLabel('Pick all that need a person').check();
  await button('Ship or allow').click();
  await button('Ship or allow 5 loops').click();
  await dialog.getByText('5 of 5 accepted.').waitFor();
  await atRest();

  await page.keyboard.press('Escape');
  await link('Land').click();
  await button('Land all 17 on main').click();
  await dialog.locator('form').evaluate((form: any) => form.requestSubmit());
  await heading('17 landed').waitFor({ timeout: 300_000 });
  expect(onMain(repo)).toEqual(ALL_THAT_CAN_LAND);
  await link('Inbox').click();
  await soon(() => page.getByText('· landed ·').count()).toBe(17);
  expect(problems).toEqual([]);
});
