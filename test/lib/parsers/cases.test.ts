import { expect, test } from 'vitest';
import { parseCases } from '../../../lib/spec/cases.js';

const CASE = '  - name: one\n    task: Add\n    base: 0123456\n    draft: 1e5\n    expect: pass\n';
const read = (text: string) => parseCases('c.yaml', Buffer.from(text));

test('refs stay as they are spelled, however the file was saved', () => {
  const expected = [{ name: 'one', task: 'Add', base: '0123456', draft: '1e5', expect: 'pass', defects: [], line: 2 }];
  expect(read(`cases:\n${CASE}`)).toEqual(expected);
  expect(read(`cases:\n${CASE.replace('pass', 'PASS')}`)).toEqual(expected);
  expect(read(`\uFEFFcases:\n${CASE}`.replaceAll('\n', '\r\n'))).toEqual(expected);
});

test.each([
  ['', /^c.yaml:1: cases is missing/],
  ['cases: []', /must hold from 1 to/],
  [`cases:\n${CASE.replace('pass', 'ok')}`, /^c.yaml:6: expect must be pass or fail, not "ok"/],
  [`cases:\n${CASE.replace('draft', 'darft')}`, /c.yaml:5: unknown key "darft". Did you mean "draft"/],
  [`cases:\n${CASE}${CASE}`, /^c.yaml:7: two cases have the name "one"/],
])('%j is refused', (text, message) => {
  expect(() => read(text)).toThrow(message);
});
