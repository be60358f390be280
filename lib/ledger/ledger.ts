import { setTimeout as sleep } from 'node:timers/promises';
import {
  CamelCasePlugin,
  type CompiledQuery,
  DefaultQueryExecutor,
  type PluginTransformQueryArgs,
  PostgresAdapter,
  PostgresQueryCompiler,
  QueryCreator,
  type RawBuilder,
  type RootOperationNode,
  sql,
} from 'kysely';
import pg from 'pg';
import { codeOf, messageOf, ServiceError } from '../common/errors.js';
import type { Encoded, Tables } from './tables.js';

/** The pool, or one transaction. */
export type Db = QueryCreator<Tables>;

type Send = <Row>(text: string, values?: readonly unknown[]) => Promise<Row[]>;

export interface LedgerOptions {
  /** How long to keep trying through an outage. A transaction is tried again whole. */
  patienceMs: number;
  connections?: number;
  /** Has Postgres parse each statement once for each connection. That pays in a process that lives long. */
  prepares?: boolean;
}

const FIRST_CONTACT_MS = 3000;

const DISK_FULL = '53100';
/** Long enough for a passing shortage, and short enough that a person hears of a lasting one. */
const DISK_FULL_PATIENCE_MS = 5000;

export class LedgerFull extends ServiceError {
  static readonly advice = "The ledger's disk is full. Free some space where Postgres keeps its data, then retry.";

  constructor(readonly detail: string) {
    super(`${LedgerFull.advice} Postgres said: ${detail}`);
  }
}

/** Connection recovery, shutdown, a full disk, and the deadlock that Postgres itself asks to have retried. */
const TRANSIENT = /^(08|53|57P|40P01$|E[A-Z_]{4,}$)/;
const DEADLOCK = '40P01';
const DEADLOCK_PATIENCE_MS = 30_000;

function isTransient(error: unknown): boolean {
  const code = codeOf(error);
  if (error instanceof pg.DatabaseError) return TRANSIENT.test(code ?? '');
  return code ? TRANSIENT.test(code) : /connect|not queryable/i.test(messageOf(error));
}

/** Marks what the driver threw, so that the errors of a transaction's own code are never taken for an outage. */
class Outage extends Error {}

async function driver<T>(call: () => Promise<T>): Promise<T> {
  try {
    return await call();
  } catch (error) {
    throw isTransient(error) ? new Outage(messageOf(error) || codeOf(error), { cause: error }) : error;
  }
}

const statementNames = new Map<string, string>();

function nameOf(text: string): string {
  const name = statementNames.get(text) ?? `statement-${statementNames.size}`;
  statementNames.set(text, name);
  return name;
}

function senderOn(client: pg.Pool | pg.PoolClient, { prepares }: LedgerOptions): Send {
  // Postgres text cannot hold a NUL, which a command's output may.
  const storable = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(storable);
    return typeof value === 'string' ? value.replaceAll('\0', '\uFFFD') : value;
  };
  return async <Row>(text: string, values: readonly unknown[] = []) => {
    const name = prepares && values.length > 0 ? nameOf(text) : undefined;
    return (await driver(() => client.query({ name, text, values: values.map(storable) }))).rows as Row[];
  };
}

/** Kysely's own plugin copies each query to rename its columns. The compiler can do that as it writes them. */
class Names extends CamelCasePlugin {
  override transformQuery({ node }: PluginTransformQueryArgs): RootOperationNode {
    return node;
  }

  inSql(name: string): string {
    return this.snakeCase(name);
  }
}

const NAMES = new Names({ maintainNestedObjectKeys: true });

class Compiler extends PostgresQueryCompiler {
  protected override sanitizeIdentifier(name: string): string {
    return super.sanitizeIdentifier(NAMES.inSql(name));
  }
}

/** Kysely builds and checks the queries. Connections, outages and transactions stay with `Ledger`. */
function executorFor(send: Send): DefaultQueryExecutor {
  const connection = {
    executeQuery: async <Row>(query: CompiledQuery) => ({ rows: await send<Row>(query.sql, query.parameters) }),
    streamQuery(): never {
      throw new Error('The ledger streams no query.');
    },
  };
  return new DefaultQueryExecutor(
    new Compiler(),
    new PostgresAdapter(),
    { provideConnection: (use) => use(connection) },
    [NAMES],
  );
}

/** A connection whose clean-up fails may still hold a transaction or a lock, so it is closed and not lent again. */
async function releaseAfter(client: pg.PoolClient, cleanUp: Promise<unknown>): Promise<void> {
  const isBroken = await cleanUp.then(
    () => false,
    () => true,
  );
  client.release(isBroken);
}

export class Ledger extends QueryCreator<Tables> {
  /** When Postgres last answered. */
  private answeredMs: number | null = null;
  private readonly pool: pg.Pool;
  private closed = false;
  private locks = 0;

  constructor(
    readonly url: string,
    private readonly options: LedgerOptions,
  ) {
    super({ executor: executorFor((text, values) => this.query(text, values)) });
    const max = options.connections ?? 10;
    this.pool = new pg.Pool({
      connectionString: url,
      max,
      connectionTimeoutMillis: 10_000,
      allowExitOnIdle: true,
      // Without probes, a query to a host that has vanished would wait for ever.
      keepAlive: true,
      keepAliveInitialDelayMillis: 10_000,
    });
    // A connection that dies between queries is dropped; the next query finds out.
    this.pool.on('error', () => undefined).on('connect', (client) => client.on('error', () => undefined));
  }

