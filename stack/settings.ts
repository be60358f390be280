import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { AGENTS } from '../lib/agents/registry.js';
import { InputError, messageOf } from '../lib/common/errors.js';
import { parseDuration } from '../lib/common/text.js';
import { userFolder } from '../lib/common/user-folders.js';
import type { TemporalTarget, TemporalTls } from '../lib/temporal/client.js';

// The stack's settings, and the variables that each of its processes gets.

export interface Settings {
  home: string;
  taskQueue: string;
  /** An outside Postgres, or null for the embedded one. */
  databaseUrl: string | null;
  /** An outside Temporal, or null for the embedded one. */
  temporal: TemporalTarget | null;
  uiUrl: string | null;
  heartbeatMs?: number;
  /** Between two looks at a watched pull request. */
  pollMs: number;
  env: NodeJS.ProcessEnv;
}

/** An empty variable counts as unset. */
export function readSettings(env: NodeJS.ProcessEnv): Settings {
  const databaseUrl = env.COUNTERSIGN_DATABASE_URL || null;
  const address = env.COUNTERSIGN_TEMPORAL_ADDRESS;
  const uiUrl = env.COUNTERSIGN_UI_URL?.replace(/\/+$/, '') || null;
  if (databaseUrl && !/^postgres(ql)?:\/\//.test(databaseUrl)) {
    // The value is not quoted, since it may hold a password.
    throw new InputError(
      'COUNTERSIGN_DATABASE_URL is not a Postgres URL. Write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE.',
    );
  }
  if (address && !databaseUrl) {
    throw new InputError(
      'COUNTERSIGN_TEMPORAL_ADDRESS is set, but COUNTERSIGN_DATABASE_URL is not. The workers of an outside Temporal ' +
        'need a Postgres that they can all reach. Set both, or neither.',
    );
  }
  if (uiUrl && !/^https?:\/\//.test(uiUrl)) {
    throw new InputError(`COUNTERSIGN_UI_URL is "${uiUrl}". It must begin with http:// or https://.`);
  }
  return {
    home: resolve(env.COUNTERSIGN_HOME || userFolder(env, 'XDG_DATA_HOME', '.local/share', 'Application Support')),
    taskQueue: env.COUNTERSIGN_TASK_QUEUE || 'countersign',
    databaseUrl,
    temporal: address ? readTarget(address, env) : null,
    uiUrl,
    heartbeatMs: env.COUNTERSIGN_HEARTBEAT ? readInterval(env, 'COUNTERSIGN_HEARTBEAT') : undefined,
    pollMs: env.COUNTERSIGN_POLL ? readInterval(env, 'COUNTERSIGN_POLL') : 60_000,
    env,
  };
}

function readInterval(env: NodeJS.ProcessEnv, name: string): number {
  const intervalMs = parseDuration(env[name] ?? '') ?? 0;
  if (intervalMs >= 1000 && intervalMs <= 600_000) return intervalMs;
  throw new InputError(`${name} is "${env[name]}". Set it to a duration from 1s to 10m, such as 30s.`);
}

/** Whether only trusted callers reach Temporal: it asks for a key or a certificate, or the operator says so. */
export function trustsSignals({ env, temporal }: Settings): boolean {
  const flag = env.COUNTERSIGN_TRUST_SIGNALS;
  if (flag && !/^[01]$/.test(flag)) throw new InputError(`COUNTERSIGN_TRUST_SIGNALS is "${flag}". Set it to 1 or 0.`);
  if (flag) return flag === '1';
  const hasCertificate = typeof temporal?.tls === 'object' && temporal.tls.clientCertPair !== undefined;
  return hasCertificate || temporal?.apiKey !== undefined;
}

