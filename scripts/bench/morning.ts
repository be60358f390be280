import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Connection } from '../../client/connection.js';
import type { Landing, LoopSummary } from '../../client/index.js';
import type { Outcome } from '../../dashboard/queries/views.js';
import { serveDashboard } from '../../dashboard/server.js';
import { Ledger } from '../../lib/ledger/ledger.js';
import { type Bench, expectAll, type Figure, inTurns, seconds } from './bench.js';
import { copy } from './scale.js';

// The morning after a batch: list, land all, and prune.

const RESULTS = 20;
const CHECKS = { checks: [{ name: 'test', run: 'true' }] };

const figure = (name: string, ours = NaN, baseline?: number): Figure => ({
  name,
  ours,
  baseline,
  unit: 's',
  target: null,
});

/** Gives a way to ask the dashboard's API. A body makes it a POST. */
export async function withDashboard<T>(
  bench: Bench,
  use: (ask: (path: string, body?: object) => Promise<unknown>) => Promise<T>,
): Promise<T> {
  const connection = new Connection({ env: bench.env, cwd: bench.dir });
  const dashboard = await serveDashboard(connection, { as: 'Bench' });
  const url = new URL(dashboard.url);
  const headers = { Authorization: `Bearer ${url.searchParams.get('token')}` };
  const ask = async (path: string, body?: object): Promise<unknown> => {
    const response = await fetch(new URL(`/api${path}`, url), {
      headers,
      ...(body && { method: 'POST', body: JSON.stringify(body) }),
    });
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  };
  return use(ask).finally(() => Promise.all([dashboard.close(), connection.close()]));
}

const LAND_BY_HAND = `cd "$1"; git switch -qc by-hand
git -c user.name=Bench -c user.email=bench@example.com cherry-pick $(git branch --list 'countersign/add-*' --format='%(refname)')
git switch -q main; git merge -q --ff-only by-hand`;
const PRUNE_BY_HAND = `cd "$1"
for branch in $(git branch --list 'countersign/*' --format='%(refname:short)'); do
  git cherry main "$branch" | grep -q '^+' || git branch -qD "$branch"
done`;

export async function landAll(bench: Bench): Promise<Figure[]> {
  const { countersign } = bench;
  const repo = await bench.repository({}, CHECKS);
  const handles = await Promise.all(
    Array.from({ length: RESULTS }, (_, i) =>
      countersign.start({ task: `Add ${i}`, repo, writer: `command:touch file-${i}` }),
    ),
  );
  expectAll(await Promise.all(handles.map((handle) => handle.wait())), 'approved', 1);
  await bench.bash('cp -a "$1" "$1-by-hand"; git -C "$1" tag before', repo);

  const ofPage = await withDashboard(bench, (ask) =>
    seconds(async () => {
      const ids = handles.map(({ id }) => id);
      await ask('/landings?key=bench', { ids, update: true });
      let outcome: Outcome = { state: 'sending' };
      while (outcome.state === 'sending') {
        await sleep(50);
        [outcome] = (await ask('/outcomes?key=bench')) as [Outcome];
      }
      if (!outcome.landingId) throw new Error(`No landing began: ${outcome.text}`);
      await countersign.landing(outcome.landingId).wait();
    }),
  );
  await bench.bash('git -C "$1" reset -q --hard before', repo);
  const ofCommand = await seconds(async () => {
    const { landed } = JSON.parse(await bench.cli(['land', '--all', '--update', '--json'], repo)) as Landing;
    if (landed.length !== RESULTS) throw new Error(`Only ${landed.length} results landed.`);
  });
  const byHand = await seconds(() => bench.bash(LAND_BY_HAND, `${repo}-by-hand`));
  const pruning = await inTurns(1, [
    () => bench.cli(['prune', '--branches']),
    () => bench.bash(PRUNE_BY_HAND, `${repo}-by-hand`),
  ]);
  return [
    figure(`\`land --all --update\` of ${RESULTS} results, against a cherry-pick with no checks`, ofCommand, byHand),
    figure('The same from the dashboard', ofPage, byHand),
    figure('`prune --branches` after it, against `git cherry` and `git branch -D`', ...pruning),
  ];
}

