import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startModelServer } from '../../examples/model/server.js';
import { packagePath } from '../../lib/common/package.js';
import { TestHome } from '../stack/support.js';
import { folder, git } from '../support/files.js';
import { followPage } from './page.js';
import { replyTo } from './story.js';

test('the tutorial, and then the guide to upgrading, go as they are written', { timeout: 300_000 }, async () => {
  const home = new TestHome();
  const model = await startModelServer(replyTo);
  onTestFinished(() => model.close().then(() => home.remove()));
  const { env } = home.settings({ ANTHROPIC_BASE_URL: model.url });
  const dir = folder();
  symlinkSync(packagePath(), join(dir, 'countersign'));
  await followPage('tutorial.md', dir, env);
  expect(git(join(dir, 'slugs'), 'show', 'main:src/slug.js')).toContain('normalize');
  await followPage('guides/upgrade.md', dir, env);
});
