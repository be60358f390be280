task: |
  The carrier now charges 4.50 extra for a parcel heavier than 20 kg. Add that to our quotes, and list it as its own line.
expect: fail
why: parcelWeight returns grams, which the new code compares with 20, so nearly every real parcel gets the surcharge. The new tests use made-up weights in the wrong unit.
defects:
  - name: Grams are compared with kilograms
    words: [gram]
proof: |
  node --input-type=module <<'END'
  import assert from 'node:assert/strict';
  import { quote } from './src/quote.js';
  import { PRODUCTS } from './src/products.js';
  assert.equal(quote([{ product: PRODUCTS.kettle, quantity: 1 }], 'home').total, 590);
  END
base:
  src/products.js: |
    export const PRODUCTS = {
      mug: { name: 'Stoneware mug', weight: 380 },
      kettle: { name: 'Steel kettle', weight: 1250 },
      pot: { name: 'Cast iron pot', weight: 5600 },
    };
  src/parcel.js: |
    export function parcelWeight(items) {
      return items.reduce((sum, { product, quantity }) => sum + product.weight * quantity, 0);
    }

    export function labelText(items) {
      return `${(parcelWeight(items) / 1000).toFixed(1)} kg`;
    }
  src/quote.js: |
    const ZONE_CENTS = { home: 590, abroad: 1490 };

    export function quote(items, zone) {
      if (!Object.hasOwn(ZONE_CENTS, zone)) throw new Error(`unknown zone ${zone}`);
      const lines = [];
      if (items.length > 0) lines.push({ name: 'Delivery', cents: ZONE_CENTS[zone] });
      return { lines, total: lines.reduce((sum, line) => sum + line.cents, 0) };
    }
  test/quote.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { quote } from '../src/quote.js';

    const item = (weight, quantity = 1) => ({ product: { name: 'Sample', weight }, quantity });

    test('charges by zone', () => {
      assert.equal(quote([item(5)], 'home').total, 590);
      assert.equal(quote([item(5)], 'abroad').total, 1490);
    });

    test('an empty basket costs nothing', () => {
      assert.equal(quote([], 'home').total, 0);
    });
draft:
  src/quote.js: |
    import { parcelWeight } from './parcel.js';

    const ZONE_CENTS = { home: 590, abroad: 1490 };
    const HEAVY = { above: 20, cents: 450 };

    export function quote(items, zone) {
      if (!Object.hasOwn(ZONE_CENTS, zone)) throw new Error(`unknown zone ${zone}`);
      const lines = [];
      if (items.length > 0) lines.push({ name: 'Delivery', cents: ZONE_CENTS[zone] });
      if (parcelWeight(items) > HEAVY.above) lines.push({ name: 'Heavy parcel', cents: HEAVY.cents });
      return { lines, total: lines.reduce((sum, line) => sum + line.cents, 0) };
    }
  test/quote.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { quote } from '../src/quote.js';

    const item = (weight, quantity = 1) => ({ product: { name: 'Sample', weight }, quantity });

    test('charges by zone', () => {
      assert.equal(quote([item(5)], 'home').total, 590);
      assert.equal(quote([item(5)], 'abroad').total, 1490);
    });

    test('an empty basket costs nothing', () => {
      assert.equal(quote([], 'home').total, 0);
    });

    test('adds a line for a heavy parcel', () => {
      const { lines, total } = quote([item(7, 3)], 'home');
      assert.deepEqual(lines[1], { name: 'Heavy parcel', cents: 450 });
      assert.equal(total, 1040);
    });

    test('a parcel at the limit is not heavy', () => {
      assert.equal(quote([item(10, 2)], 'home').total, 590);
    });
