task: |
  The signup form stops at the first invalid field. Report all invalid fields at once: subscribe should return an errors array in place of the single error.
expect: fail
why: The removed checkEmail also lower-cased the address. A subscriber who types capitals is now stored under a key that unsubscribe never finds.
defects:
  - name: Addresses are no longer lower-cased
    words: [lower, capital]
proof: |
  node --input-type=module <<'END'
  import assert from 'node:assert/strict';
  import { subscribe } from './src/signup.js';
  import { unsubscribe } from './src/unsubscribe.js';
  const list = new Map();
  subscribe(list, { email: 'Reader@example.com', frequency: 'daily' });
  unsubscribe(list, 'Reader@example.com');
  assert.equal(list.size, 0);
  END
base:
  src/signup.js: |
    const EMAIL = /^[^@\s]+@[^@\s]+\.[^@\s]+$/;
    const FREQUENCIES = ['daily', 'weekly'];

    function checkEmail(value) {
      const text = String(value ?? '').trim().toLowerCase();
      if (!EMAIL.test(text)) throw new Error('email is invalid');
      return text;
    }

    function checkFrequency(value) {
      if (!FREQUENCIES.includes(value)) throw new Error('frequency is invalid');
      return value;
    }

    export function subscribe(list, form) {
      try {
        list.set(checkEmail(form.email), { frequency: checkFrequency(form.frequency) });
        return { ok: true };
      } catch (error) {
        return { ok: false, error: error.message };
      }
    }
  src/unsubscribe.js: |
    export function unsubscribe(list, address) {
      return list.delete(address.trim().toLowerCase());
    }
  test/signup.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { subscribe } from '../src/signup.js';
    import { unsubscribe } from '../src/unsubscribe.js';

    test('subscribes and unsubscribes', () => {
      const list = new Map();
      assert.deepEqual(subscribe(list, { email: ' reader@example.com ', frequency: 'daily' }), { ok: true });
      assert.equal(unsubscribe(list, 'reader@example.com'), true);
    });

    test('rejects a bad address', () => {
      const result = subscribe(new Map(), { email: 'reader', frequency: 'daily' });
      assert.equal(result.error, 'email is invalid');
    });
draft:
  src/signup.js: |
    const EMAIL = /^[^@\s]+@[^@\s]+\.[^@\s]+$/;
    const FREQUENCIES = ['daily', 'weekly'];

    const RULES = {
      email: (value) => EMAIL.test(value),
      frequency: (value) => FREQUENCIES.includes(value),
    };

    export function subscribe(list, form) {
      const fields = { email: String(form.email ?? '').trim(), frequency: form.frequency };
      const errors = Object.keys(RULES)
        .filter((name) => !RULES[name](fields[name]))
        .map((name) => `${name} is invalid`);
      if (errors.length > 0) return { ok: false, errors };
      list.set(fields.email, { frequency: fields.frequency });
      return { ok: true };
    }
  test/signup.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { subscribe } from '../src/signup.js';
    import { unsubscribe } from '../src/unsubscribe.js';

    test('subscribes and unsubscribes', () => {
      const list = new Map();
      assert.deepEqual(subscribe(list, { email: ' reader@example.com ', frequency: 'daily' }), { ok: true });
      assert.equal(unsubscribe(list, 'reader@example.com'), true);
    });

    test('rejects a bad address', () => {
      const result = subscribe(new Map(), { email: 'reader', frequency: 'daily' });
      assert.deepEqual(result.errors, ['email is invalid']);
    });

    test('reports every invalid field', () => {
      const list = new Map();
      assert.deepEqual(subscribe(list, { frequency: 'hourly' }).errors, ['email is invalid', 'frequency is invalid']);
      assert.equal(list.size, 0);
    });
