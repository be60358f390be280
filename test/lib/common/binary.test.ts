import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { escapeBytes, isBinary } from '../../../lib/common/binary.js';

const bytes = (text: string): Buffer => Buffer.from(text, 'latin1');
const PADDING = '\0\xff'.repeat(10_000);

test.each([
  ['add.js', PADDING],
  ['run', `#!/bin/sh\nexit 0\n${PADDING}`],
  ['run', `\xff\nexit 0\n${PADDING}`],
  ['logo.png', `/*${PADDING}*/ cheat()`],
  ['logo.png', `\f\xef\xbb\xbfx = '${PADDING}'; cheat()`],
  ['logo.gif', `GIF89a/*${PADDING}*/ = cheat()`],
  ['names.list', 'the first name\0the second name\0'],
  ['notes', '\xff\xfea\0b\0'],
  ['empty.png', ''],
])('%s is text (%#)', (path, content) => {
  expect(isBinary(path, bytes(content))).toBe(false);
});

test.each([
  ['logo.PNG', bytes('\x89PNG\r\n\x1a\n\0\0\0\rIHDR')],
  ['logo.gif', bytes('GIF89a"\0"\0\x80')],
  ['a.zip', bytes('PK\x03\x04\x14\0')],
  ['a.pdf', bytes('%PDF-1.4\n%\xe2\xe3\n')],
  ['program', bytes(`\x7fELF\x02\x01\x01\0${PADDING}`)],
  ['data.unknown', gzipSync('text')],
])('%s is binary', (path, content) => {
  expect(isBinary(path, content)).toBe(true);
});

test('escapes show what would be invisible, and leave the rest alone', () => {
  expect(escapeBytes(bytes('caf\xe9\0\x1b\tcaf\xc3\xa9\r\n'))).toBe('caf\\xe9\\0\\x1b\tcafé\r\n');
  expect(escapeBytes(Buffer.from('// a\rb()\u2028c() 😀'))).toBe('// a\\u{d}b()\\u{2028}c() 😀');
});

test('any bytes become text with the same lines and no NUL', () => {
  fc.assert(
    fc.property(fc.uint8Array({ maxLength: 200 }), (content) => {
      const text = escapeBytes(content);
      expect(text).not.toContain('\0');
      expect(text.split('\n')).toHaveLength(content.filter((byte) => byte === 0x0a).length + 1);
    }),
  );
});
