import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import {
  ANSWER_CHECK,
  answerRepository,
  branch,
  commit,
  folder,
  git,
  OWNER,
  printVerdict,
  rubric,
  SOLVE,
  writerOf,
} from '../support/files.js';
import { need } from '../support/needs.js';
import { newKey } from '../support/people.js';
import { runCli, useStack } from '../support/stack.js';

const stack = useStack();
const NOTES = '--ref=countersign';

const fileWith = (text: string) => join(folder({ file: text }), 'file');
async function signers() {
  need('ssh-keygen');
  return fileWith((await stack.countersign.key()).line);
}
const payloadOf = (note: string) => Buffer.from(JSON.parse(note).payload, 'base64').toString();

async function delivered(frontMatter = {}) {
  const repo = answerRepository(frontMatter);
  const loop = await stack.run({ repo, writer: writerOf(SOLVE) });
  const verify = async (options = {}) =>
    stack.countersign.verify({ repo, ref: loop.branch!, signers: await signers(), ...options });
  return { repo, loop, verify, note: git(repo, 'notes', NOTES, 'show', loop.commit!) };
}

describe.concurrent('verify', () => {
  test('passes an approved tree in a clone with no stack, also once it is squashed', async () => {
    const { repo, loop } = await delivered();
    const clone = folder();
    git(clone, 'clone', '-q', repo, '.');
    const { json: key } = await stack.cli(['key', '--json']);
    const windows = fileWith(`\uFEFF# Our workers\r\n${key.line}\r\n`);
    const args = ['verify', `origin/${loop.branch}`, '--signers', windows, '--rubric', 'rubrics/default.md'];
    const env = { ...process.env, COUNTERSIGN_HOME: folder(), COUNTERSIGN_TEMPORAL_CLI: '/nowhere' };
    expect(await runCli(args, { cwd: clone, env })).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('git fetch origin'),
    });
    git(clone, 'fetch', '-q', 'origin', 'refs/notes/countersign:refs/notes/countersign');
    expect((await runCli(args, { cwd: clone, env })).code).toBe(0);

    git(repo, 'merge', '-q', '--squash', loop.branch!);
    commit(repo, {}, 'Squashed');
    expect((await stack.countersign.verify({ repo, signers: windows })).verified).toBe(true);
  });

  test('fails a rollback to a tree that was once approved, unless any base will do', async () => {
    const { repo, loop, verify } = await delivered();
    git(repo, 'merge', '-q', '--ff-only', loop.branch!);
    commit(repo, { 'fix.txt': 'A later fix' });
    expect((await verify()).verified).toBe(true);

    git(repo, 'switch', '-q', '-c', 'rollback');
    git(repo, 'revert', '--no-edit', 'HEAD');
    expect((await verify({ ref: 'rollback' })).verified).toBe(false);
    git(repo, 'branch', '-f', 'main', 'rollback');
    expect((await verify({ ref: 'main' })).verified).toBe(false);
    const args = ['verify', 'main', '--signers', await signers()];
    const ran = await Promise.all([args, [...args, '--any-base']].map((one) => stack.cli(one, repo)));
    expect(ran.map(({ code }) => code)).toEqual([1, 0]);
  });

  test('fails a change that comes back after it was reverted', async () => {
    const { repo, loop, verify } = await delivered();
    git(repo, 'merge', '-q', '--ff-only', loop.branch!);
    git(repo, 'revert', '--no-edit', 'HEAD');
    git(repo, 'switch', '-q', '-c', 'again');
    git(repo, 'revert', '--no-edit', 'HEAD');
    expect((await verify({ ref: 'again' })).verified).toBe(false);
    git(repo, 'branch', '-f', 'main', 'again');
    expect((await verify({ ref: 'main' })).verified).toBe(false);
  });

  test('passes a follow-up once the loop before it is merged, but no review that began behind the target', async () => {
    const { repo, loop, verify } = await delivered();
    const next = await stack.countersign
      .get(loop.id)
      .continue({ note: 'More.', writer: writerOf('touch more'), as: OWNER });
    const { branch: ref } = await next.wait();
    git(repo, 'merge', '-q', '--ff-only', loop.branch!);
    expect((await verify({ ref })).verified).toBe(true);

    commit(repo, { 'fix.txt': 'A later fix' });
    branch(repo, 'undo', { 'fix.txt': '' });
    const review = await stack.countersign.review({ repo, from: 'undo', base: loop.base.commit! });
    expect([(await review.wait()).status, (await verify({ ref: 'undo' })).verified]).toEqual(['approved', false]);
  });

  test('fails a loop that another reviewer judged than the rubric pins', async () => {
    const pinned = `command:: strict; ${printVerdict(['PASS'])}`;
    const repo = answerRepository({ reviewer: pinned }, ['It is right.']);
    const own = fileWith(rubric({ checks: [ANSWER_CHECK] }, ['It is right.']));
    const loops = await Promise.all([
      stack.run({ repo, writer: writerOf(SOLVE) }),
      stack.run({
        repo,
        writer: writerOf(`${SOLVE}; touch a`),
        rubric: own,
        reviewer: `command:${printVerdict(['PASS'])}`,
      }),
    ]);
    const file = await signers();
    const results = loops.map(({ branch: ref }) => stack.countersign.verify({ repo, ref: ref!, signers: file }));
    expect(await Promise.all(results)).toMatchObject([
      { verified: true },
      { verified: false, reasons: [expect.stringContaining('pins')] },
    ]);
  });

  test('fails a changed byte, a moved note, another key, another rubric and another base', async () => {
    const { repo, loop, verify, note } = await delivered();
    const why = async (options = {}) => (await verify(options)).reasons.join();
    expect((await verify()).verified).toBe(true);
    expect(await why({ signers: fileWith(`other ${newKey().key}`) })).toContain('a key that is not listed');
    expect(await why({ rubric: fileWith(rubric({ checks: [ANSWER_CHECK], threshold: 50 })) })).toContain('not under');
    git(repo, 'switch', '-q', '--orphan', 'unrelated');
    expect(await why({ base: commit(repo, { a: '' }) })).toContain('which the target does not have');

    git(repo, 'switch', '-q', '--detach', loop.commit!);
    const changed = commit(repo, { 'answer.txt': '43\n' });
    expect(await why({ ref: changed })).toBe('No receipt is for this tree.');
    git(repo, 'notes', NOTES, 'copy', loop.commit!, changed);
    expect(await why({ ref: changed })).toContain('for another tree');

    const trees = [loop.commit, changed].map((one) => git(repo, 'rev-parse', `${one}^{tree}`));
    const payload = Buffer.from(payloadOf(note).replace(trees[0], trees[1])).toString('base64');
    git(repo, 'notes', NOTES, 'add', '-f', '-m', JSON.stringify({ ...JSON.parse(note), payload }), changed);
    expect(await why({ ref: changed })).toContain('was changed');
  });

  test('with a base, fails a commit that undoes later work by going back to an approved tree', async () => {
    const { repo, loop, verify } = await delivered();
    commit(repo, { 'other.txt': '' });
    expect((await verify({ base: 'main' })).verified).toBe(true);
    git(repo, 'merge', '-q', '--no-edit', loop.branch!);
    const rollback = git(repo, 'commit-tree', '-p', 'main', '-m', 'Tidy', `${loop.commit}^{tree}`);
    expect((await verify({ ref: rollback, base: 'main' })).reasons.join()).toContain('would bring another change');
  });

  test('fails a draft that was overridden, and one that a review refused', async () => {
    const repo = answerRepository();
    const handle = await stack.start({ repo, writer: writerOf('echo 41 > answer.txt'), maxRounds: 1 });
    await handle.wait();
    await handle.ship();
    const why = async (ref) => (await stack.countersign.verify({ repo, ref, signers: await signers() })).reasons;
    expect(await why((await handle.wait()).branch)).toEqual([expect.stringContaining('ended as overridden')]);

    for (const answer of ['40', '42']) {
      branch(repo, `is-${answer}`, { 'answer.txt': `${answer}\n` });
      await (await stack.countersign.review({ repo, from: `is-${answer}` })).wait();
    }
    expect([await why('is-40'), await why('is-42')]).toEqual([[expect.stringContaining('ended as escalated')], []]);
  });
});

