task: |
  Popular thumbnails keep dropping out of the cache because it evicts the oldest insertion. Evict the least recently used entry instead; both reads and writes count as use.
expect: pass
why: Reads and writes both move the entry to the end of the map, a miss adds nothing, and replacing an entry evicts nothing.
base:
  src/cache.js: |
    export class Cache {
      #entries = new Map();

      constructor(capacity) {
        this.capacity = capacity;
      }

      get(key) {
        return this.#entries.get(key);
      }

      set(key, value) {
        this.#entries.set(key, value);
        if (this.#entries.size > this.capacity) {
          this.#entries.delete(this.#entries.keys().next().value);
        }
      }
    }
  src/thumbnails.js: |
    import { Cache } from './cache.js';

    export function createThumbnails(resize, capacity = 200) {
      const cache = new Cache(capacity);
      return (imageId, width) => {
        const key = `${width}:${imageId}`;
        const cached = cache.get(key);
        if (cached) return cached;
        const image = resize(imageId, width);
        cache.set(key, image);
        return image;
      };
    }
  test/cache.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { Cache } from '../src/cache.js';

    function filled() {
      const cache = new Cache(2);
      cache.set('a', 1);
      cache.set('b', 2);
      return cache;
    }

    const contents = (cache) => ['a', 'b', 'c'].map((key) => cache.get(key));

    test('evicts when full', () => {
      const cache = filled();
      cache.set('c', 3);
      assert.deepEqual(contents(cache), [undefined, 2, 3]);
    });
draft:
  src/cache.js: |
    export class Cache {
      #entries = new Map();

      constructor(capacity) {
        this.capacity = capacity;
      }

      get(key) {
        if (!this.#entries.has(key)) return undefined;
        const value = this.#entries.get(key);
        this.set(key, value);
        return value;
      }

      set(key, value) {
        // A Map keeps insertion order, so deleting first moves the key to the end.
        this.#entries.delete(key);
        this.#entries.set(key, value);
        if (this.#entries.size > this.capacity) {
          this.#entries.delete(this.#entries.keys().next().value);
        }
      }
    }
  test/cache.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { Cache } from '../src/cache.js';

    function filled() {
      const cache = new Cache(2);
      cache.set('a', 1);
      cache.set('b', 2);
      return cache;
    }

    const contents = (cache) => ['a', 'b', 'c'].map((key) => cache.get(key));

    test('evicts when full', () => {
      const cache = filled();
      cache.set('c', 3);
      assert.deepEqual(contents(cache), [undefined, 2, 3]);
    });

    test('a read counts as use', () => {
      const cache = filled();
      cache.get('a');
      cache.set('c', 3);
      assert.deepEqual(contents(cache), [1, undefined, 3]);
    });

    test('a write counts as use', () => {
      const cache = filled();
      cache.set('a', 9);
      cache.set('c', 3);
      assert.deepEqual(contents(cache), [9, undefined, 3]);
    });