  /** Unchecked SQL, for what lies outside the schema. */
  query<Row>(text: string, values?: readonly unknown[]): Promise<Row[]> {
    return this.patiently(() => senderOn(this.pool, this.options)<Row>(text, values));
  }

  /** `work` may run more than once, even after it has committed, so it must be idempotent. */
  transaction<T>(work: (db: Db) => Promise<T>, begin = 'BEGIN'): Promise<T> {
    return this.patiently(async () => {
      const client = await driver(() => this.pool.connect());
      const send = senderOn(client, this.options);
      try {
        await send(begin);
        const result = await work(new QueryCreator({ executor: executorFor(send) }));
        await send('COMMIT');
        client.release();
        return result;
      } catch (error) {
        await releaseAfter(client, send('ROLLBACK'));
        throw error;
      }
    });
  }

  /** Reads that all see one moment. */
  snapshot<T>(work: (db: Db) => Promise<T>): Promise<T> {
    return this.transaction(work, 'BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY');
  }

  /** Spares repeated work among workers. The lock is lost with its connection, so nothing may rely on it. */
  async oneAtATime<T>(key: string, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    // Each lock holds a connection, and the work needs others.
    if (this.locks >= this.pool.options.max / 2) return work();
    this.locks++;
    return this.underLock(key, signal, work).finally(() => this.locks--);
  }

  private async underLock<T>(key: string, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    const client = await this.patiently(() => driver(() => this.pool.connect()));
    try {
      const tryLock = 'SELECT WHERE NOT pg_try_advisory_lock(hashtextextended($1, 0))';
      const isTaken = async (): Promise<boolean> =>
        (await client.query(tryLock, [key]).catch(() => null))?.rowCount === 1;
      // Polled, so that a cancelled step does not go on waiting.
      while (await isTaken()) await sleep(100, undefined, { signal });
      return await work();
    } finally {
      await releaseAfter(client, client.query('SELECT pg_advisory_unlock_all()'));
    }
  }

  async close(): Promise<void> {
    if (this.closed) return;
    this.closed = true;
    await this.pool.end();
  }

  private async patiently<T>(work: () => Promise<T>): Promise<T> {
    // A ledger that has never answered is more likely a wrong address than an outage.
    const startedMs = Date.now();
    const patienceMs = this.answeredMs === null ? FIRST_CONTACT_MS : this.options.patienceMs;
    for (let pauseMs = 100; ; pauseMs = Math.min(pauseMs * 2, 1000)) {
      try {
        const result = await work();
        this.answeredMs = Date.now();
        return result;
      } catch (error) {
        if (!(error instanceof Outage)) throw error;
        const staysFull =
          codeOf(error.cause) === DISK_FULL && Date.now() > startedMs + Math.min(patienceMs, DISK_FULL_PATIENCE_MS);
        if (staysFull) throw new LedgerFull(error.message);
        // A wait for one of the pool's connections also times out, and is no outage while others get answers.
        const wasRefused = error.cause instanceof pg.DatabaseError;
        const silentSinceMs = wasRefused ? startedMs : Math.max(startedMs, this.answeredMs ?? 0);
        // Postgres takes a second to find a deadlock, which may be all the patience that a command has.
        const waitMs = codeOf(error.cause) === DEADLOCK ? Math.max(patienceMs, DEADLOCK_PATIENCE_MS) : patienceMs;
        if (this.closed || Date.now() > silentSinceMs + waitMs) {
          throw new ServiceError(`The ledger's Postgres cannot be reached: ${error.message}`, { cause: error.cause });
        }
        await sleep(pauseMs);
      }
    }
  }
}

/** For a json column. The driver would send an array as a Postgres array. */
export function json<T>(value: T): Encoded<T> {
  return JSON.stringify(value) as Encoded<T>;
}

/** For `=`. Unlike `IN`, it is one prepared statement however long the list is. */
export function anyOf<T>(values: readonly T[] | RawBuilder<T[]>): RawBuilder<T> {
  return sql`any(${values})`;
}

// Postgres uses an index `WHERE open` for `open = true`, and neither for a parameter nor for `open IS TRUE`.
export const TRUE = sql.lit(true);
export const FALSE = sql.lit(false);
export const NOW = sql<Date>`now()`;

export function inMs(ms: number): RawBuilder<Date> {
  return sql`now() + ${ms} * interval '1 ms'`;
}

export function idsOf(rows: { id: string }[]): string[] {
  return rows.map(({ id }) => id);
}

/**
 * Calls back with each notification, and reconnects after an outage. Notifications only make things prompt:
 * one can be missed, so every listener also polls.
 */
export function listen(
  url: string,
  channel: 'countersign_events' | 'countersign_outbox',
  onNotice: (payload: string) => void,
): () => Promise<void> {
  let client: pg.Client;
  let retry: NodeJS.Timeout | undefined;
  let stopped = false;
  const connect = (): void => {
    client = new pg.Client({ connectionString: url, connectionTimeoutMillis: 10_000 });
    client.on('error', () => undefined).on('notification', ({ payload = '' }) => onNotice(payload));
    client.once('end', () => (retry = stopped ? undefined : setTimeout(connect, 1000)));
    client
      .connect()
      .then(() => client.query(`LISTEN ${channel}`))
      .catch(() => client.end());
  };
  connect();
  return async () => {
    stopped = true;
    clearTimeout(retry);
    await client.end();
  };
}
