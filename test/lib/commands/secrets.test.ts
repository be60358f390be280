import { expect, test } from 'vitest';
import { redactor, secretsInFile } from '../../../lib/commands/secrets.js';
import { leakedKey } from '../../../lib/drafts/leaked-key.js';
import { repository } from '../../support/files.js';
import { testbedOf } from '../../support/testbeds.js';

test('a key is leaked only by a file that did not hold it', async () => {
  const env = { SHOP_KEY: 'publishable-0123456789' };
  const { base } = await testbedOf(repository({ 'config.js': env.SHOP_KEY, 'other.js': '' }), { checks: ['true'] });
  const blobs = new Map([['b', Buffer.from(`${env.SHOP_KEY};`)]]);
  const leakIn = (path: string) =>
    leakedKey(base, { files: [{ path, file: { mode: '100644', blob: 'b' } }], blobs }, env);
  expect(leakIn('config.js')).toBeNull();
  expect(leakIn('other.js')).toEqual({ name: 'SHOP_KEY', path: 'other.js' });
});

test('a value that is a plain word is not redacted', () => {
  const redact = redactor({ DB_PASSWORD: 'password', A_TOKEN: 'passw0rd', B_TOKEN: 'abcdefghijklmnop' });
  expect(redact('user.password passw0rd abcdefghijklmnop')).toBe('user.password [redacted] [redacted]');
});

test.for([
  [
    '.env',
    '\uFEFFexport PORT=3000\r\nMODE=development\r\nDB_PASSWORD="letmein" # mine\r\nHOOK=https://h.example/a1\r\n',
    ['letmein', 'https://h.example/a1'],
  ],
  ['.env.test', 'DATABASE_URL=postgres://app:s3cr3t-pw@db/app', ['postgres://app:s3cr3t-pw@db/app', 's3cr3t-pw']],
  ['login.json', '{"user": "somebody-else", "api_key": "abc def 123"}', ['abc def 123']],
  ['key.pem', '-----BEGIN KEY-----\r\nMIIEvQIBADANBgkqhkiG9w0B\r\n-----END KEY-----', ['MIIEvQIBADANBgkqhkiG9w0B']],
] as const)('the values of a copied %s are found', ([path, text, values]) => {
  expect(new Set(secretsInFile(path, text))).toEqual(new Set(values));
});
