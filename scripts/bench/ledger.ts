import { Connection } from '../../client/connection.js';
import { serveDashboard } from '../../dashboard/server.js';
import { Ledger } from '../../lib/ledger/ledger.js';
import { type Bench, expectAll, type Figure, inTurns, THIRD_TIME } from './bench.js';

const TABLES = ['writes', 'drafts', 'verdicts', 'calls', 'events', 'logs'];

/** The ledger is filled with copies of one real loop's rows. */
export async function ledger(bench: Bench): Promise<Figure[]> {
  const repo = await bench.repository(
    { 'answer.txt': '0\n' },
    { checks: [{ name: 'test', run: 'true' }] },
    '1. It is right.\n',
  );
  const agents = { writer: 'command:echo "$COUNTERSIGN_ROUND" > answer.txt', reviewer: `command:${THIRD_TIME}` };
  const loop = await bench.countersign.start({ task: 'Change it', repo, ...agents });
  expectAll([await loop.wait()], 'approved', 3);

  const db = new Ledger((await bench.up()).postgres.url, { patienceMs: 0 });
  const connection = new Connection({ env: bench.env, cwd: bench.dir });
  const dashboard = await serveDashboard(connection, { as: 'Bench' });
  const inbox = async (): Promise<void> => {
    const response = await fetch(dashboard.url.replace('/?', '/api/loops?'));
    if (!response.ok) throw new Error(await response.text());
    await response.json();
  };
  const measure = async (from: number, to: number): Promise<number[]> => {
    await copy(db, loop.id, from, to);
    const commands = await inTurns(11, [() => bench.cli(['list']), () => bench.cli(['status', loop.id])]);
    return [
      ...commands,
      ...(await inTurns(101, [() => bench.countersign.list({ limit: 50 }), () => loop.status(), inbox])),
    ];
  };
  const [few, many] = [await measure(2, 100), await measure(101, 10_000)];
  await Promise.all([db.close(), dashboard.close(), connection.close()]);
  return ['`list`', '`status`', '`list()` of the library', '`status()` of the library', "The dashboard's inbox"].map(
    (name, i) => ({
      name: `${name} with 10,000 loops, against 100`,
      ours: (many[i] ?? NaN) * 1000,
      baseline: (few[i] ?? NaN) * 1000,
      unit: 'ms',
      target: 1.5,
    }),
  );
}

async function copy(db: Ledger, id: string, from: number, to: number): Promise<void> {
  for (const table of ['loops', ...TABLES]) {
    const key = table === 'loops' ? 'id' : 'loop_id';
    const rows = await db.query<{ name: string }>(
      `SELECT column_name AS name FROM information_schema.columns
       WHERE table_name = $1 AND table_schema = 'public' AND is_generated = 'NEVER' AND column_name NOT IN ('seq', 'ticket')`,
      [table],
    );
    const names = rows.map(({ name }) => name);
    const values = names.map((name) => (name === key ? `'copy-' || copy` : name === 'id' ? 'gen_random_uuid()' : name));
    const sql = `INSERT INTO ${table} (${names.join()}) SELECT ${values.join()} FROM ${table}, generate_series($2::int, $3) copy WHERE ${key} = $1`;
    await db.query(sql, [id, from, to]);
  }
  await db.query('VACUUM ANALYZE');
}