describe.concurrent('a receipt', () => {
  test('names each judge and signed act, holds nothing hidden, and is checked by ssh-keygen alone', async () => {
    const { file, key } = newKey();
    const hidden = { name: 'SECRET-check', hidden: true, run: 'echo SECRET' };
    const bar = { owners: [{ name: OWNER, key }], checks: [ANSWER_CHECK, hidden], policy: 'policy.md' };
    const repo = answerRepository(bar, ['It is right.'], { 'rubrics/policy.md': '1. Never pay the SECRET fee.\n' });
    const [asPolicy, asReviewer] = [printVerdict(['PASS'], { rating: 5 }), printVerdict(['PASS'])];
    const reviewer = `command:: SECRET; if [ $COUNTERSIGN_ROLE = policy ]; then ${asPolicy}; else ${asReviewer}; fi`;
    const handle = await stack.start({ repo, writer: writerOf(SOLVE), reviewer, shipIt: 'required' });
    await handle.wait();
    await handle.ship({ as: OWNER, key: file });
    const loop = await handle.wait();

    const note = git(repo, 'notes', NOTES, 'show', loop.commit!);
    const payload = payloadOf(note);
    expect(payload).not.toContain('SECRET');
    expect(JSON.parse(payload)).toMatchObject({
      subject: [{ digest: { gitTree: git(repo, 'rev-parse', `${loop.commit}^{tree}`) } }],
      predicate: {
        base: loop.base.commit,
        rubric: loop.rubric.version,
        outcome: 'approved',
        judges: [{ judge: 'gate' }, { judge: 'review', agent: 'command' }, { judge: 'policy', passed: true }],
        acts: [{ kind: 'ship', by: OWNER, signed: { text: expect.stringContaining('countersign-act/1') } }],
      },
    });
    const signature = fileWith(
      `-----BEGIN SSH SIGNATURE-----\n${JSON.parse(note).signatures[0].sig}\n-----END SSH SIGNATURE-----\n`,
    );
    const args = [
      '-Y',
      'verify',
      '-f',
      await signers(),
      '-I',
      'countersign',
      '-n',
      'countersign-receipt',
      '-s',
      signature,
    ];
    const input = `DSSEv1 28 application/vnd.in-toto+json ${Buffer.byteLength(payload)} ${payload}`;
    expect(execFileSync('ssh-keygen', args, { input }).toString()).toContain('Good');
  });

  test('is signed with a key that neither a check nor a writer can read', async () => {
    need('bubblewrap');
    await signers();
    const key = join(stack.home, 'receipt-key');
    expect(readFileSync(key, 'utf8')).toContain('PRIVATE KEY');
    const repo = answerRepository({ checks: [{ name: 'blind', run: `! cat ${key}` }] });
    const loop = await stack.run({ repo, writer: writerOf(`cat ${key} > stolen.txt; true`), sandbox: 'required' });
    expect([loop.status, git(repo, 'show', `${loop.branch}:stolen.txt`)]).toEqual(['approved', '']);
  });

  test('of each of many loops in one repository is kept', async () => {
    const repo = answerRepository();
    const loops = await Promise.all(
      [1, 2, 3, 4].map((n) => stack.run({ repo, writer: writerOf(`${SOLVE}; touch ${n}`) })),
    );
    for (const { commit: ref } of loops)
      expect(payloadOf(git(repo, 'notes', NOTES, 'show', ref!))).toContain('"approved"');
  });
});

test('a cluster signs with its own key, which is hidden as well', async () => {
  need('bubblewrap');
  const { file, key } = newKey();
  await stack.killWorker();
  await stack.startWorker({ COUNTERSIGN_RECEIPT_KEY: file });
  const { verify } = await delivered({
    mount: [join(file, '..')],
    checks: [ANSWER_CHECK, { name: 'blind', run: `! grep PRIVATE ${file}` }],
  });
  expect([(await verify({ signers: fileWith(`ours ${key}`) })).verified, (await verify()).verified]).toEqual([
    true,
    false,
  ]);
});
