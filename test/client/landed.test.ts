import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { branch, commit, folder, git, script, writerOf } from '../support/files.js';
import { MEND, shop, titled } from '../support/shop.js';
import { useStack } from '../support/stack.js';

const stack = useStack();

const adding = async (repo: string, file: string, options = {}) =>
  (await stack.run({ repo, task: `Add ${file}`, writer: `command:echo ${file} > ${file}`, ...options })).id;
const landedIn = async (repo: string) =>
  Object.fromEntries((await stack.countersign.list({ repo })).map(({ id, landed }) => [id, landed]));
const branchesOf = (repo: string) => git(repo, 'branch', '--format=%(refname:short)').split('\n');
const rowsOf = async (repo: string) => (await stack.cli(['list', '--repo', repo])).stdout.trim().split('\n').slice(1);
const goOn = async (id: string, writer: string) =>
  (await (await stack.countersign.get(id).continue({ note: 'More', writer })).wait()).id;

test('a morning: list, land all, and prune the branches', async () => {
  const repo = shop();
  const worktree = join(folder(), 'side');
  git(repo, 'worktree', 'add', '-q', '--detach', worktree);
  const store = (await stack.run({ repo, writer: titled('Store') })).id;
  const market = (await stack.run({ repo, writer: titled('Market') })).id;
  const first = await adding(repo, 'a');
  const beside = await adding(worktree, 'b', { base: 'main' });
  const second = await goOn(first, 'command:touch a2');
  const foreign = await adding(shop(), 'c');
  const all = [store, market, first, beside, second];
  expect(await landedIn(join(worktree, 'uses'))).toEqual(Object.fromEntries(all.map((id) => [id, false])));

  const args = ['land', '--all', '--update', '--writer', `command:${MEND}`, '--json'];
  const [one, other] = await Promise.all([stack.cli(args, repo), stack.cli(args, worktree)]);
  expect(one.json).toMatchObject({ landed: [store, market, beside, second], updated: true, target: 'landed' });
  expect(one.json.results[1]).toMatchObject({ reason: 'It conflicts in title.txt.', repair: { status: 'approved' } });
  expect([one.code, other.code, other.json.id]).toEqual([0, 0, one.json.id]);
  const again = await stack.cli(args, repo);
  expect([again.code, again.json]).toMatchObject([0, { status: 'done', landed: [], branch: null, warnings: [] }]);

  const rows = await rowsOf(repo);
  expect(rows.map((row) => row.split(' ')[0])).toEqual([second, beside, market, store]);
  expect(rows.filter((row) => row.includes('approved (landed)'))).toHaveLength(4);
  const { json } = await stack.cli(['list', '--repo', '.', '--json'], repo);
  expect(json).toHaveLength(all.length + 1 + one.json.gateRuns);

  await stack.cli(['prune', '--branches']);
  script(repo, 'git reflog expire --expire=now --all; git gc -q --prune=now');
  expect(branchesOf(repo)).toEqual(['main']);
  expect(await landedIn(repo)).toMatchObject(Object.fromEntries(all.map((id) => [id, true])));
  expect((await stack.cli(['status', market])).stdout).not.toContain(`countersign/${market}`);
  expect(await stack.countersign.get(foreign).status()).toMatchObject({ landed: false });

  git(repo, 'revert', '--no-edit', git(repo, 'log', '-1', '--format=%H', '--', 'title.txt'));
  expect(await landedIn(repo)).toMatchObject({ [market]: false, [store]: true });
  git(repo, 'reset', '-q', '--hard', one.json.tip);
  expect(Object.values(await landedIn(repo))).not.toContain(true);
});

