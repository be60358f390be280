import { execFileSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { onPath } from '../../stack/install.js';
import { branch, commit, folder, git, OWNER, script } from '../support/files.js';
import { need } from '../support/needs.js';
import { shop, titled } from '../support/shop.js';
import { TestStack } from '../support/stack.js';

// Every git of this stack, also one that reads no settings of the user's, has the defaults that git 3.0 announces.
const stack = new TestStack();
let keys: string;
const inKeys = (lines: string) => script(keys, `export GNUPGHOME=$PWD; ${lines}`);

beforeAll(() => {
  const system =
    '[safe]\nbareRepository = explicit\n[init]\ndefaultObjectFormat = sha256\ndefaultRefFormat = reftable\n';
  const real = onPath('git', process.env)[0];
  const bin = folder({
    system,
    git: `#!/bin/sh\nunset GIT_CONFIG_NOSYSTEM\nGIT_CONFIG_SYSTEM=\${0%/*}/system exec ${real} "$@"\n`,
  });
  chmodSync(join(bin, 'git'), 0o755);
  keys = folder();
  chmodSync(keys, 0o700);
  return stack.open({ PATH: `${bin}:${process.env.PATH}`, GNUPGHOME: keys });
});

afterAll(async () => {
  await stack.close();
  inKeys('! command -v gpgconf || gpgconf --kill all');
});

function configure(repo: string, settings: Record<string, string>) {
  for (const setting of Object.entries(settings)) git(repo, 'config', ...setting);
}

function sshKey(passphrase = '') {
  const key = join(folder(), 'key');
  execFileSync(need('ssh-keygen'), ['-qt', 'ed25519', '-N', passphrase, '-f', key]);
  script(dirname(key), `echo "${OWNER} $(cat key.pub)" > signers`);
  return { 'gpg.format': 'ssh', 'user.signingkey': key, 'gpg.ssh.allowedSignersFile': join(dirname(key), 'signers') };
}

const SIGNERS = {
  ssh: () => sshKey(),
  openpgp: () => {
    inKeys(`${need('gpg')} -q --batch --passphrase '' --quick-gen-key 'Test Owner <${OWNER}>' ed25519`);
    return { 'gpg.program': need('gpg') };
  },
  x509: () => {
    const gpgsm = need('gpgsm');
    const request = `Key-Type: RSA\nKey-Length: 2048\nKey-Usage: sign, cert\nSerial: random\nName-DN: CN=Owner\nName-Email: ${OWNER}`;
    inKeys(
      `echo '${request}' | ${gpgsm} --batch --pinentry-mode loopback --passphrase-fd 3 --gen-key 3</dev/null | ${gpgsm} --import; echo disable-crl-checks > gpgsm.conf`,
    );
    inKeys(`${gpgsm} -K --with-colons | awk -F: '/^fpr/ { print $10 " S relax" }' > trustlist.txt; gpgconf --reload`);
    return { 'gpg.format': 'x509', 'gpg.x509.program': gpgsm, 'user.signingkey': OWNER };
  },
};

/** Of each commit: its author, its committer, and `G` for a good signature. */
const signatures = (repo: string, range: string) =>
  inKeys(`git -C ${repo} log --format='%an, %ce, %G?' ${range}`).split('\n');

describe('with commit.gpgsign', () => {
  test.for(Object.keys(SIGNERS))('every commit that is made is signed by %s, and is the same again', async (format) => {
    const repo = shop();
    branch(repo, 'work', { 'more.txt': '' });
    script(
      repo,
      `git switch -q work; git commit -q --amend --no-edit --author 'Ann <ann@example.com>'; git switch -q -`,
    );
    const tip = commit(repo, { 'news.txt': '' });
    configure(repo, { 'commit.gpgsign': 'true', ...SIGNERS[format]() });
    const loop = await stack.run({ repo, writer: titled('Store') });
    const reviewed = await (await stack.countersign.review({ repo, from: 'work' })).wait();
    const first = await stack.countersign.land([loop.id, reviewed.id]);
    const second = await stack.countersign.land([loop.id, reviewed.id], { update: true });
    expect(second).toMatchObject({ commit: first.commit, updated: true });
    expect(signatures(repo, `${tip}..main`)).toEqual([`Ann, ${OWNER}, G`, `Test Owner, ${OWNER}, G`]);
    expect(git(repo, 'rev-parse', 'main~1')).toBe(loop.commit);
    expect(new Set(git(repo, 'log', '--format=%ce', 'refs/notes/countersign').split('\n'))).toEqual(new Set([OWNER]));
  });

  test.for([
    ['fails', () => ({ 'gpg.program': 'false' })],
    ['would ask for a passphrase', () => sshKey('a passphrase')],
  ] as const)('a signer that %s stops a delivery and a landing, and nothing is lost', async ([, broken]) => {
    const repo = shop();
    const tip = git(repo, 'rev-parse', 'main');
    const unsigned = await stack.run({ repo, writer: 'command:touch notes.txt' });
    configure(repo, { 'commit.gpgsign': 'true', ...broken() });
    const handle = await stack.start({ repo, writer: titled('Store') });
    expect(await handle.wait()).toMatchObject({ status: 'waiting', reason: 'error', branch: null });
    const { json } = await stack.cli(['land', unsigned.id, '--update', '--json']);
    expect(json).toMatchObject({ status: 'failed', warnings: [expect.stringContaining('commit.gpgsign')] });
    expect(git(repo, 'rev-parse', 'main')).toBe(tip);

    configure(repo, sshKey());
    await handle.retry();
    await stack.countersign.land([unsigned.id, (await handle.wait()).id], { update: true });
    expect(signatures(repo, `${tip}..main`)).toEqual([`Test Owner, ${OWNER}, G`, `Test Owner, ${OWNER}, G`]);
  });

  test("on for the user alone, the worker signs or nothing moves, until the repository's own setting turns it off", async () => {
    const repo = shop();
    const tip = git(repo, 'rev-parse', 'main');
    const unsigned = await stack.run({ repo, writer: 'command:touch notes.txt' });
    configure(repo, { 'gpg.program': 'false' });
    const own = { GIT_CONFIG_GLOBAL: join(folder({ config: '[commit]\ngpgsign\n' }), 'config') };
    const run = async () =>
      (await stack.cli(['run', 'Retitle', '--writer', titled('Store'), '--json'], repo, own)).json;
    const [first, second] = await Promise.all([run(), run()]);
    expect(first).toMatchObject({ status: 'waiting', reason: 'error', branch: null });
    expect((await stack.cli(['land', unsigned.id, '--update', '--json'], repo, own)).json.status).toBe('failed');
    expect(git(repo, 'rev-parse', 'main')).toBe(tip);

    for (const [{ id }, settings, mark] of [
      [first, sshKey(), 'G'],
      [second, { 'commit.gpgsign': 'false' }, 'N'],
    ]) {
      configure(repo, settings);
      const handle = stack.countersign.get(id);
      await handle.retry();
      expect(signatures(repo, `main..${(await handle.wait()).commit}`)).toEqual([`Test Owner, ${OWNER}, ${mark}`]);
    }
  });
});

test.for(['', 'file://'])(
  'a bare repository that is named as "%sPATH" gets a result from its own user',
  async (scheme) => {
    const [checkout, bare] = [shop({}, [], { '.gitattributes': '*.txt text\n' }), folder()];
    git(bare, 'clone', '-q', '--bare', checkout, '.');
    const args = ['run', 'Retitle', '--repo', `${scheme}${bare}`, '--writer', titled('Store'), '--json'];
    const { json: loop } = await stack.cli(args, checkout, {
      GIT_AUTHOR_NAME: 'Ann',
      GIT_AUTHOR_EMAIL: 'ann@example.com',
    });
    commit(checkout, { 'news.txt': '' });
    git(checkout, 'push', '-q', bare, 'main');
    expect(await stack.countersign.land([loop.id], { update: true })).toMatchObject({ updated: true, warnings: [] });
    expect(git(bare, 'log', '--no-walk', '--format=%ce', loop.branch, 'main', 'refs/notes/countersign')).toBe(
      'ann@example.com\nann@example.com\nann@example.com',
    );
  },
);

test('a bare repository that is only come upon is refused, as git refuses it', async () => {
  const bare = folder();
  git(bare, 'clone', '-q', '--bare', shop(), '.');
  const { stderr } = await stack.cli(['run', 'Retitle', '--writer', titled('Store')], bare);
  expect(stderr).toContain('safe.bareRepository');
});
