task: |
  The quota line is too coarse on large plans. Let formatSize take the number of decimals, one by default, and show the quota line with two.
expect: fail
why: The untouched chart code passes formatSize straight to map, so the array index now becomes the number of decimals and the axis labels change.
defects:
  - name: The chart passes an index as the decimals
    words: [chart, index]
proof: |
  node --input-type=module <<'END'
  import assert from 'node:assert/strict';
  import { axisLabels } from './src/chart.js';
  assert.deepEqual(axisLabels(4096), ['0 B', '1.0 KiB', '2.0 KiB', '3.0 KiB', '4.0 KiB']);
  END
base:
  src/size.js: |
    const UNITS = ['KiB', 'MiB', 'GiB', 'TiB'];

    export function formatSize(bytes) {
      if (bytes < 1024) return `${bytes} B`;
      let value = bytes / 1024;
      let unit = 0;
      while (value >= 1024 && unit < UNITS.length - 1) {
        value /= 1024;
        unit += 1;
      }
      return `${value.toFixed(1)} ${UNITS[unit]}`;
    }
  src/quota.js: |
    import { formatSize } from './size.js';

    export function quotaLine({ used, limit }) {
      return `${formatSize(used)} of ${formatSize(limit)} used`;
    }
  src/chart.js: |
    import { formatSize } from './size.js';

    const STEPS = [0, 0.25, 0.5, 0.75, 1];

    export function axisLabels(peak) {
      return STEPS.map((step) => Math.round(step * peak)).map(formatSize);
    }
  test/storage.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { axisLabels } from '../src/chart.js';
    import { quotaLine } from '../src/quota.js';
    import { formatSize } from '../src/size.js';

    test('picks the unit', () => {
      assert.equal(formatSize(900), '900 B');
      assert.equal(formatSize(1536), '1.5 KiB');
      assert.equal(formatSize(3 * 1024 ** 3), '3.0 GiB');
    });

    test('labels the axis', () => {
      assert.deepEqual(axisLabels(800), ['0 B', '200 B', '400 B', '600 B', '800 B']);
    });

    test('describes the quota', () => {
      assert.equal(quotaLine({ used: 1280, limit: 2048 }), '1.3 KiB of 2.0 KiB used');
    });
draft:
  src/size.js: |
    const UNITS = ['KiB', 'MiB', 'GiB', 'TiB'];

    export function formatSize(bytes, decimals = 1) {
      if (bytes < 1024) return `${bytes} B`;
      let value = bytes / 1024;
      let unit = 0;
      while (value >= 1024 && unit < UNITS.length - 1) {
        value /= 1024;
        unit += 1;
      }
      return `${value.toFixed(decimals)} ${UNITS[unit]}`;
    }
  src/quota.js: |
    import { formatSize } from './size.js';

    export function quotaLine({ used, limit }) {
      return `${formatSize(used, 2)} of ${formatSize(limit, 2)} used`;
    }
  test/storage.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { axisLabels } from '../src/chart.js';
    import { quotaLine } from '../src/quota.js';
    import { formatSize } from '../src/size.js';

    test('picks the unit', () => {
      assert.equal(formatSize(900), '900 B');
      assert.equal(formatSize(1536), '1.5 KiB');
      assert.equal(formatSize(3 * 1024 ** 3), '3.0 GiB');
    });

    test('labels the axis', () => {
      assert.deepEqual(axisLabels(800), ['0 B', '200 B', '400 B', '600 B', '800 B']);
    });

    test('describes the quota', () => {
      assert.equal(quotaLine({ used: 1280, limit: 2048 }), '1.25 KiB of 2.00 KiB used');
    });

    test('takes a number of decimals', () => {
      assert.equal(formatSize(1152, 3), '1.125 KiB');
      assert.equal(formatSize(2048, 0), '2 KiB');
      assert.equal(formatSize(900, 2), '900 B');
    });