function readTarget(address: string, env: NodeJS.ProcessEnv): TemporalTarget {
  if (/[\s/]/.test(address)) {
    throw new InputError(`COUNTERSIGN_TEMPORAL_ADDRESS is "${address}". Write it as HOST:PORT, with no scheme.`);
  }
  const target: TemporalTarget = { address, namespace: env.TEMPORAL_NAMESPACE || 'default' };
  if (env.TEMPORAL_API_KEY) target.apiKey = env.TEMPORAL_API_KEY;
  const tls = readTls(env);
  if (tls !== undefined) target.tls = tls;
  return target;
}

/** As in Temporal's own tools, a key or a certificate turns TLS on unless `TEMPORAL_TLS` turns it off. */
function readTls(env: NodeJS.ProcessEnv): TemporalTarget['tls'] {
  const flag = env.TEMPORAL_TLS;
  if (flag && /^(false|0)$/i.test(flag)) return false;
  if (flag && !/^(true|1)$/i.test(flag)) throw new InputError(`TEMPORAL_TLS is "${flag}". Set it to true or false.`);

  const crt = readPem(env, 'TEMPORAL_TLS_CLIENT_CERT');
  const key = readPem(env, 'TEMPORAL_TLS_CLIENT_KEY');
  const authority = readPem(env, 'TEMPORAL_TLS_SERVER_CA_CERT');
  if (!crt !== !key) {
    const missing = crt ? 'TEMPORAL_TLS_CLIENT_KEY' : 'TEMPORAL_TLS_CLIENT_CERT';
    throw new InputError(`A client certificate and its key go together. Set ${missing}_PATH or ${missing}_DATA too.`);
  }
  const tls: TemporalTls = {};
  if (crt && key) tls.clientCertPair = { crt, key };
  if (authority) tls.serverRootCACertificate = authority;
  if (env.TEMPORAL_TLS_SERVER_NAME) tls.serverNameOverride = env.TEMPORAL_TLS_SERVER_NAME;
  if (Object.keys(tls).length > 0) return tls;
  return flag || env.TEMPORAL_API_KEY ? true : undefined;
}

function readPem(env: NodeJS.ProcessEnv, name: string): Uint8Array | null {
  const path = env[`${name}_PATH`];
  const data = env[`${name}_DATA`];
  if (path && data) throw new InputError(`Both ${name}_PATH and ${name}_DATA are set. Unset one.`);
  if (!path) return data ? Buffer.from(data) : null;
  try {
    return readFileSync(path);
  } catch (error) {
    throw new InputError(`${name}_PATH must name a readable file: ${messageOf(error)}`, { cause: error });
  }
}

/** Temporal's own variables describe an outside server, and would turn TLS on against the embedded one. */
export function workerEnvironment(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return without(env, /^TEMPORAL_/);
}

/** For the supervisor, the servers and their installers: no provider's or forge's key, and no settings meant for other servers. */
export function serverEnvironment(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const ofProviders = Object.values(AGENTS).flatMap(({ prefixes }) => prefixes);
  const others = [
    'GH_',
    'GITHUB_(ENTERPRISE_)?TOKEN$',
    'TEMPORAL_',
    'PG',
    'COUNTERSIGN_DATABASE_URL$',
    'NODE_OPTIONS$',
  ];
  return without(env, new RegExp(`^(${[...ofProviders, ...others].join('|')})`));
}

/** The supervisor does not share the command's working folder. */
export function withAbsolutePaths(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const { COUNTERSIGN_TEMPORAL_CLI: temporal, COUNTERSIGN_POSTGRES_BIN: postgres, COUNTERSIGN_PRICES: prices } = env;
  const receiptKey = env.COUNTERSIGN_RECEIPT_KEY;
  return {
    ...env,
    ...(receiptKey && { COUNTERSIGN_RECEIPT_KEY: resolve(receiptKey) }),
    ...(temporal && { COUNTERSIGN_TEMPORAL_CLI: resolve(temporal) }),
    ...(prices && { COUNTERSIGN_PRICES: resolve(prices) }),
    ...(postgres && { COUNTERSIGN_POSTGRES_BIN: resolve(postgres) }),
  };
}

function without(env: NodeJS.ProcessEnv, names: RegExp): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !names.test(name)));
}
