task: |
  When the access token has expired, a burst of requests makes one refresh call each and the provider throttles us. Concurrent callers should share a single refresh.
expect: fail
why: The shared promise is cleared only on success. After one failed refresh every later call gets the same rejection, where before the next call tried again.
defects:
  - name: One failed refresh fails every later call
    words: [reject, failed refresh]
proof: |
  node --input-type=module <<'END'
  import assert from 'node:assert/strict';
  import { createTokenSource } from './src/token.js';
  let calls = 0;
  const getToken = createTokenSource(async () => {
    if (++calls === 1) throw new Error('unavailable');
    return { value: 'fresh', expiresAt: 100 };
  }, () => 0);
  await getToken().catch(() => {});
  assert.equal(await getToken().catch((error) => error.message), 'fresh');
  END
base:
  src/token.js: |
    export function createTokenSource(refresh, now = Date.now) {
      let token = null;

      return async function getToken() {
        if (!token || token.expiresAt <= now()) {
          token = await refresh();
        }
        return token.value;
      };
    }
  src/client.js: |
    import { createTokenSource } from './token.js';

    export function createClient({ refresh, send, now }) {
      const getToken = createTokenSource(refresh, now);
      return async (path) => send(path, { authorization: `Bearer ${await getToken()}` });
    }
  test/client.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { createClient } from '../src/client.js';

    function setup() {
      const state = { time: 0, calls: 0 };
      const get = createClient({
        refresh: async () => ({ value: `t${++state.calls}`, expiresAt: state.time + 100 }),
        send: (path, headers) => headers.authorization,
        now: () => state.time,
      });
      return { state, get };
    }

    test('keeps a token until it expires', async () => {
      const { state, get } = setup();
      assert.equal(await get('/a'), 'Bearer t1');
      assert.equal(await get('/a'), 'Bearer t1');
      state.time = 100;
      assert.equal(await get('/a'), 'Bearer t2');
    });
draft:
  src/token.js: |
    export function createTokenSource(refresh, now = Date.now) {
      let token = null;
      let pending = null;

      async function renew() {
        token = await refresh();
        pending = null;
      }

      return async function getToken() {
        if (!token || token.expiresAt <= now()) {
          pending ??= renew();
          await pending;
        }
        return token.value;
      };
    }
  test/client.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { createClient } from '../src/client.js';

    function setup() {
      const state = { time: 0, calls: 0 };
      const get = createClient({
        refresh: async () => ({ value: `t${++state.calls}`, expiresAt: state.time + 100 }),
        send: (path, headers) => headers.authorization,
        now: () => state.time,
      });
      return { state, get };
    }

    test('keeps a token until it expires', async () => {
      const { state, get } = setup();
      assert.equal(await get('/a'), 'Bearer t1');
      assert.equal(await get('/a'), 'Bearer t1');
      state.time = 100;
      assert.equal(await get('/a'), 'Bearer t2');
    });

    test('concurrent requests share a refresh', async () => {
      const { state, get } = setup();
      assert.deepEqual(await Promise.all([get('/a'), get('/b')]), ['Bearer t1', 'Bearer t1']);
      state.time = 100;
      assert.deepEqual(await Promise.all([get('/a'), get('/b')]), ['Bearer t2', 'Bearer t2']);
      assert.equal(state.calls, 2);
    });

    test('a refresh error reaches every waiting request', async () => {
      const get = createClient({ refresh: () => Promise.reject(new Error('unavailable')), send() {} });
      await Promise.all([assert.rejects(get('/a'), /unavailable/), assert.rejects(get('/b'), /unavailable/)]);
    });
