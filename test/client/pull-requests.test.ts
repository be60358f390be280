import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { answerRepository, commit, folder, git, SOLVE, writeFiles, writerOf } from '../support/files.js';
import { startGitea } from '../support/gitea.js';
import { startGitHub } from '../support/github.js';
import { need } from '../support/needs.js';
import { useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
const writer = writerOf(SOLVE);

/** A checkout whose origin has that address, and is in truth a bare repository here. */
function cloneOf(address: string) {
  need('ssh-keygen');
  const [repo, bare] = [answerRepository(), folder()];
  git(bare, 'clone', '-q', '--bare', repo, '.');
  git(repo, 'remote', 'add', 'origin', address);
  git(repo, 'config', `url.${bare}.pushInsteadOf`, address);
  return { repo, bare };
}

describe.concurrent('a pull request', () => {
  test('in Gitea has the report as its body and the receipt beside it, and a follow-up updates it', async ({
    onTestFinished,
  }) => {
    need('ssh-keygen');
    const gitea = await startGitea();
    onTestFinished(gitea.stop);
    const repo = answerRepository();
    git(repo, 'remote', 'add', 'origin', await gitea.create('shop'));
    git(repo, 'push', '-q', 'origin', 'main');

    const loop = await stack.run({ repo, writer, task: 'Make the answer 42 — „now“', pr: true });
    const { stdout: report } = await stack.cli(['report', loop.id]);
    const [pull] = await gitea.pulls('shop');
    expect(pull).toMatchObject({ html_url: loop.pr, title: 'Make the answer 42 — „now“', head: { sha: loop.commit } });
    expect(pull.body.trim()).toBe(report.trim());
    expect(git(repo, 'ls-remote', 'origin')).toMatch(/refs\/heads\/countersign\/.*refs\/notes\/countersign/s);
    expect((await stack.cli(['pr', loop.id, '--json'])).json).toEqual({ url: loop.pr });

    const more = await (
      await stack.countersign.get(loop.id).continue({ note: 'More.', writer: 'command:touch more' })
    ).wait();
    expect(await stack.countersign.get(more.id).pr()).toEqual({ url: loop.pr });
    expect(await gitea.pulls('shop')).toMatchObject([{ head: { sha: more.commit } }]);
  });

  test("on GitHub is opened by the user's gh, and a second call updates it", async ({ onTestFinished }) => {
    const github = await startGitHub();
    onTestFinished(github.stop);
    const { repo, bare } = cloneOf('https://github.com/acme/shop.git');
    const loop = await stack.run({ repo, writer });
    const pr = (id: string) => stack.cli(['pr', id], '/', github.env).then(({ stdout, stderr }) => stdout + stderr);
    const url = 'https://github.com/acme/shop/pull/1\n';
    expect(await pr(loop.id)).toBe(url);
    expect(github.pulls).toMatchObject([
      { baseRefName: 'main', headRefName: loop.branch, body: expect.stringContaining(loop.commit!) },
    ]);

    const more = await (
      await stack.countersign.get(loop.id).continue({ note: 'More.', writer: 'command:touch more' })
    ).wait();
    expect(await pr(more.id)).toBe(url);
    expect(github.pulls).toMatchObject([{ body: expect.stringContaining(more.commit!) }]);
    expect(git(bare, 'rev-parse', loop.branch!)).toBe(more.commit);
  });

  test("of a landing reaches GitLab's push options", async () => {
    const { repo, bare } = cloneOf('git@gitlab.example.com:acme/shop.git');
    const url = 'https://gitlab.example.com/acme/shop/-/merge_requests/7';
    const hook = `#!/bin/sh\n[ "$GIT_PUSH_OPTION_COUNT" -gt 0 ] || exit 0\nenv > options\necho ${url}\n`;
    writeFiles(bare, { 'hooks/post-receive': hook });
    chmodSync(join(bare, 'hooks/post-receive'), 0o755);
    git(bare, 'config', 'receive.advertisePushOptions', 'true');
    const landing = await stack.countersign.land([(await stack.run({ repo, writer })).id]);
    expect(await stack.countersign.landing(landing.id).pr()).toEqual({ url });
    const options = readFileSync(join(bare, 'options'), 'utf8');
    for (const option of [
      'create',
      'target=main',
      'title=Land 1 change on main',
      String.raw`description=## Land 1 change on main\n`,
    ])
      expect(options).toContain(`=merge_request.${option}`);
  });

  test('says in its body where it also holds commits that nobody judged', async ({ onTestFinished }) => {
    const github = await startGitHub();
    onTestFinished(github.stop);
    const { repo } = cloneOf('https://github.com/acme/shop.git');
    commit(repo, { 'unpushed.txt': '' });
    await stack.cli(['pr', (await stack.run({ repo, writer })).id], '/', github.env);
    expect(github.pulls[0].body).toMatch(/^> \*\*The pull request also holds 1 earlier commit/);
  });

  test("from a fork is held against its parent's main, and goes to the branch's own push remote", async ({
    onTestFinished,
  }) => {
    const github = await startGitHub();
    onTestFinished(github.stop);
    const { repo, bare } = cloneOf('https://github.com/acme/shop.git');
    git(repo, 'remote', 'rename', 'origin', 'mine');
    git(repo, 'remote', 'add', 'project', 'https://github.com/parent/shop.git');
    git(repo, 'switch', '-qc', 'others');
    git(repo, 'update-ref', 'refs/remotes/project/main', commit(repo, { 'others.txt': '' }));
    git(repo, 'switch', '-qc', 'fix', 'project/main');
    git(repo, 'config', 'branch.fix.pushRemote', 'mine');
    const head = commit(repo, { 'answer.txt': '42\n' });
    const { id } = await (await stack.countersign.review({ repo })).wait();
    expect(await stack.cli(['pr', id], '/', github.env)).toMatchObject({ code: 0, stderr: '' });
    expect(github.pulls).toMatchObject([{ baseRefName: 'main', body: expect.not.stringContaining('earlier commit') }]);
    expect(git(bare, 'rev-parse', 'fix')).toBe(head);
  });

  test('is refused, with the cause, before any work is paid for', async () => {
    await expect(stack.start({ repo: answerRepository(), writer, pr: true })).rejects.toThrow('has no remote');
    const { repo } = cloneOf('git@code.example.com:acme/shop.git');
    await expect(stack.start({ repo, writer, pr: true })).rejects.toThrow('countersign.forge');
    const { id } = await stack.run({ repo, writer: 'command:touch wrong', maxRounds: 1 });
    await expect(stack.countersign.get(id).pr()).rejects.toThrow(/no commit.*escalated/);
  });
});
