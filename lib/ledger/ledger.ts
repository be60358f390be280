import { setTimeout } from 'node:timers/promises';
import pg from 'pg';
import { codeOf, messageOf, ServiceError } from '../common/errors.js';

/** The pool, or one transaction. */
export interface Db {
  query<Row>(sql: string, values?: unknown[]): Promise<Row[]>;
}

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

function nameOf(sql: string): string {
  const name = statementNames.get(sql) ?? `statement-${statementNames.size}`;
  statementNames.set(sql, name);
  return name;
}

function dbOf(client: pg.Pool | pg.PoolClient, { prepares }: LedgerOptions): Db {
  // Postgres text cannot hold a NUL, which a command's output may.
  const storable = (value: unknown): unknown => (typeof value === 'string' ? value.replaceAll('\0', '\uFFFD') : value);
  return {
    async query<Row>(text: string, values: unknown[] = []) {
      const name = prepares && values.length > 0 ? nameOf(text) : undefined;
      return (await driver(() => client.query({ name, text, values: values.map(storable) }))).rows as Row[];
    },
  };
}

/** A connection whose clean-up fails may still hold a transaction or a lock, so it is closed and not lent again. */
async function releaseAfter(client: pg.PoolClient, cleanUp: Promise<unknown>): Promise<void> {
  const isBroken = await cleanUp.then(
    () => false,
    () => true,
  );
  client.release(isBroken);
}

export class Ledger implements Db {
  /** When Postgres last answered. */
  private answeredMs: number | null = null;
  private readonly pool: pg.Pool;
  private closed = false;
  private locks = 0;

  constructor(
    readonly url: string,
    private readonly options: LedgerOptions,
  ) {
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

  query<Row>(sql: string, values?: unknown[]): Promise<Row[]> {
    return this.patiently(() => dbOf(this.pool, this.options).query<Row>(sql, values));
  }

  /** `work` may run more than once, even after it has committed, so it must be idempotent. */
  transaction<T>(work: (db: Db) => Promise<T>, begin = 'BEGIN'): Promise<T> {
    return this.patiently(async () => {
      const client = await driver(() => this.pool.connect());
      const db = dbOf(client, this.options);
      try {
        await db.query(begin);
        const result = await work(db);
        await db.query('COMMIT');
        client.release();
        return result;
      } catch (error) {
        await releaseAfter(client, db.query('ROLLBACK'));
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
      const sql = 'SELECT WHERE NOT pg_try_advisory_lock(hashtextextended($1, 0))';
      const isTaken = async (): Promise<boolean> => (await client.query(sql, [key]).catch(() => null))?.rowCount === 1;
      // Polled, so that a cancelled step does not go on waiting.
      while (await isTaken()) await setTimeout(100, undefined, { signal });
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
        if (this.closed || Date.now() > silentSinceMs + patienceMs) {
          throw new ServiceError(`The ledger's Postgres cannot be reached: ${error.message}`, { cause: error.cause });
        }
        await setTimeout(pauseMs);
      }
    }
  }
}

/** For a json column. The driver would send an array as a Postgres array. */
export function json(value: unknown): string {
  return JSON.stringify(value);
}
