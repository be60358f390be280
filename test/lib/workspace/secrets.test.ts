import { expect, test } from 'vitest';
import { redactor, secretsInData, secretsInFile } from '../../../lib/workspace/commands/secrets.js';
import { leakedKey } from '../../../lib/workspace/drafts/leaked-key.js';
import { repository } from '../../support/files.js';
import { harnessOf } from '../../support/harnesses.js';

test('a key is leaked only by a file that did not hold it', async () => {
  const env = { SHOP_KEY: 'publishable-0123456789' };
  const { base } = await harnessOf(repository({ 'config.js': env.SHOP_KEY, 'other.js': '' }), { checks: ['true'] });
  const blobs = new Map([['b', Buffer.from(`${env.SHOP_KEY};`)]]);
  const leakIn = (path: string) =>
    leakedKey(base, { files: [{ path, file: { mode: '100644', blob: 'b' } }], blobs }, env);
  expect(leakIn('config.js')).toBeNull();
  expect(leakIn('other.js')).toEqual({ name: 'SHOP_KEY', path: 'other.js' });
});

test('a plain word is leaked unless it is a well-known default, or stands anywhere in the base', async () => {
  const repo = repository({ 'README.md': '# Bookshop', 'warehouse/a.js': '', 'other.js': '' });
  const { base } = await harnessOf(repo, { checks: ['true'] });
  const isLeak = (word: string) => {
    const blobs = new Map([['b', Buffer.from(`connect('${word}');`)]]);
    const files = [{ path: 'other.js', file: { mode: '100644' as const, blob: 'b' } }];
    return leakedKey(base, { files, blobs }, { DB_PASSWORD: word }) !== null;
  };
  expect(['hunterhunter', 'password', 'postgres', 'bookshop', 'warehouse'].filter(isLeak)).toEqual(['hunterhunter']);
});

test("a plain word is redacted under a secret's name or in a URL, unless it is well known or public", () => {
  const env = {
    DB_PASSWORD: 'password',
    A_TOKEN: 'hunterhunter',
    B_TOKEN: 'bookshop',
    QUEUE: 'amqp://app:swordfish@queue',
    TEAM: 'platform',
  };
  const redact = redactor(env, [], (word) => word === 'bookshop');
  expect(redact('user.password -phunterhunter bookshop swordfish platform')).toBe(
    'user.password -p[redacted] bookshop [redacted] platform',
  );
});

test('nothing is left of secrets that overlap, hold one another or repeat', () => {
  const redact = redactor({}, ['abc-123', 'abc-123-456', '456-xyz']);
  expect(redact('<abc-123-456-xyz> abc-123abc-123 abc-12')).toBe('<[redacted]> [redacted][redacted] abc-12');
});

test('in a large file, secrets are found and ordinary data is not', () => {
  const data = [
    '{"key": "customer-17", "author": "Ann Smith", "tokens": 12345678, "password": "password"}',
    '{"site":"http://shop:8080","mail":"ann@example.com"}',
    '3f786850e387550fdab836ed7e6dc881de23001b',
    '{"apiKey": "k-0123456789", "db": "postgres://app:swordfish@db/app"}',
    'STRIPE_KEY=zq81hf72k',
    "INSERT INTO logins VALUES ('ghp_dummy0123456789');",
    '"-----BEGIN PRIVATE KEY-----\\nMIIEvQIBADANBgkqhkiG9w0B\\n-----END PRIVATE KEY-----"',
  ];
  expect(new Set(secretsInData(data.join('\n')))).toEqual(
    new Set(['k-0123456789', 'swordfish', 'zq81hf72k', 'ghp_dummy0123456789', 'MIIEvQIBADANBgkqhkiG9w0B']),
  );
});

test.for([
  [
    '.env',
    '\uFEFFexport PORT=3000\r\nMODE=development\r\nDB_PASSWORD="letmein" # mine\r\nHOOK=https://h.example/a1\r\n',
    ['letmein', 'https://h.example/a1'],
  ],
  ['.env', 'POSTGRES_PASSWORD=postgres\nAUTH=disabled\n', []],
  ['.env.test', 'DATABASE_URL=postgres://app:s3cr3t-pw@db/app', ['postgres://app:s3cr3t-pw@db/app', 's3cr3t-pw']],
  ['login.json', '{"user": "somebody-else", "api_key": "abc def 123"}', ['abc def 123']],
  ['key.pem', '-----BEGIN KEY-----\r\nMIIEvQIBADANBgkqhkiG9w0B\r\n-----END KEY-----', ['MIIEvQIBADANBgkqhkiG9w0B']],
] as const)('the values of a copied %s are found', ([path, text, values]) => {
  expect(new Set(secretsInFile(path, text))).toEqual(new Set(values));
});
