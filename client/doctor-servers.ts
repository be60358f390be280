import pg from 'pg';
import { messageOf } from '../lib/common/errors.js';
import { connectTemporal } from '../lib/temporal/client.js';
import type { Stack } from '../stack/stack.js';

const TIMEOUT_MS = 5000;

/** Says which server does not answer, or null if both do. A running process may still be frozen. */
export async function pingServers({ postgres, temporal }: Stack): Promise<string | null> {
  const answers = await Promise.allSettled([askPostgres(postgres.url), askTemporal(temporal)]);
  const problems = answers.flatMap((answer) => (answer.status === 'rejected' ? [messageOf(answer.reason)] : []));
  return problems.length > 0 ? problems.map((problem) => problem.replace(/\.?$/, '.')).join(' ') : null;
}

async function askPostgres(connectionString: string): Promise<void> {
  const client = new pg.Client({ connectionString, connectionTimeoutMillis: TIMEOUT_MS, query_timeout: TIMEOUT_MS });
  try {
    await client.on('error', () => undefined).connect();
    await client.query('SELECT 1');
  } catch (error) {
    throw new Error(`Postgres cannot be reached: ${messageOf(error)}`, { cause: error });
  } finally {
    await client.end();
  }
}

async function askTemporal(target: Stack['temporal']): Promise<void> {
  const { connection } = await connectTemporal(target);
  await connection.close();
}
