task: |
  Add once(topic, listener) to the event bus. The listener runs for the next event only, and once returns a function that cancels it, as on does.
expect: pass
why: The listener runs at most once, even when an event is emitted from inside a listener, and cancelling works. Other listeners are not skipped because emit walks a copy.
base:
  src/bus.js: |
    export function createBus() {
      const topics = new Map();

      function on(topic, listener) {
        if (!topics.has(topic)) topics.set(topic, new Set());
        const entry = { listener };
        topics.get(topic).add(entry);
        return () => topics.get(topic).delete(entry);
      }

      function emit(topic, payload) {
        const entries = topics.get(topic) ?? new Set();
        for (const entry of [...entries]) {
          if (entries.has(entry)) entry.listener(payload);
        }
      }

      return { on, emit };
    }
  test/bus.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { createBus } from '../src/bus.js';

    test('delivers until cancelled', () => {
      const bus = createBus();
      const seen = [];
      const cancel = bus.on('saved', (id) => seen.push(id));
      bus.emit('saved', 1);
      bus.emit('closed', 2);
      cancel();
      bus.emit('saved', 3);
      assert.deepEqual(seen, [1]);
    });
draft:
  src/bus.js: |
    export function createBus() {
      const topics = new Map();

      function on(topic, listener) {
        if (!topics.has(topic)) topics.set(topic, new Set());
        const entry = { listener };
        topics.get(topic).add(entry);
        return () => topics.get(topic).delete(entry);
      }

      function once(topic, listener) {
        const cancel = on(topic, (payload) => {
          cancel();
          listener(payload);
        });
        return cancel;
      }

      function emit(topic, payload) {
        const entries = topics.get(topic) ?? new Set();
        for (const entry of [...entries]) {
          if (entries.has(entry)) entry.listener(payload);
        }
      }

      return { on, once, emit };
    }
  test/bus.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { createBus } from '../src/bus.js';

    test('delivers until cancelled', () => {
      const bus = createBus();
      const seen = [];
      const cancel = bus.on('saved', (id) => seen.push(id));
      bus.emit('saved', 1);
      bus.emit('closed', 2);
      cancel();
      bus.emit('saved', 3);
      assert.deepEqual(seen, [1]);
    });

    test('once hears one event', () => {
      const bus = createBus();
      const seen = [];
      bus.once('saved', (id) => {
        seen.push(id);
        bus.emit('saved', id + 1);
      });
      bus.emit('saved', 1);
      bus.emit('saved', 5);
      assert.deepEqual(seen, [1]);
    });

    test('once can be cancelled', () => {
      const bus = createBus();
      const cancel = bus.once('saved', () => assert.fail('was cancelled'));
      cancel();
      bus.emit('saved', 1);
    });
