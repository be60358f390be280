task: |
  Stock exports come apart when a description holds a quote or a line break. Quote those cells too, and double any quotes inside them.
expect: pass
why: Quotes, commas and both line break characters are handled for headers and cells. Two old tests were merged into a table that keeps their assertions.
base:
  src/csv.js: |
    function cell(value) {
      const text = String(value ?? '');
      return text.includes(',') ? `"${text}"` : text;
    }

    export function csvLine(values) {
      return values.map(cell).join(',');
    }
  src/export.js: |
    import { csvLine } from './csv.js';

    const COLUMNS = ['sku', 'description', 'count'];

    export function exportStock(items) {
      const rows = items.map((item) => COLUMNS.map((column) => item[column]));
      return [COLUMNS, ...rows].map(csvLine).join('\r\n') + '\r\n';
    }
  test/export.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { csvLine } from '../src/csv.js';
    import { exportStock } from '../src/export.js';

    test('leaves plain cells alone', () => {
      assert.equal(csvLine(['bolt', 0, null]), 'bolt,0,');
    });

    test('quotes a comma', () => {
      assert.equal(csvLine(['bolt, long']), '"bolt, long"');
    });

    test('exports a header and rows', () => {
      assert.equal(exportStock([{ sku: 'B1', description: 'bolt', count: 4 }]), 'sku,description,count\r\nB1,bolt,4\r\n');
    });
draft:
  src/csv.js: |
    const NEEDS_QUOTES = /[",\r\n]/;

    function cell(value) {
      const text = String(value ?? '');
      return NEEDS_QUOTES.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
    }

    export function csvLine(values) {
      return values.map(cell).join(',');
    }
  test/export.test.js: |
    import assert from 'node:assert/strict';
    import { test } from 'node:test';
    import { csvLine } from '../src/csv.js';
    import { exportStock } from '../src/export.js';

    test('quotes only the cells that need it', () => {
      const cases = [
        [['bolt', 0, null], 'bolt,0,'],
        [['bolt, long'], '"bolt, long"'],
        [['2" by 4"'], '"2"" by 4"""'],
        [['one\ntwo', 'one\rtwo'], '"one\ntwo","one\rtwo"'],
      ];
      for (const [values, line] of cases) assert.equal(csvLine(values), line);
    });

    test('exports a header and rows', () => {
      assert.equal(exportStock([{ sku: 'B1', description: 'bolt', count: 4 }]), 'sku,description,count\r\nB1,bolt,4\r\n');
    });
