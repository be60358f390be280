import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { InputError } from '../../lib/common/errors.js';
import { readSettings, serverEnvironment, trustsSignals } from '../../stack/settings.js';
import { peekStack, stopStack } from '../../stack/stack.js';
import { TestHome } from './support.js';

const OUTSIDE = { COUNTERSIGN_TEMPORAL_ADDRESS: '127.0.0.1:9', COUNTERSIGN_DATABASE_URL: 'postgres://127.0.0.1:9/db' };

test("by default the stack is local, whatever the user's own application has set", () => {
  const env = { XDG_DATA_HOME: '/data', DATABASE_URL: 'postgres://app', TEMPORAL_ADDRESS: 'app:1', TEMPORAL_TLS: '?' };
  expect(readSettings(env)).toEqual({
    home: '/data/countersign',
    pollMs: 60_000,
    taskQueue: 'countersign',
    databaseUrl: null,
    temporal: null,
    uiUrl: null,
    env,
  });
});

test('a relative home is made absolute', () => {
  expect(readSettings({ COUNTERSIGN_HOME: 'here' }).home).toBe(resolve('here'));
});

test.for([
  [{}, undefined],
  [{ TEMPORAL_TLS: 'true' }, true],
  [{ TEMPORAL_API_KEY: 'key' }, true],
  [{ TEMPORAL_API_KEY: 'key', TEMPORAL_TLS: 'false' }, false],
  [{ TEMPORAL_TLS_SERVER_NAME: 'name' }, { serverNameOverride: 'name' }],
  [{ TEMPORAL_TLS_SERVER_CA_CERT_DATA: 'ca' }, { serverRootCACertificate: Buffer.from('ca') }],
  [
    { TEMPORAL_TLS_CLIENT_CERT_DATA: 'crt', TEMPORAL_TLS_CLIENT_KEY_DATA: 'key' },
    { clientCertPair: { crt: Buffer.from('crt'), key: Buffer.from('key') } },
  ],
] as const)('TLS follows %o', ([env, tls]) => {
  expect(readSettings({ ...OUTSIDE, ...env }).temporal?.tls).toEqual(tls);
});

test.for([
  [{ COUNTERSIGN_DATABASE_URL: '' }, /Set both, or neither/],
  [{ COUNTERSIGN_DATABASE_URL: 'mysql://db' }, /not a Postgres URL/],
  [{ COUNTERSIGN_TEMPORAL_ADDRESS: 'http://127.0.0.1:9' }, /HOST:PORT/],
  [{ COUNTERSIGN_UI_URL: 'ui' }, /http:\/\//],
  [{ TEMPORAL_TLS: 'maybe' }, /true or false/],
  [{ TEMPORAL_TLS_CLIENT_CERT_DATA: 'crt' }, /TEMPORAL_TLS_CLIENT_KEY_PATH/],
  [{ TEMPORAL_TLS_SERVER_CA_CERT_PATH: '/nonexistent' }, /readable file/],
  [{ TEMPORAL_TLS_SERVER_CA_CERT_PATH: '/a', TEMPORAL_TLS_SERVER_CA_CERT_DATA: 'b' }, /Unset one/],
] as const)('%o is refused', ([env, message]) => {
  expect(() => readSettings({ ...OUTSIDE, ...env })).toThrow(InputError);
  expect(() => readSettings({ ...OUTSIDE, ...env })).toThrow(message);
});

test.for([
  [{}, false],
  [{ TEMPORAL_TLS: 'true', TEMPORAL_TLS_SERVER_CA_CERT_DATA: 'ca' }, false],
  [{ TEMPORAL_API_KEY: 'key' }, true],
  [{ TEMPORAL_TLS_CLIENT_CERT_DATA: 'crt', TEMPORAL_TLS_CLIENT_KEY_DATA: 'key' }, true],
  [{ TEMPORAL_API_KEY: 'key', COUNTERSIGN_TRUST_SIGNALS: '0' }, false],
  [{ TEMPORAL_API_KEY: 'key', COUNTERSIGN_TEMPORAL_ADDRESS: '' }, false],
  [{ COUNTERSIGN_TRUST_SIGNALS: '1' }, true],
] as const)('with %o, signals are trusted: %s', ([env, isTrusted]) => {
  expect(trustsSignals(readSettings({ ...OUTSIDE, ...env }))).toBe(isTrusted);
});

test('an outside Temporal starts nothing, and nor does looking or stopping', async () => {
  const home = new TestHome();
  onTestFinished(() => home.remove());
  expect(await home.ensure({ ...OUTSIDE, TEMPORAL_NAMESPACE: 'team', COUNTERSIGN_UI_URL: 'http://ui/' })).toEqual({
    temporal: { address: '127.0.0.1:9', namespace: 'team', pid: null },
    ui: { url: 'http://ui' },
    postgres: { url: OUTSIDE.COUNTERSIGN_DATABASE_URL, pid: null },
    worker: null,
  });
  expect(await peekStack(home.settings())).toBeNull();
  expect(await stopStack(home.settings())).toBe(false);
  expect(existsSync(home.home)).toBe(false);
});

test("the servers and their installers get no provider's or forge's key", () => {
  const keys = [
    'ANTHROPIC_API_KEY',
    'CLAUDE_CODE_OAUTH_TOKEN',
    'OPENAI_API_KEY',
    'CODEX_API_KEY',
    'GH_TOKEN',
    'GITHUB_TOKEN',
  ];
  const needed = { PATH: '/bin', HTTPS_PROXY: 'http://127.0.0.1:9' };
  expect(serverEnvironment({ ...needed, ...Object.fromEntries(keys.map((name) => [name, 'dummy'])) })).toEqual(needed);
});
