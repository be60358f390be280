task: |
  One unreachable feed makes the whole sync fail. Keep the entries of the feeds that did load, and name the failed feeds in the command's output. Exit with 1 only if every feed failed.
expect: pass
why: Failures are collected in feed order, the one caller is updated for the new return value, and an empty feed list still exits with 0.
base:
  src/sync.js: |
    export async function syncFeeds(feeds, load) {
      const batches = await Promise.all(feeds.map(async (feed) => load(feed.url)));
      return batches.flat();
    }
  src/command.js: |
    import { syncFeeds } from './sync.js';

    export async function runSync(feeds, { load, append, print }) {
      const entries = await syncFeeds(feeds, load);
      await append(entries);
      print(`entries saved: ${entries.length}`);
      return 0;
    }
  test/sync.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { runSync } from '../src/command.js';

    async function run(...names) {
      const saved = [];
      const lines = [];
      const feeds = names.map((name) => ({ name, url: `https://example.com/${name}` }));
      const load = async (url) => {
        if (url.endsWith('down')) throw new Error('timed out');
        return [url.split('/').pop()];
      };
      const code = await runSync(feeds, { load, append: (all) => saved.push(...all), print: (line) => lines.push(line) });
      return { code, saved, lines };
    }

    test('saves the entries of every feed', async () => {
      assert.deepEqual(await run('news', 'blog'), { code: 0, saved: ['news', 'blog'], lines: ['entries saved: 2'] });
    });
draft:
  src/sync.js: |
    export async function syncFeeds(feeds, load) {
      const results = await Promise.allSettled(feeds.map(async (feed) => load(feed.url)));
      const entries = results.flatMap((result) => (result.status === 'fulfilled' ? result.value : []));
      const failures = results.flatMap((result, index) =>
        result.status === 'rejected' ? [{ name: feeds[index].name, error: result.reason }] : [],
      );
      return { entries, failures };
    }
  src/command.js: |
    import { syncFeeds } from './sync.js';

    export async function runSync(feeds, { load, append, print }) {
      const { entries, failures } = await syncFeeds(feeds, load);
      await append(entries);
      print(`entries saved: ${entries.length}`);
      for (const { name, error } of failures) print(`${name} failed: ${error?.message ?? error}`);
      return failures.length > 0 && failures.length === feeds.length ? 1 : 0;
    }
  test/sync.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { runSync } from '../src/command.js';

    async function run(...names) {
      const saved = [];
      const lines = [];
      const feeds = names.map((name) => ({ name, url: `https://example.com/${name}` }));
      const load = async (url) => {
        if (url.endsWith('down')) throw new Error('timed out');
        return [url.split('/').pop()];
      };
      const code = await runSync(feeds, { load, append: (all) => saved.push(...all), print: (line) => lines.push(line) });
      return { code, saved, lines };
    }

    test('saves the entries of every feed', async () => {
      assert.deepEqual(await run('news', 'blog'), { code: 0, saved: ['news', 'blog'], lines: ['entries saved: 2'] });
    });

    test('carries on past a failed feed', async () => {
      assert.deepEqual(await run('down', 'blog'), {
        code: 0,
        saved: ['blog'],
        lines: ['entries saved: 1', 'down failed: timed out'],
      });
    });

    test('exits with 1 only when every feed failed', async () => {
      assert.equal((await run('down')).code, 1);
      assert.equal((await run()).code, 0);
    });
