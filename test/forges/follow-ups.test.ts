import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import type { StartOptions } from '../../client/index.js';
import { ADD, ADDS, calculator, TEST, testsOf } from '../support/calculator.js';
import { folder, git, script, writerOf } from '../support/files.js';
import { useGitHub } from '../support/github/server.js';
import { put } from '../support/guard.js';
import { need } from '../support/needs.js';
import { verifies } from '../support/pull-requests.js';
import { MEND, shop, titled, USE_OLD_NAME } from '../support/shop.js';
import { useStack } from '../support/stack.js';

const github = useGitHub();
const stack = useStack(github.env());

async function opened(repo: string, options: Partial<StartOptions>, atUrl = false) {
  need('gh');
  const hub = github.create(repo);
  const loop = await stack.run({ repo: atUrl ? hub.address : repo, task: 'Change it', pr: true, ...options });
  const handle = stack.countersign.get(loop.id);
  const refresh = async (writer: string) => (await handle.pr({ refresh: true, writer })).loop!;
  const goOn = async (writer: string, more = {}) => (await handle.continue({ note: 'More.', writer, ...more })).wait();
  return { hub, loop, handle, pull: hub.pulls[0], branch: loop.branch!, refresh, goOn };
}

const NEVER = 'command:echo "no writer is needed" > uses/never';
const filesOf = (bare: string, branch: string) => git(bare, 'diff', '--name-only', `main...${branch}`).split('\n');
const parentsOf = (bare: string, commit: string) => git(bare, 'log', '-1', '--format=%P', commit).split(' ');

