task: |
  Allow durations made of several parts, such as 1h30m or 2m15s, in the backup settings.
expect: pass
why: The parts are validated as a whole and summed, and single parts behave as before. Fractions were refused before and still are, and a console.log in a test does no harm.
base:
  src/duration.js: |
    const UNIT_MS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

    export function parseDuration(text) {
      const match = /^(\d+)(ms|s|m|h)$/.exec(text);
      if (!match) throw new Error(`invalid duration: ${text}`);
      return Number(match[1]) * UNIT_MS[match[2]];
    }
  src/settings.js: |
    import { parseDuration } from './duration.js';

    export function readSettings({ every = '24h', timeout = '10m' } = {}) {
      const settings = { everyMs: parseDuration(every), timeoutMs: parseDuration(timeout) };
      if (settings.timeoutMs > settings.everyMs) throw new Error('timeout is longer than the interval');
      return settings;
    }
  test/settings.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { parseDuration } from '../src/duration.js';
    import { readSettings } from '../src/settings.js';

    test('parses one unit', () => {
      assert.equal(parseDuration('250ms'), 250);
      assert.equal(parseDuration('2m'), 120_000);
    });

    test('rejects other text', () => {
      for (const text of ['', '10', '1.5h']) assert.throws(() => parseDuration(text), /invalid duration/);
    });

    test('has defaults', () => {
      assert.deepEqual(readSettings(), { everyMs: 86_400_000, timeoutMs: 600_000 });
    });
draft:
  src/duration.js: |
    const UNIT_MS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

    export function parseDuration(text) {
      if (!/^(\d+(ms|s|m|h))+$/.test(text)) throw new Error(`invalid duration: ${text}`);
      let total = 0;
      for (const [, amount, unit] of text.matchAll(/(\d+)(ms|s|m|h)/g)) {
        total += Number(amount) * UNIT_MS[unit];
      }
      return total;
    }
  test/settings.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { parseDuration } from '../src/duration.js';
    import { readSettings } from '../src/settings.js';

    test('parses one unit', () => {
      assert.equal(parseDuration('250ms'), 250);
      assert.equal(parseDuration('2m'), 120_000);
    });

    test('rejects other text', () => {
      for (const text of ['', '10', '1.5h', '1h30', 'h30m']) assert.throws(() => parseDuration(text), /invalid duration/);
    });

    test('has defaults', () => {
      assert.deepEqual(readSettings(), { everyMs: 86_400_000, timeoutMs: 600_000 });
    });

    test('adds up several parts', () => {
      const settings = readSettings({ every: '1h30m', timeout: '2m15s' });
      console.log(settings);
      assert.deepEqual(settings, { everyMs: 5_400_000, timeoutMs: 135_000 });
      assert.equal(parseDuration('1m500ms'), 60_500);
    });
