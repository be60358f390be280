import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Disk } from '../../../../lib/workspace/disk/disk.js';
import { deliverBranch } from '../../../../lib/workspace/git/deliver.js';
import { withGitVariables } from '../../../../lib/workspace/git/git.js';
import { openStore } from '../../../../lib/workspace/git/open-store.js';
import { findRepository } from '../../../../lib/workspace/git/repository.js';
import { folder, git, repository } from '../../../support/files.js';
import { need } from '../../../support/needs.js';

test.for(['', 'file://'])('a second attempt at "%sPATH" takes the signed commit of the first', async (scheme) => {
  const keys = folder();
  // No two ECDSA signatures are alike.
  execFileSync(need('ssh-keygen'), ['-qt', 'ecdsa', '-N', '', '-f', join(keys, 'key')]);
  git(keys, 'config', '-f', 'config', 'gpg.format', 'ssh');
  git(keys, 'config', '-f', 'config', 'user.signingkey', join(keys, 'key'));
  const repo = repository({ a: '1' });
  const [parent, tree] = git(repo, 'rev-parse', 'HEAD', 'HEAD^{tree}').split('\n');
  const disk = new Disk(folder());
  const source = { kind: 'repo', ...(await findRepository(`${scheme}${repo}`, '/')), commit: parent, dir: '' } as const;
  const place = { disk, source, store: await openStore(disk, source) };
  const author = { name: 'Ann', email: 'ann@example.com' };
  const deliver = (message: string) =>
    withGitVariables({ ...process.env, GIT_CONFIG_GLOBAL: join(keys, 'config') }, () =>
      deliverBranch(place, 'result', {
        tree,
        parent,
        message,
        author,
        committer: { ...author, signing: [] },
        atMs: 1e12,
      }),
    );

  const first = await deliver('Work\n');
  expect(git(repo, 'cat-file', 'commit', 'result')).toContain('SSH SIGNATURE');
  expect(await deliver('Work\n')).toBe(first);
  await expect(deliver('Other work\n')).rejects.toThrow('Somebody else');
});