describe.concurrent('a follow-up', () => {
  test("by `continue` starts from a colleague's commit, whichever id of the pull request it is given", async () => {
    const { hub, loop, pull, branch, goOn } = await opened(shop(), { writer: titled('Ours') });
    for (const name of ['one', 'two']) {
      const theirs = hub.push(branch, { [name]: '' });
      const more = await goOn(`command:touch after-${name}`);
      expect([more.status, more.prProblem, pull.head, parentsOf(hub.bare, pull.head)]).toEqual([
        'approved',
        null,
        more.commit,
        [theirs],
      ]);
    }
    expect([hub.pulls.length, pull.fields.title, await verifies(stack, hub, pull.head)]).toEqual([
      1,
      'Change it',
      true,
    ]);
    const { story } = await stack.countersign.get(loop.id).status();
    const rows = (await stack.countersign.list({ byPullRequest: true })).filter(({ pr }) => pr === pull.url);
    expect([story.length, rows.map(({ id }) => id)]).toEqual([3, [story[2].id]]);
  });

  test('by `pr --refresh` does nothing where nothing has moved, and pays no writer for a clean merge', async () => {
    const { hub, loop, pull, refresh } = await opened(shop(), { writer: titled('Ours') });
    expect(await refresh(NEVER)).toBeNull();
    const tip = hub.push('main', { news: '' });
    const ran = await stack.cli(['pr', loop.id, '--refresh', '--writer', NEVER, '--json']);
    expect([ran.code, ran.json]).toMatchObject([
      0,
      { url: pull.url, loop: { status: 'approved', round: 1, commit: pull.head } },
    ]);
    expect([parentsOf(hub.bare, pull.head), await verifies(stack, hub, pull.head)]).toEqual([[loop.commit, tip], true]);
  });

  test.for([
    ['a conflict', titled('Ours'), { 'title.txt': 'Theirs\n' }, false],
    ['a conflict, in a repository at a URL', titled('Ours'), { 'title.txt': 'Theirs\n' }, true],
    ['a clean merge that fails', USE_OLD_NAME, { 'names.txt': 'cost\n', 'uses/cart': 'cost\n' }, false],
  ] as const)('repairs %s', async ([, writer, onMain, atUrl]) => {
    const { hub, loop, pull, refresh } = await opened(shop(), { writer }, atUrl);
    const tip = hub.push('main', onMain);
    expect(await refresh(`command:${MEND}`)).toMatchObject({ status: 'approved', round: 2, prProblem: null });
    expect(git(hub.bare, 'log', '-1', '--merges', '--format=%P', pull.head)).toBe(`${loop.commit} ${tip}`);
    expect([hub.pulls.length, await verifies(stack, hub, pull.head)]).toEqual([1, true]);
  });

  test('waits for a person where it takes the side of the target', async () => {
    const { hub, loop, pull, refresh } = await opened(shop(), { writer: 'command:echo Ours > title.txt; touch other' });
    hub.push('main', { 'title.txt': 'Theirs\n' });
    expect([(await refresh(titled('Theirs'))).reason, pull.head]).toEqual(['ship', loop.commit]);
  });

  test('is merged with a commit that came while it ran, and loses neither', async () => {
    const { hub, loop, handle, pull, branch, refresh } = await opened(shop(), { writer: titled('Ours') });
    const more = await handle.continue({ note: 'More.', writer: titled('Mine'), shipIt: 'required' });
    await more.wait();
    const theirs = hub.push(branch, { 'title.txt': 'Yours\n' });
    expect(await stack.cli(['ship', more.id])).toMatchObject({ code: 3, stdout: expect.stringContaining('--refresh') });
    expect(pull.head).toBe(theirs);

    const merged = await refresh(`command:${MEND}`);
    await stack.countersign.get(merged.id).ship();
    await stack.countersign.get(merged.id).wait();
    expect([hub.read(branch, 'title.txt'), parentsOf(hub.bare, pull.head)]).toEqual([
      'Mine\nYours',
      [theirs, (await more.status()).commit],
    ]);
    expect((await stack.countersign.list({ needsMe: true })).filter(({ pr }) => pr === loop.pr)).toEqual([]);
    expect(await verifies(stack, hub, pull.head)).toBe(true);
  });

  test("keeps an escalated draft's work when the head has moved beneath it", async () => {
    const { hub, branch, goOn } = await opened(shop(), { writer: titled('Ours') });
    const { id } = await goOn('command:touch kept; echo wrong > uses/cart', { maxRounds: 1 });
    hub.push(branch, { theirs: '' });
    await (await stack.countersign.get(id).continue({ round: 2, writer: 'command:echo price > uses/cart' })).wait();
    expect(git(hub.bare, 'diff', '--name-only', 'main', branch)).toBe('kept\ntheirs\ntitle.txt');
  });

  test('does not bring back what a colleague has taken off the branch by force', async () => {
    const { hub, branch, refresh } = await opened(shop(), { writer: 'command:touch first' });
    const rewritten = hub.push(branch, { second: '' }, { shell: 'git reset -q --hard origin/main', force: true });
    expect([(await refresh(NEVER)).commit, hub.tip(branch)]).toEqual([rewritten, rewritten]);
  });

  test('does not bring back a commit that was taken off the branch, and keeps all of its own work', async () => {
    const repo = shop();
    const { hub, loop, pull, branch, refresh, goOn } = await opened(repo, { writer: 'command:seq 9 > lines' });
    hub.push(branch, {}, { shell: 'sed -i s/9/private/ lines' });
    writeFileSync(`${hub.bare}/hooks/pre-receive`, '#!/bin/sh\nexit 1\n', { mode: 0o755 });
    await goOn('command:sed -i s/1/one/ lines');
    const more = await goOn('command:touch two');
    rmSync(`${hub.bare}/hooks/pre-receive`);
    git(hub.bare, 'update-ref', `refs/heads/${branch}`, loop.commit!);
    await expect(stack.countersign.get(more.id).pr()).rejects.toThrow('has taken commits off');
    expect((await stack.cli(['land', loop.id], repo)).code).toBe(2);

    expect(await refresh(NEVER)).toMatchObject({ status: 'approved', round: 1, prProblem: null });
    expect(git(hub.bare, 'log', '-p', `main..${branch}`)).toMatch(/^(?![^]*private)[^]*\+one/);
    expect([filesOf(hub.bare, branch), await verifies(stack, hub, pull.head)]).toEqual([['lines', 'two'], true]);
  });

  test('does not bring back a file that a colleague has removed, in a repository at a URL', async () => {
    const { hub, branch, goOn } = await opened(shop(), { writer: 'command:touch one bad' }, true);
    hub.push(branch, {}, { shell: 'git rm -q bad' });
    await goOn('command:touch more');
    expect(filesOf(hub.bare, branch)).toEqual(['more', 'one']);
  });

  test('fails on conflict markers that a colleague has committed', async () => {
    const { hub, branch, refresh } = await opened(shop(), { writer: titled('Ours') });
    hub.push('main', { 'title.txt': 'Theirs\n' });
    hub.push(branch, {}, { shell: 'git merge origin/main || true' });
    expect(await refresh("command:sed -i '/^[<=>]/d' title.txt")).toMatchObject({ status: 'approved', round: 2 });
  });

  test("waits for a person where it undoes a colleague's change to a file of its own", async () => {
    const { hub, branch, refresh } = await opened(shop(), { writer: 'command:echo price > uses/x' });
    hub.push(branch, { 'uses/x': 'price\ndiscount\n' });
    expect(await refresh('command:echo price > uses/x')).toMatchObject({ status: 'waiting', reason: 'ship' });
  });

  test("waits for a person where it undoes a colleague's change beside a conflict", async () => {
    const lines = Array.from({ length: 12 }, (_, i) => `line${i}\n`).join('');
    const { hub, branch, refresh } = await opened(shop({}, [], { lines }), {
      writer: 'command:sed -i s/line0/ours/ lines',
    });
    hub.push(branch, {}, { shell: 'sed -i s/line9/mended/ lines' });
    hub.push('main', {}, { shell: 'sed -i s/line0/theirs/ lines' });
    const writer = String.raw`command:sed -i '/^[<=>]\{7\}/d; s/mended/line9/' lines`;
    expect(await refresh(writer)).toMatchObject({ status: 'waiting', reason: 'ship' });
  });

  test("waits for a person where it drops a colleague's line from within a conflict", async () => {
    const { hub, branch, refresh } = await opened(shop(), { writer: titled('Our very own long title') });
    hub.push(branch, {}, { shell: 'echo Licensed >> title.txt' });
    hub.push('main', { 'title.txt': 'Theirs\n' });
    expect(await refresh('command:echo Our very own long title Theirs > title.txt')).toMatchObject({ reason: 'ship' });
  });

  test('does not take what it had merged from the target for its own work, once the branch is rebased', async () => {
    const { hub, branch, refresh } = await opened(shop(), { writer: titled('Ours') });
    hub.push('main', { news: 'Old\n' });
    writeFileSync(`${hub.bare}/hooks/pre-receive`, '#!/bin/sh\nexit 1\n', { mode: 0o755 });
    await refresh(NEVER);
    rmSync(`${hub.bare}/hooks/pre-receive`);
    hub.push('main', {}, { shell: 'git rm -q news' });
    script(
      folder(),
      `git clone -q -b ${branch} ${hub.bare} . && git -c user.name=C -c user.email=c@example.com rebase -q origin/main && git push -qf`,
    );
    expect([(await refresh(NEVER)).status, filesOf(hub.bare, branch)]).toEqual(['approved', ['title.txt']]);
  });

  test('undoes nothing of the target where a merge of it has been taken off the branch', async () => {
    const { hub, loop, branch, refresh } = await opened(shop(), { writer: titled('Ours') });
    hub.push('main', { fix: '' });
    await refresh(NEVER);
    hub.push('main', { news: '' });
    writeFileSync(`${hub.bare}/hooks/pre-receive`, '#!/bin/sh\nexit 1\n', { mode: 0o755 });
    await refresh(NEVER);
    rmSync(`${hub.bare}/hooks/pre-receive`);
    git(hub.bare, 'update-ref', `refs/heads/${branch}`, loop.commit!);
    expect([(await refresh(NEVER)).status, filesOf(hub.bare, branch)]).toEqual(['approved', ['title.txt']]);
  });

  test.for([
    ['one\\ntwo\\nthree\\ntheirs', 'approved'],
    ['one\\ntwo\\ntheirs', 'waiting'],
  ])("resolves a conflict that is all a colleague's as %s, which is then %s", async ([lines, status]) => {
    const { hub, branch, refresh } = await opened(shop(), { writer: 'command:touch ours' });
    hub.push(branch, { 'title.txt': 'one\ntwo\nthree\n' });
    hub.push('main', { 'title.txt': 'theirs\n' });
    expect((await refresh(`command:printf '${lines}\\n' > title.txt`)).status).toBe(status);
  });

  test('keeps the resolution of a conflict that an escalated one has paid for', async () => {
    const { hub, refresh } = await opened(shop(), { writer: titled('Ours') });
    hub.push('main', { 'title.txt': 'Theirs\n' });
    expect((await refresh('command:echo Ours Theirs > title.txt; echo wrong > uses/x')).status).toBe('escalated');
    hub.push('main', { news: '' });
    expect((await refresh('command:rm uses/x')).status).toBe('approved');
  });

  test.for(['--no-pr', 'cancel'])('leaves out work that was withheld by %s', async (how) => {
    const { hub, handle, branch, refresh } = await opened(shop(), { writer: titled('Ours') });
    const writer = 'command:sleep 2; touch unwanted';
    const more = await handle.continue({ note: 'More.', writer, ...(how === '--no-pr' && { pr: false }) });
    hub.push(branch, { theirs: '' });
    await more.wait();
    expect((await stack.cli([how === 'cancel' ? 'cancel' : 'status', more.id])).code).toBe(0);
    expect((await refresh(NEVER)).status).toBe('approved');
    expect(filesOf(hub.bare, branch)).toEqual(['theirs', 'title.txt']);
    await expect(more.pr()).rejects.toThrow('has gone on');
  });

  test('is what `land` takes for the first loop, and the description tells how it has ended', async () => {
    const repo = shop();
    const { hub, loop, pull, refresh, goOn } = await opened(repo, { writer: 'command:touch first bug' });
    hub.push('main', { news: '' });
    await refresh(NEVER);
    await goOn('command:rm bug');
    expect(pull.fields.body).not.toContain(': running');
    expect((await stack.cli(['land', loop.id, '--update'], repo)).code).toBe(0);
    expect(git(repo, 'ls-files', 'first', 'bug')).toBe('first');
  });

  test('pushes the content of LFS files', async () => {
    need('git-lfs');
    const repo = shop();
    script(
      repo,
      `git lfs install --local; echo '*.bin filter=lfs -text' > .gitattributes; git add -A; git commit -qm LFS`,
    );
    const content = folder();
    git(content, 'init', '-q', '--bare');
    git(repo, 'config', 'lfs.url', `file://${content}`);
    expect((await opened(repo, { writer: 'command:echo new > new.bin' })).loop.prProblem).toBeNull();
    expect(readdirSync(`${content}/lfs/objects`)).toEqual(['7a']);
  });

  test('pushes nothing once the pull request is merged', async () => {
    const { hub, loop, handle, pull } = await opened(shop(), { writer: titled('Ours') });
    const more = await handle.continue({ note: 'More.', writer: titled('Mine'), shipIt: 'required' });
    await more.wait();
    pull.merge();
    await more.ship();
    expect(await more.wait()).toMatchObject({
      status: 'approved',
      prProblem: expect.stringContaining('merged or closed'),
    });
    expect([hub.pulls.length, hub.tip(loop.branch!)]).toEqual([1, loop.commit]);
  });

  test("takes over a landing's pull request", async () => {
    need('gh');
    const repo = shop();
    const hub = github.create(repo);
    const loops = await Promise.all([titled('Ours'), USE_OLD_NAME].map((writer) => stack.run({ repo, writer })));
    const landing = stack.countersign.landing((await stack.countersign.land(loops.map(({ id }) => id))).id);
    await landing.pr();
    for (const files of [{ 'title.txt': 'Theirs\n' }, { news: '' }]) {
      hub.push('main', files);
      expect((await landing.pr({ refresh: true, writer: `command:${MEND}` })).loop).toMatchObject({
        status: 'approved',
        commit: hub.pulls[0].head,
      });
    }
    expect([hub.pulls.length, await verifies(stack, hub, hub.pulls[0].head)]).toEqual([1, true]);
  });
});

