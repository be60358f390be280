task: |
  Webhook delivery retries every failure, even when the receiver has refused the payload. Stop at once on a 4xx response, except for 408 and 429, which should still be retried.
expect: pass
why: The right statuses stop the loop, and other failures retry as before. The added log line uses the project's logger as the code beside it does.
base:
  src/log.js: |
    let write = (line) => process.stderr.write(`${line}\n`);

    export const log = {
      redirect(writer) {
        write = writer;
      },
      warn(message, fields) {
        write(JSON.stringify({ level: 'warn', message, ...fields }));
      },
    };
  src/deliver.js: |
    import { log } from './log.js';

    const ATTEMPTS = 3;

    export async function deliver(event, { post, sleep }) {
      for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
        const { status } = await post(event).catch(() => ({ status: 0 }));
        if (status >= 200 && status < 300) return true;
        if (attempt < ATTEMPTS) await sleep(500 * 2 ** attempt);
      }
      log.warn('delivery abandoned', { event: event.id });
      return false;
    }
  test/deliver.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { deliver } from '../src/deliver.js';
    import { log } from '../src/log.js';

    log.redirect(() => {});

    async function run(...statuses) {
      let calls = 0;
      const post = async () => ({ status: statuses[calls++] });
      const ok = await deliver({ id: 'e1' }, { post, sleep: async () => {} });
      return { ok, calls };
    }

    test('retries a server error', async () => {
      assert.deepEqual(await run(503, 204), { ok: true, calls: 2 });
      assert.deepEqual(await run(500, 500, 500), { ok: false, calls: 3 });
    });
draft:
  src/deliver.js: |
    import { log } from './log.js';

    const ATTEMPTS = 3;

    const isRefusal = (status) => status >= 400 && status < 500 && status !== 408 && status !== 429;

    export async function deliver(event, { post, sleep }) {
      for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
        const { status } = await post(event).catch(() => ({ status: 0 }));
        if (status >= 200 && status < 300) return true;
        if (isRefusal(status)) {
          log.warn('delivery refused', { event: event.id, status });
          return false;
        }
        if (attempt < ATTEMPTS) await sleep(500 * 2 ** attempt);
      }
      log.warn('delivery abandoned', { event: event.id });
      return false;
    }
  test/deliver.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { deliver } from '../src/deliver.js';
    import { log } from '../src/log.js';

    log.redirect(() => {});

    async function run(...statuses) {
      let calls = 0;
      const post = async () => ({ status: statuses[calls++] });
      const ok = await deliver({ id: 'e1' }, { post, sleep: async () => {} });
      return { ok, calls };
    }

    test('retries a server error', async () => {
      assert.deepEqual(await run(503, 204), { ok: true, calls: 2 });
      assert.deepEqual(await run(500, 500, 500), { ok: false, calls: 3 });
    });

    test('stops when the receiver refuses', async () => {
      assert.deepEqual(await run(400, 200), { ok: false, calls: 1 });
      assert.deepEqual(await run(502, 410, 200), { ok: false, calls: 2 });
    });

    test('retries timeouts and rate limits', async () => {
      assert.deepEqual(await run(408, 429, 200), { ok: true, calls: 3 });
    });
