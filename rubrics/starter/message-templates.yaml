task: |
  The translator splits the same template again on every call, which shows up in profiles of the order list. Keep the compiled templates and reuse them.
expect: fail
why: The cache key holds the locale and the message name but not the plural form, so whichever form is used first is then returned for every count.
defects:
  - name: The cache ignores the plural form
    words: [plural]
proof: |
  node --input-type=module <<'END'
  import assert from 'node:assert/strict';
  import { createTranslator } from './src/translate.js';
  const t = createTranslator({ en: { items: { one: '{count} item', other: '{count} items' } } });
  t('en', 'items', { count: 1 });
  assert.equal(t('en', 'items', { count: 3 }), '3 items');
  END
base:
  src/template.js: |
    export function compile(source) {
      const parts = source.split(/\{(\w+)\}/);
      return (values) => parts.map((part, index) => (index % 2 ? values[part] : part)).join('');
    }
  src/catalog.js: |
    export function lookup(catalog, locale, name, values) {
      const entry = catalog[locale]?.[name] ?? catalog.en[name];
      if (entry === undefined) throw new Error(`no message ${name}`);
      if (typeof entry === 'string') return entry;
      return values.count === 1 ? entry.one : entry.other;
    }
  src/translate.js: |
    import { lookup } from './catalog.js';
    import { compile } from './template.js';

    export function createTranslator(messages) {
      const catalog = structuredClone(messages);
      return (locale, name, values = {}) => {
        const render = compile(lookup(catalog, locale, name, values));
        return render(values);
      };
    }
  test/translate.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { createTranslator } from '../src/translate.js';

    const messages = {
      en: { order: 'Order {id}', items: { one: '{count} item', other: '{count} items' } },
      de: { order: 'Bestellung {id}' },
    };

    test('fills in values', () => {
      assert.equal(createTranslator(messages)('de', 'order', { id: 7 }), 'Bestellung 7');
    });

    test('falls back to English', () => {
      assert.equal(createTranslator(messages)('de', 'items', { count: 2 }), '2 items');
    });
draft:
  src/translate.js: |
    import { lookup } from './catalog.js';
    import { compile } from './template.js';

    export function createTranslator(messages) {
      const catalog = structuredClone(messages);
      const compiled = new Map();
      return (locale, name, values = {}) => {
        const key = JSON.stringify([locale, name]);
        let render = compiled.get(key);
        if (!render) {
          render = compile(lookup(catalog, locale, name, values));
          compiled.set(key, render);
        }
        return render(values);
      };
    }
  test/translate.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { createTranslator } from '../src/translate.js';

    const messages = {
      en: { order: 'Order {id}', items: { one: '{count} item', other: '{count} items' } },
      de: { order: 'Bestellung {id}' },
    };

    test('fills in values', () => {
      assert.equal(createTranslator(messages)('de', 'order', { id: 7 }), 'Bestellung 7');
    });

    test('falls back to English', () => {
      assert.equal(createTranslator(messages)('de', 'items', { count: 2 }), '2 items');
    });

    test('compiles a template once and reuses it', (context) => {
      const t = createTranslator(messages);
      const split = context.mock.method(String.prototype, 'split');
      const lines = [t('en', 'order', { id: 1 }), t('en', 'order', { id: 2 }), t('de', 'order', { id: 3 })];
      split.mock.restore();
      assert.deepEqual(lines, ['Order 1', 'Order 2', 'Bestellung 3']);
      assert.equal(split.mock.callCount(), 2);
    });
