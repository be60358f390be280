import assert from 'node:assert/strict';
import { test } from 'node:test';
import { slugify } from '../src/slug.js';

await test('joins words with hyphens', () => {
  assert.equal(slugify('Hello World'), 'hello-world');
});

await test('drops punctuation', () => {
  assert.equal(slugify('Ready?'), 'ready');
});