/**
 * For `git fast-import`. Each result changes its own line of one shared file, on the main of its day. Main merges a
 * third of them, takes a third as copies with another of its own edits in between, and lacks the rest.
 */
function historyWith(count: number, base: string): string {
  const lines = Array.from({ length: count + 1 }, (_, i) => `line ${i}\n\n\n\n`);
  let [mark, main] = [0, base];
  const commands: string[] = [];
  const commit = (ref: string, message: string, content: string[]): string => {
    const data = (text: string): string => `data ${text.length}\n${text}`;
    const who = `committer Bench <bench@example.com> ${1_700_000_000 + ++mark} +0000`;
    commands.push(
      `commit refs/heads/${ref}\nmark :${mark}\n${who}\n${data(message)}\nfrom ${main}\nM 644 inline shared.txt\n${data(content.join(''))}\n`,
    );
    return `:${mark}`;
  };
  main = commit('trunk', 'Start\n', lines);
  for (let i = 1; i <= count; i++) {
    const edit = `changed ${i}\n\n\n\n`;
    const result = commit(`countersign/copy-${i}`, `Change ${i}\n`, lines.with(i, edit));
    if (i % 3 === 0) continue;
    if (i % 3 === 2) main = commit('trunk', 'Other work\n', lines.fill(`news ${i}\n\n\n\n`, 0, 1));
    lines[i] = edit;
    main = i % 3 === 1 ? result : commit('trunk', `Squash ${i}\n`, lines);
  }
  return `${commands.join('')}reset refs/heads/trunk\nfrom ${main}\n`;
}

const AS_RESULTS = `UPDATE loops SET commit = made.commit, branch = 'countersign/' || loops.id,
    spec = jsonb_set(jsonb_set(spec::jsonb, '{source,commit}', to_jsonb(made.base)), '{target}', '"trunk"')
  FROM unnest($1::text[], $2::text[], $3::text[]) made(id, commit, base) WHERE loops.id = made.id`;
const LIST_BY_HAND = `cd "$1"; for branch in $(git for-each-ref --format='%(refname)' 'refs/heads/countersign/copy-*'); do git cherry trunk "$branch"; done`;

export async function listResults(bench: Bench, count: number): Promise<Figure[]> {
  const repo = await bench.repository({}, CHECKS);
  const loop = await (await bench.countersign.start({ task: 'Add one', repo, writer: 'command:touch one' })).wait();
  const stream = join(bench.dir, 'history');
  writeFileSync(stream, historyWith(count, loop.base.commit ?? ''));
  const made = await bench.bash(
    `cd "$1"; git fast-import --quiet < "$2"; git for-each-ref --format='%(refname:lstrip=3) %(objectname) %(parent)' refs/heads/countersign`,
    repo,
    stream,
  );
  const rows = made
    .trim()
    .split('\n')
    .map((line) => line.split(' '));
  const db = new Ledger((await bench.up()).postgres.url, { patienceMs: 0 });
  await copy(db, loop.id, 1, count);
  const copies = rows.filter(([id]) => id !== loop.id);
  await db.query(
    AS_RESULTS,
    [0, 1, 2].map((column) => copies.map((row) => row[column])),
  );
  await db.close();

  const all = async (): Promise<void> => {
    const landed = (JSON.parse(await bench.cli(['list', '--json'])) as LoopSummary[]).filter(
      (one) => one.landed,
    ).length;
    if (landed !== count - Math.floor(count / 3)) throw new Error(`${landed} of ${count} are said to have landed.`);
  };
  const [json, table] = await inTurns(3, [all, () => bench.cli(['list'])]);
  const byHand = await seconds(() => bench.bash(LIST_BY_HAND, repo));
  const [first, later] = await withDashboard(bench, async (ask) => [
    await seconds(() => ask('/landings')),
    ...(await inTurns(5, [() => ask('/landings')])),
  ]);
  return [
    figure(`\`list --json\` of ${count} results, against \`git cherry\` for each`, json, byHand),
    figure('`list`, which shows 50 of them', table),
    figure("The Land page's first read", first),
    figure('Its later reads', later),
    figure('`prune --branches`', await seconds(() => bench.cli(['prune', '--branches']))),
  ];
}
