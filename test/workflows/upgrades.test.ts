import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { Worker } from '@temporalio/worker';
import pg from 'pg';
import { expect, inject, onTestFinished, test } from 'vitest';
import { connect } from '../../client/index.js';
import { packagePath } from '../../lib/common/package.js';
import { Ledger } from '../../lib/ledger/ledger.js';
import { loopOf } from '../../lib/ledger/loops.js';
import { migrate } from '../../lib/ledger/migrate.js';
import { folder } from '../support/files.js';
import { runCli, unique } from '../support/stack.js';

import '../support/runtime.js';

const FIXTURES = packagePath('test/fixtures');
const filesIn = (name: string, ending: string) =>
  readdirSync(join(FIXTURES, name), { recursive: true, encoding: 'utf8' })
    .filter((file) => file.endsWith(ending))
    .map((file) => join(FIXTURES, name, file));
const HISTORIES = filesIn('histories', '.json.gz').map((file) => ({
  workflowId: file.slice(FIXTURES.length),
  history: JSON.parse(gunzipSync(readFileSync(file)).toString()),
}));
const BUNDLE = readFileSync(packagePath('dist/workflow-bundle.js'), 'utf8');

async function replayFailures(code: string) {
  const failures = [];
  for await (const { workflowId, error } of Worker.runReplayHistories({ workflowBundle: { code } }, HISTORIES))
    if (error) failures.push(`${workflowId}: ${error.name}: ${error.message}`);
  return failures;
}

async function emptyLedger() {
  const { postgres, temporal } = inject('servers');
  const name = unique('test').replace('-', '_');
  const admin = new pg.Client(postgres);
  await admin.connect();
  await admin.query(`CREATE DATABASE ${name}`).finally(() => admin.end());
  const url = Object.assign(new URL(postgres), { pathname: name }).href;
  const ledger = new Ledger(url, { patienceMs: 5000 });
  onTestFinished(() => ledger.close());
  const outside = { COUNTERSIGN_DATABASE_URL: url, COUNTERSIGN_TEMPORAL_ADDRESS: temporal };
  return { ledger, env: { ...process.env, ...outside, COUNTERSIGN_HOME: folder() } };
}

test('every recorded loop, open or ended, replays on this build', async () => {
  expect(HISTORIES.length).toBeGreaterThan(15);
  const types = HISTORIES.map(
    ({ history }) => history.events[0].workflowExecutionStartedEventAttributes.workflowType.name,
  );
  expect(new Set(types)).toEqual(new Set(['reviewLoop', 'scheduledLoop', 'landLoops', 'runPlan', 'rubricEdit']));
  expect(await replayFailures(BUNDLE)).toEqual([]);
});

test('a build that takes another step than a loop once took fails the replay', async () => {
  const failures = await replayFailures(BUNDLE.replace('.capture(input)', '.check(input)'));
  expect(failures).toContainEqual(expect.stringMatching(/evidence.*DeterminismViolationError/));
  expect(failures.length).toBeLessThan(HISTORIES.length);
});

test.for(filesIn('ledgers', '.sql').map((file) => basename(file)))(
  'the ledger of %s migrates, and every loop reads whole',
  async (name) => {
    const { ledger, env } = await emptyLedger();
    await ledger.query(readFileSync(join(FIXTURES, 'ledgers', name), 'utf8'));
    const before = await ledger.query<any>(
      `SELECT id, status, reason, open, commit, result_round AS "resultRound",
            ARRAY(SELECT DISTINCT ON (round) draft FROM drafts WHERE loop_id = l.id AND round > 0 ORDER BY round) AS drafts,
            (SELECT count(*)::int FROM events WHERE loop_id = l.id) AS events
     FROM loops l`,
    );
    expect(before.length).toBeGreaterThan(10);
    expect((await runCli(['migrate'], { env })).code).toBe(0);

    const countersign = await connect({ env });
    onTestFinished(() => countersign.close());
    expect(await countersign.list()).toHaveLength(before.length);
    expect(await ledger.query(`SELECT id FROM loops WHERE task <> spec->>'task'`)).toEqual([]);
    for (const { drafts, events, ...summary } of before) {
      const handle = countersign.get(summary.id);
      const rounds = drafts.map((draft) => ({ draft, gate: expect.any(String) }));
      expect(await handle.status()).toMatchObject({ ...summary, rounds });
      for (let round = 1; round <= drafts.length; round++) expect(await handle.diff({ round })).toContain('diff --git');
      let seen = 0;
      for await (const _ of handle.events()) if (++seen === events) break;
      expect(seen).toBe(events);
    }
  },
);

test('a pull request of 0.2.0 stays that of its loop, and of the loops that continue it', async () => {
  const { ledger } = await emptyLedger();
  await ledger.query(readFileSync(join(FIXTURES, 'ledgers/0.2.0.sql'), 'utf8'));
  const [{ first, next }] = await ledger.query<any>(
    'SELECT a.id AS first, b.id AS next FROM public.loops a JOIN public.loops b ON b.continues = a.id AND b.base_key = a.base_key',
  );
  const link = {
    url: 'https://github.com/acme/shop/pull/1',
    remote: 'git@github.com:acme/shop.git',
    head: 'fix',
    onto: 'main',
  };
  await ledger.query('UPDATE public.loops SET pull_request = $1 WHERE id = $2', [link, first]);
  await migrate(ledger);
  expect([await loopOf(ledger, first), await loopOf(ledger, next)]).toMatchObject([
    { pullRequest: link, isPublished: true },
    { pullRequest: link, isPublished: false },
  ]);
});

test('programs that migrate at once apply each migration once', async () => {
  const { ledger } = await emptyLedger();
  const applied = await Promise.all([1, 2, 3, 4].map(() => migrate(ledger)));
  expect(applied.flat().map((name) => `${name}.sql`)).toEqual(readdirSync(packagePath('migrations')));
});

test('a ledger from a newer version is refused', async () => {
  const { ledger, env } = await emptyLedger();
  await migrate(ledger);
  await ledger.query(`INSERT INTO countersign_migrations (name, run_on) VALUES ('999_future', now())`);
  for (const command of ['list', 'worker'])
    expect(await runCli([command], { env })).toMatchObject({ code: 4, stderr: expect.stringContaining('Upgrade') });
});

test('the types by which queries are checked are those of the migrated schema', async () => {
  const { ledger } = await emptyLedger();
  await migrate(ledger);
  const columns = await ledger.query<{ name: string }>(
    `SELECT concat(table_name, '.', column_name, CASE is_nullable WHEN 'YES' THEN '?' END) AS name
     FROM information_schema.columns WHERE table_schema = 'public' AND table_name <> 'countersign_migrations' AND is_generated = 'NEVER'`,
  );
  const source = /interface Tables \{(.*?)\n\}/s.exec(readFileSync(packagePath('lib/ledger/tables.ts'), 'utf8'))![1];
  const snake = (name: string) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  const declared = [...source.replaceAll(/<\{.*?\}(\[\])?>/g, '').matchAll(/(\w+): \{(.*?)\}/gs)].flatMap(
    ([, table, body]) =>
      [...body.matchAll(/(\w+): ([^;]+)/g)]
        .filter(([, , type]) => !type.includes('never, never'))
        .map(([, column, type]) => `${snake(table)}.${snake(column)}${type.trim().endsWith('| null') ? '?' : ''}`),
  );
  expect(declared.toSorted()).toEqual(columns.map(({ name }) => name).toSorted());
});