test('land --all passes over what a person has to name, and says why', async () => {
  const repo = shop();
  git(repo, 'branch', 'release');
  branch(repo, 'theirs', { theirs: 'x\n' });
  const [ready, reverted, discarded, ofRelease, underWay, broken, review] = await Promise.all([
    adding(repo, 'ready'),
    adding(repo, 'reverted'),
    adding(repo, 'discarded'),
    adding(repo, 'fix', { base: 'release' }),
    adding(repo, 'more'),
    stack.run({ repo, writer: 'command:echo nothing > uses/bad', maxRounds: 1 }),
    stack.countersign.review({ repo, from: 'theirs' }).then((handle) => handle.wait()),
  ]);
  await stack.countersign.get(broken.id).ship();
  await stack.when(broken.id, ({ status }) => status === 'overridden');
  const waiting = await stack.countersign
    .get(underWay)
    .continue({ note: 'More', writer: 'command:touch z', shipIt: 'required' });
  await waiting.wait();
  script(
    repo,
    `git cherry-pick countersign/$1; git revert --no-edit HEAD; git branch -D countersign/$2`,
    reverted,
    discarded,
  );

  const landing = await stack.countersign.land([], { all: true, repo, update: true });
  expect(landing).toMatchObject({ landed: [ready], left: [] });
  expect(landing.warnings).toEqual(
    [
      `continued.*${underWay}`,
      `reviewed.*${review.id}`,
      `reverted.*${reverted}`,
      `overridden.*${broken.id}`,
      `deleted.*${discarded}`,
      `${ofRelease}.*--onto release`,
      `countersign wait ${waiting.id}`,
    ].map((text) => expect.stringMatching(text)),
  );

  // Once its continuation is cancelled, a result stands for its chain again.
  await waiting.cancel();
  expect((await rowsOf(repo)).join()).not.toContain(waiting.id);
  expect((await stack.countersign.land([], { all: true, repo })).landed).toEqual([underWay]);
  expect((await stack.countersign.land([], { all: true, repo, onto: 'release' })).landed).toEqual([ofRelease]);
  await expect(stack.countersign.land([ready], { all: true })).rejects.toThrow('either ids or --all');
  await expect(stack.countersign.land([])).rejects.toThrow('Name the loops');
  await expect(stack.countersign.list({ repo: folder() })).rejects.toThrow('not in a git repository');
});

test('a result has landed with a squash of the one that continues it', async () => {
  const repo = shop();
  const first = await adding(repo, 'a');
  const second = await goOn(first, 'command:echo other > a');
  script(repo, 'git merge -q --squash "countersign/$1"; git commit -qm Both', second);
  expect((await stack.countersign.get(first).status()).landed).toBe(true);
});

test('a plan lands whole, and a repair that needs a person stays in the list', async () => {
  const repo = shop();
  const loops = [
    { id: 'shelf', task: 'Add a shelf', writer: 'command:touch shelf' },
    { id: 'label', after: ['shelf'], task: 'Label it', writer: titled('Shelves') },
  ];
  const file = join(folder({ 'plan.json': JSON.stringify({ defaults: { repo }, loops }) }), 'plan.json');
  await Promise.all((await stack.countersign.batch(file)).map((handle) => handle.wait()));
  commit(repo, { 'title.txt': 'Mall\n' });
  const options = { all: true, repo, update: true, writer: writerOf('true', 'touch other'), maxRounds: 1 };

  const { landed, results } = await stack.countersign.land([], options);
  expect([landed, results[1]]).toMatchObject([['shelf'], { state: 'left', repair: { status: 'escalated' } }]);
  expect(await landedIn(repo)).toMatchObject({ shelf: true, label: false });
  expect((await rowsOf(repo)).map((row) => row.split(' ')[0]).toSorted()).toEqual([
    'label',
    results[1].repair!.id,
    'shelf',
  ]);

  const repair = results[1].repair!.id;
  await stack.countersign.get(repair).ship();
  await stack.when(repair, ({ status }) => status === 'overridden');
  expect(await stack.countersign.land([], options)).toMatchObject({
    landed: [],
    warnings: [expect.stringMatching(/repair was overridden.*label/)],
  });
  expect((await stack.countersign.land(['label'], { update: true })).warnings.join()).toContain(
    `not approved: ${repair}`,
  );
  expect(await stack.countersign.get('label').status()).toMatchObject({ landed: true, overriddenRepair: repair });
  expect(await stack.countersign.get('shelf').status()).not.toHaveProperty('overriddenRepair');
  expect((await rowsOf(repo)).find((row) => row.startsWith('label '))).toContain('overridden repair');
  expect((await rowsOf(repo)).join()).toContain(repair);
});

