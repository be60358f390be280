import { execFileSync } from 'node:child_process';
import { rmSync, symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { describe, expect, test } from 'vitest';
import { inTurns, run } from '../../examples/model/replies.js';
import { ANSWER_CHECK, answerRepository, commit, folder, git, repository, SOLVE, writerOf } from '../support/files.js';
import { findings } from '../support/guard.js';
import { runCli, useStack } from '../support/stack.js';

const stack = useStack();
const OTHERS = { 'a.txt': 'a', 'b.txt': 'b' };

describe('a workspace that is deleted while the writer works', () => {
  test.each([
    ['with its folder', ['-delete']],
    ['file by file', ['-type', 'f', '-delete']],
    ['as `rm -r work/*` does', ['-path', '*/work/[!.]*', '-delete']],
  ])('%s is a failed attempt, and the next has the earlier edits', async (_how, action) => {
    let hasDeleted = false;
    const task = stack.script((request) => {
      if (request.turn === 1 && !hasDeleted) execFileSync('find', [join(stack.home, 'workspaces'), ...action]);
      hasDeleted ||= request.turn === 1;
      return inTurns(request, [[run(SOLVE)], [{ name: 'write', input: { path: 'new.txt', content: 'new' } }]]);
    });
    const loop = await stack.run({ task, repo: answerRepository({}, [], OTHERS), maxRounds: 1 });
    expect(loop).toMatchObject({ status: 'approved', rounds: [{ files: ['answer.txt', 'new.txt'] }] });
    expect((await stack.cli(['log', loop.id])).stdout).toContain('The workspace was deleted');
  });
});

describe.concurrent('a loop', () => {
  test('drops aloud a change to a name that is not UTF-8, and says nothing of one that is left alone', async () => {
    const repo = answerRepository();
    execFileSync('bash', ['-c', String.raw`echo a > $'changed\xe9'; echo b > $'kept\xe9'`], { cwd: repo });
    commit(repo, {});
    const writer = writerOf(String.raw`${SOLVE}; echo c > $'changed\xe9'; mkdir $'new\xe9'; echo d > $'new\xe9/d'`);
    const loop = await stack.run({ repo, writer });
    expect(loop).toMatchObject({ status: 'approved', rounds: [{ dropped: ['changed\uFFFD', 'new\uFFFD'] }] });
    expect(loop.warnings.join()).toContain('its name is not UTF-8');
    expect(git(repo, 'diff', '--name-only', 'main', loop.branch!)).toBe('answer.txt');
  });

  test.each([
    ['a name that is not UTF-8', String.raw`mv a.txt $'a\xe9'`],
    ['a protected folder', 'mv a.txt golden/'],
  ])('does not deliver half of a move to %s', async (_where, move) => {
    const repo = answerRepository({ protect: ['golden', 'goldn'] }, [], { ...OTHERS, 'golden/x': 'x' });
    const loop = await stack.run({ repo, writer: writerOf(`${SOLVE}; ${move}`), maxRounds: 1 });
    expect([loop.status, findings(loop)]).toEqual(['escalated', expect.stringContaining('would be lost')]);
    expect(loop.warnings[0]).toContain('protects "goldn", but');
  });

  test('may move every file, and go on from there in the next round', async () => {
    const repo = answerRepository({ checks: [{ name: 'moved', run: 'test -f new/c.txt' }] }, [], OTHERS);
    const loop = await stack.run({ repo, writer: writerOf('mkdir new; mv *.txt new', 'echo c > new/c.txt') });
    expect(loop).toMatchObject({ status: 'approved', round: 2 });
  });

  test('names what its copy lacks, where the checks fail on the base', async () => {
    const repo = answerRepository({ checks: [{ name: 'version', run: 'git describe --tags' }] });
    symlinkSync('../shared.json', join(repo, 'settings.json'));
    commit(repo, {});
    const { warnings } = await stack.run({ repo, writer: writerOf(SOLVE), maxRounds: 1 });
    expect(warnings.join('\n')).toMatch(/one commit and no tag.*lead out of the repository.*settings\.json/s);
  });

  test('takes its task from standard input', async () => {
    const repo = answerRepository();
    const args = ['run', '-', '--json', '--writer', writerOf(SOLVE)];
    const { json } = await runCli(args, { cwd: repo, env: stack.env, input: '\uFEFFMake it\r\n42\r\n' });
    expect(json).toMatchObject({ status: 'approved', task: 'Make it\n42' });
  });

  test('whose base was rewritten and pruned says how to get the draft', async () => {
    const repo = answerRepository();
    const handle = await stack.start({ repo, writer: writerOf(SOLVE), shipIt: 'required' });
    await handle.wait();
    git(repo, 'commit', '--amend', '-m', 'Rewritten');
    git(repo, 'reflog', 'expire', '--expire=now', '--all');
    git(repo, 'gc', '--prune=now');
    await handle.ship();
    expect(await handle.wait()).toMatchObject({
      reason: 'error',
      detail: expect.stringMatching(/no longer has the base.*export/),
    });
    execFileSync('git', ['apply'], { cwd: repo, input: await handle.diff() });
    expect(git(repo, 'diff')).toContain('+42');
  });

  test('works in a sparse clone with no blobs and no rubric, whose submodules are not checked out', async () => {
    const sees = { name: 'sees', run: 'test -f far/a.txt && test -f vendor/lib/lib.txt && test ! -e vendor/private/*' };
    const origin = answerRepository({ checks: [ANSWER_CHECK, sees] }, [], { 'far/a.txt': 'far' });
    const lib = repository({ 'lib.txt': 'lib' });
    const [secret, clone] = [repository({ 'a.txt': 'secret' }), join(folder(), 'deep/clone')];
    for (const [from, path] of [
      [lib, 'vendor/lib'],
      [secret, 'vendor/private'],
    ])
      git(origin, '-c', 'protocol.file.allow=always', 'submodule', 'add', '-q', relative(origin, from), path);
    commit(origin, {});
    rmSync(secret, { recursive: true });
    git(origin, 'config', 'uploadpack.allowFilter', 'true');
    git(origin, 'clone', '-q', '--filter=blob:none', '--sparse', `file://${origin}`, clone);

    const loop = await stack.run({ repo: clone, writer: writerOf(SOLVE) });
    expect(loop.status).toBe('approved');
    expect(git(clone, 'diff', '--name-only', 'main', loop.branch!)).toBe('answer.txt');
  });

  test('fails a check of several lines whose first fails', async () => {
    const repo = answerRepository({ checks: [{ name: 'both', run: 'grep -qx 7 answer.txt\ntrue\n' }] });
    const loop = await stack.run({ repo, writer: writerOf(SOLVE), maxRounds: 1 });
    expect(findings(loop)).toContain('both: exit code 1');
  });
});
