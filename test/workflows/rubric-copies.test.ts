import { mkdirSync, symlinkSync } from 'node:fs';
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
  repository,
  rubric,
  SOLVE,
  writeFiles,
  writerOf,
} from '../support/files.js';
import { unique, useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
const FILE = 'rubrics/default.md';
const OWNERS = { owners: [OWNER] };
const LOOSE = rubric({ checks: ['true'], owners: ['stranger@example.com'] });

/** A repository with a history of its own, whose rubric one loop has used. That loop waits for ship. */
async function used() {
  const repo = answerRepository(OWNERS, [], { [unique('project')]: '' });
  const first = await stack.start({ repo, writer: writerOf(SOLVE), shipIt: 'required' });
  await first.wait();
  return { repo, first, bar: stack.countersign.rubric(join(repo, FILE)) };
}

function clone(repo: string) {
  const dir = folder();
  git(dir, 'clone', '-q', '-c', 'user.name=Stranger', '-c', 'user.email=stranger@example.com', repo, '.');
  return dir;
}

function worktree(repo: string, from = 'main') {
  const dir = join(folder(), 'tree');
  git(repo, 'worktree', 'add', '-q', '-b', unique('branch'), dir, from);
  return dir;
}

const COPIES = {
  'a worktree': worktree,
  'a clone': clone,
  'a clone of a clone': (repo: string) => clone(clone(clone(repo))),
  'a fork': (repo: string) => {
    const dir = clone(repo);
    git(dir, 'remote', 'rename', 'origin', 'upstream');
    git(dir, 'remote', 'add', 'origin', `git@forge.invalid:me/${unique('fork')}.git`);
    return dir;
  },
  'a clone whose origin leads nowhere': (repo: string) => {
    const dir = clone(repo);
    git(dir, 'remote', 'set-url', 'origin', `git@forge.invalid:me/${unique('fork')}.git`);
    return dir;
  },
  'a clone, through a link': (repo: string) => {
    const dir = clone(repo);
    git(dir, 'mv', FILE, 'loose.md');
    mkdirSync(join(dir, 'rubrics'), { recursive: true });
    symlinkSync('../loose.md', join(dir, FILE));
    return dir;
  },
  'a clone with no remote': (repo: string) => {
    const dir = clone(repo);
    git(dir, 'remote', 'remove', 'origin');
    return dir;
  },
  'another clone of one address': (repo: string) => {
    const dir = clone(repo);
    const name = unique('app');
    git(repo, 'remote', 'add', 'origin', `git@forge.invalid:team/${name}.git`);
    git(dir, 'remote', 'set-url', 'origin', `https://forge.invalid/team/${name}`);
    return dir;
  },
};

describe.concurrent('a rubric', () => {
  test.for(Object.entries(COPIES))('that is loosened in %s waits for its owners', async ([, copy]) => {
    const repo = copy((await used()).repo);
    commit(repo, { [FILE]: LOOSE });
    const handle = await stack.start({ repo, writer: writerOf('touch broken'), maxRounds: 1 });
    expect(await handle.wait()).toMatchObject({ status: 'waiting', reason: 'rubric', rounds: [] });

    const bar = stack.countersign.rubric(join(repo, FILE));
    expect((await bar.approve({ as: 'stranger@example.com' })).accepted).toBe(false);
    await bar.reject({ as: OWNER });
    expect((await stack.when(handle.id, ({ round }) => round === 1).then(() => handle.wait())).status).toBe(
      'escalated',
    );
  });

  test('that is loosened in a repository which is given by URL is held to the approved version', async () => {
    const { repo } = await used();
    branch(repo, 'loose', { [FILE]: LOOSE });
    const loop = await stack.run({
      repo: `file://${repo}`,
      base: 'loose',
      writer: writerOf('touch broken'),
      maxRounds: 1,
    });
    expect(loop.status).toBe('escalated');
  });

  test('that is deleted in a worktree still applies', async () => {
    const repo = worktree((await used()).repo);
    git(repo, 'rm', '-q', FILE);
    commit(repo, { 'package.json': JSON.stringify({ scripts: { test: 'true' } }) });
    const loop = await stack.run({ repo, writer: writerOf('touch broken'), maxRounds: 1 });
    expect(loop).toMatchObject({ status: 'escalated', rounds: [{ gate: 'failed' }] });
  });

  test('proposes nothing and pauses nothing from a checkout that is merely older', async () => {
    const { repo, first, bar } = await used();
    git(repo, 'branch', 'older');
    commit(repo, { [FILE]: rubric({ ...OWNERS, checks: [ANSWER_CHECK, { name: 'more', run: 'true' }] }) });
    await bar.approve({ as: OWNER });
    const { version } = await bar.status();

    const inWorktree = await stack.run({ repo: worktree(repo, 'older'), writer: writerOf(SOLVE) });
    git(repo, 'switch', '-q', 'older');
    const inPlace = await stack.run({ repo, writer: writerOf(SOLVE) });
    for (const loop of [inWorktree, inPlace])
      expect(loop).toMatchObject({ status: 'approved', rounds: [{ rubricVersion: version }] });
    expect((await bar.status()).pending).toBeNull();
    expect((await first.wait()).reason).toBe('ship');

    writeFiles(repo, { [FILE]: LOOSE });
    expect((await bar.status()).pending).not.toBeNull();
  });

  test('is not edited by the removal of a worktree, which also takes its edit away', async () => {
    const { repo, first, bar } = await used();
    const [plain, edited] = [worktree(repo), worktree(repo)];
    await stack.run({ repo: plain, writer: writerOf(SOLVE), shipIt: 'required' });
    writeFiles(edited, { [FILE]: LOOSE });
    await stack.countersign.rubric(join(edited, FILE)).propose();
    await stack.when(first.id, ({ reason }) => reason === 'rubric');

    for (const dir of [plain, edited]) git(repo, 'worktree', 'remove', '--force', dir);
    await stack.when(first.id, ({ reason }) => reason === 'ship');
    expect((await bar.status()).pending).toBeNull();
  });

  test('of another project from the same template stays its own, also beside a copy with no remote', async () => {
    const template = repository({ 'answer.txt': '0\n', [unique('template')]: '' });
    const project = (name: string, frontMatter: object) => {
      const dir = clone(template);
      git(dir, 'remote', 'rename', 'origin', 'upstream');
      git(dir, 'remote', 'add', 'origin', `git@forge.invalid:team/${unique(name)}.git`);
      commit(dir, { [FILE]: rubric({ checks: [{ ...ANSWER_CHECK, name }], ...frontMatter }) });
      return dir;
    };
    const checkIn = async (repo: string) =>
      (await stack.run({ repo, writer: writerOf(SOLVE) })).rounds[0]?.checks[0].name;
    expect(await checkIn(project('p', OWNERS))).toBe('p');
    const remoteless = project('q', {});
    for (const remote of ['origin', 'upstream']) git(remoteless, 'remote', 'remove', remote);
    expect([await checkIn(remoteless), await checkIn(project('r', {}))]).toEqual(['q', 'r']);
  });

  test('that only its history shows to be a copy is edited apart from the original', async () => {
    const { repo, first, bar } = await used();
    const { version } = await bar.status();
    const copy = COPIES['a clone whose origin leads nowhere'](repo);
    commit(copy, { [FILE]: LOOSE });
    const handle = await stack.start({ repo: copy, writer: writerOf('touch a') });
    await handle.wait();
    expect((await first.status()).reason).toBe('ship');
    await stack.countersign.rubric(join(copy, FILE)).approve({ as: OWNER });
    expect([(await handle.wait()).status, (await bar.status()).version]).toEqual(['approved', version]);
  });

  test('of an unrelated repository is a first use', async () => {
    await used();
    const repo = answerRepository({ checks: ['true'] }, [], { [unique('project')]: '' });
    expect((await stack.run({ repo, writer: writerOf(SOLVE) })).status).toBe('approved');
  });
});