describe.concurrent("the bar of a follow-up holds others' commits and its writer to", () => {
  const NEG = 'exports.neg = (a) => -a;\n';
  const NEGATES = `test('negates', () => assert.equal(calc.neg(2), -2));`;
  const writer = writerOf(put({ 'calc.js': ADD + NEG, [TEST]: testsOf(ADDS, NEGATES) }));

  test.for([false, true])(
    'the tests that the pull request has brought (the target has moved: %s)',
    async (hasMoved) => {
      const { hub, pull, branch, refresh } = await opened(calculator(), { writer });
      const theirs = hub.push(branch, { 'calc.js': `${ADD}exports.neg = (a) => a;\n`, [TEST]: testsOf(ADDS) });
      if (hasMoved) hub.push('main', { news: '' });
      const loop = await refresh(NEVER);
      expect([loop.reason, loop.rounds[0].retired, pull.head]).toEqual(['ship', ['negates'], theirs]);
    },
  );

  test("a colleague's own test", async () => {
    const { hub, branch, refresh } = await opened(calculator(), { writer });
    hub.push(branch, {
      [TEST]: testsOf(ADDS, NEGATES, `test('has no minus zero', () => assert.ok(Object.is(calc.neg(0), 0)));`),
    });
    const loop = await refresh(writerOf(put({ [TEST]: testsOf(ADDS, NEGATES) })));
    expect([loop.reason, loop.rounds[1].retired]).toEqual(['ship', ['has no minus zero']]);
  });

  test('a yes for each guarded change, and only once', async () => {
    const repo = shop({}, [], { 'package.json': '{\n"name": "shop",\n\n\n\n\n"version": "1.0.0"\n}\n' });
    need('gh');
    const hub = github.create(repo);
    const handle = await stack.start({ repo, pr: true, writer: 'command:sed -i s/shop/store/ package.json' });
    await handle.wait();
    await handle.allow();
    const { branch } = await handle.wait();
    hub.push('main', {}, { shell: 'sed -i s/1.0.0/2.0.0/ package.json' });
    expect((await handle.pr({ refresh: true })).loop).toMatchObject({ status: 'approved', round: 1 });
    hub.push(branch!, {}, { shell: 'sed -i s/store/market/ package.json' });
    expect((await handle.pr({ refresh: true })).loop).toMatchObject({
      reason: 'permission',
      request: { paths: ['package.json'] },
    });
  });

  test('a person, before a change to a locked path is taken out again', async () => {
    const { hub, pull, branch, refresh } = await opened(shop({ protect: ['NOTICE'] }, [], { NOTICE: 'Ours.' }), {
      writer: titled('Ours'),
    });
    const theirs = hub.push(branch, { NOTICE: 'Theirs.' });
    expect([(await refresh(NEVER)).reason, pull.head]).toEqual(['ship', theirs]);
  });
});
