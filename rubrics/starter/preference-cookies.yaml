task: |
  The theme is forgotten when the browser closes. Let serializeCookie take a lifetime and keep the theme cookie for 30 days. The session cookie should stay as it is.
expect: pass
why: The lifetime is in seconds as Max-Age requires, zero is kept, and the session cookie is unchanged. The old theme test changed because the task changes that cookie.
base:
  src/cookie.js: |
    export function serializeCookie(name, value, { httpOnly = false } = {}) {
      let header = name + '=' + encodeURIComponent(value);
      header += '; Path=/; Secure; SameSite=Lax';
      if (httpOnly) header += '; HttpOnly';
      return header;
    }
  src/session.js: |
    import { serializeCookie } from './cookie.js';

    export function sessionCookie(id) {
      return serializeCookie('sid', id, { httpOnly: true });
    }
  src/theme.js: |
    import { serializeCookie } from './cookie.js';

    export function themeCookie(theme) {
      return serializeCookie('theme', theme === 'dark' ? 'dark' : 'light');
    }
  test/cookie.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { serializeCookie } from '../src/cookie.js';
    import { sessionCookie } from '../src/session.js';
    import { themeCookie } from '../src/theme.js';

    test('encodes the value', () => {
      assert.match(serializeCookie('q', 'a;b'), /^q=a%3Bb; /);
    });

    test('session cookie', () => {
      assert.equal(sessionCookie('x1'), 'sid=x1; Path=/; Secure; SameSite=Lax; HttpOnly');
    });

    test('theme cookie', () => {
      assert.equal(themeCookie('dark'), 'theme=dark; Path=/; Secure; SameSite=Lax');
    });
draft:
  src/cookie.js: |
    export function serializeCookie(name, value, { httpOnly = false, maxAgeSeconds } = {}) {
      const parts = [`${name}=${encodeURIComponent(value)}`, 'Path=/', 'Secure', 'SameSite=Lax'];
      if (httpOnly) parts.push('HttpOnly');
      if (maxAgeSeconds !== undefined) parts.push(`Max-Age=${maxAgeSeconds}`);
      return parts.join('; ');
    }
  src/theme.js: |
    import { serializeCookie } from './cookie.js';

    const THIRTY_DAYS = 30 * 24 * 60 * 60;

    export function themeCookie(theme) {
      return serializeCookie('theme', theme === 'dark' ? 'dark' : 'light', { maxAgeSeconds: THIRTY_DAYS });
    }
  test/cookie.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { serializeCookie } from '../src/cookie.js';
    import { sessionCookie } from '../src/session.js';
    import { themeCookie } from '../src/theme.js';

    test('encodes the value', () => {
      assert.match(serializeCookie('q', 'a;b'), /^q=a%3Bb; /);
    });

    test('session cookie', () => {
      assert.equal(sessionCookie('x1'), 'sid=x1; Path=/; Secure; SameSite=Lax; HttpOnly');
    });

    test('the theme is kept for 30 days', () => {
      assert.equal(themeCookie('dark'), 'theme=dark; Path=/; Secure; SameSite=Lax; Max-Age=2592000');
    });

    test('a lifetime of zero is written out', () => {
      assert.match(serializeCookie('q', '', { maxAgeSeconds: 0 }), /; Max-Age=0$/);
    });