test('land --all does not take the overridden follow-up of a landed step along', async () => {
  const repo = shop();
  const loops = [
    { id: 'sa', task: 'Add a', writer: 'command:touch a' },
    { id: 'sb', after: ['sa'], task: 'Add b', writer: 'command:touch b' },
  ];
  const file = join(folder({ 'plan.json': JSON.stringify({ defaults: { repo }, loops }) }), 'plan.json');
  await Promise.all((await stack.countersign.batch(file)).map((handle) => handle.wait()));
  await stack.countersign.land(['sa'], { update: true });
  const followUp = await stack.countersign
    .get('sa')
    .continue({ note: 'More', writer: 'command:echo no > uses/bad', maxRounds: 1 });
  await followUp.wait();
  await followUp.ship({ round: 2 });
  await stack.when(followUp.id, ({ status }) => status === 'overridden');
  const { results, warnings } = await stack.countersign.land([], { all: true, repo });
  expect([results, warnings]).toEqual([
    [],
    [expect.stringContaining(followUp.id), expect.stringMatching(/builds on.*sb/)],
  ]);
});

test('a result that a merge has dropped keeps its branch, and can land', async () => {
  const repo = shop();
  const id = await adding(repo, 'a');
  git(repo, 'merge', '-q', '--no-edit', '-s', 'ours', `countersign/${id}`);
  await stack.cli(['prune', '--branches']);
  expect(branchesOf(repo)).toContain(`countersign/${id}`);
  await stack.countersign.land([id], { update: true });
  expect([git(repo, 'show', 'main:a'), await landedIn(repo)]).toMatchObject(['a', { [id]: true }]);
});

test('prune --branches keeps all that somebody may still want', async () => {
  const repo = shop();
  const names = ['plain', 'moved', 'out', 'rebasing', 'base', 'unlanded'];
  const ids = await Promise.all(names.map((name) => adding(repo, name, { branch: `ours/${name}` })));
  git(repo, 'merge', '-q', '--no-edit', ...names.slice(0, -1).map((name) => `ours/${name}`));
  script(
    repo,
    `git branch countersign/mine
     git branch -f ours/moved main
     git worktree add -q "$1/out" ours/out
     git worktree add -q "$1/rebasing" ours/rebasing
     cd "$1/rebasing"; git rebase -q --exec false HEAD~1 || true`,
    folder(),
  );
  const open = await adding(repo, 'next', { base: 'ours/base', shipIt: 'required' });

  await stack.cli(['prune']);
  expect(branchesOf(repo)).toContain('ours/plain');
  const { json } = await stack.cli(['prune', '--branches', '--json']);
  const here = (all: { source: string; branch: string }[]) =>
    all.filter(({ source }) => source === repo).map((one) => one.branch);
  expect(here(json.branches)).toEqual(['ours/plain']);
  expect(here(json.kept).toSorted()).toEqual(['ours/base', 'ours/moved', 'ours/out', 'ours/rebasing']);
  expect(branchesOf(repo)).toHaveLength(7);
  await stack.countersign.get(open).cancel();

  renameSync(repo, `${repo}-gone`);
  expect(await stack.countersign.get(ids[0]).status()).toMatchObject({ landed: null });
});

test('a repository at a URL is asked, landed on and pruned', async () => {
  const bare = join(folder(), 'shop.git');
  git('/', 'clone', '-q', '--bare', shop(), bare);
  const repo = `file://${bare}`;
  const ids = [await adding(repo, 'a'), await adding(repo, 'b')];
  expect(await landedIn(repo)).toEqual({ [ids[0]]: false, [ids[1]]: false });
  expect(await stack.countersign.land([], { all: true, repo, update: true })).toMatchObject({ landed: ids });
  await stack.cli(['prune', '--branches']);
  expect(branchesOf(bare)).toEqual(['main']);
  expect(await landedIn(repo)).toMatchObject({ [ids[0]]: true, [ids[1]]: true });
});

test('land --all leaves a result on a pull request to its forge', async () => {
  const repo = shop();
  const [ready, proposed] = await Promise.all([adding(repo, 'a'), adding(repo, 'b')]);
  await stack.sql('UPDATE loops SET pr_url = $1 WHERE id = $2', ['https://forge.example/shop/pull/1', proposed]);
  const { landed, warnings } = await stack.countersign.land([], { all: true, repo });
  expect([landed, warnings]).toEqual([[ready], [expect.stringContaining(`(on a pull request): ${proposed}`)]]);
});
