import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, renameSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, expect, inject, test } from 'vitest';
import { packagePath } from '../../lib/common/package.js';
import { findPostgres } from '../../stack/programs.js';
import { branch, folder, git, repository, writeFiles } from '../support/files.js';
import { need } from '../support/needs.js';
import { TestStack } from '../support/stack.js';
import { followPage } from './page.js';
import { NAIVE_LENGTH, replyTo, SLUGS } from './story.js';

const stack = new TestStack();

/** A package registry that has only `deburr`. */
const registry = createServer((request, response) => {
  const manifest = { name: 'deburr', version: '1.0.0' };
  const dist = { tarball: `http://${request.headers.host}/deburr.tgz` };
  const files = {
    'package/package.json': JSON.stringify(manifest),
    'package/index.js': 'module.exports = (text) => text;',
  };
  if (request.url === '/deburr.tgz') response.end(execFileSync('tar', ['-cz', '-C', folder(files), 'package']));
  else if (request.url === '/deburr')
    response.end(JSON.stringify({ ...manifest, versions: { '1.0.0': { ...manifest, dist } } }));
  else response.writeHead(404).end();
});

beforeAll(async () => {
  await once(registry.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(registry.address() as AddressInfo).port}`;
  await stack.open({ npm_config_registry: url, NPM_CONFIG_REGISTRY: url });
  stack.script(replyTo, '');
});
afterAll(() => stack.close().then(() => void registry.close()));

/** Repositories side by side in a new folder, since a guide may write into `..`. */
function among(repositories: Record<string, Record<string, string>>): string {
  const dir = folder();
  for (const [name, files] of Object.entries(repositories)) renameSync(repository(files), join(dir, name));
  return dir;
}
const project = (files = SLUGS) => join(among({ project: files }), 'project');

const NEEDS_ALL = `import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
assert.match(readFileSync('.env', 'utf8'), /SIGNING_KEY/);
assert.equal(process.env.PAYMENTS_TOKEN, 'token-for-tests');
assert.equal(String(execFileSync('psql', ['-Atc', 'SELECT 6 * 7', process.env.DATABASE_URL])), '42\\n');
`;

/** Each gives the folder that the guide's reader is in. */
const GUIDES: Record<string, () => string> = {
  'review-a-branch.md'() {
    const dir = project();
    branch(dir, 'max-length', NAIVE_LENGTH, 'Add a maximum length');
    return dir;
  },
  'feature-with-tests.md': project,
  'change-behaviour.md': project,
  'add-a-dependency.md': project,
  'database-or-secret.md'() {
    need('bubblewrap');
    const dir = project({ ...SLUGS, '.gitignore': '.env\n', 'test/needs.test.js': NEEDS_ALL });
    writeFiles(dir, { '.env': 'SIGNING_KEY=not-a-real-one\n' });
    return dir;
  },
  'many-services.md'() {
    const platform = Object.fromEntries(Object.entries(SLUGS).map(([path, text]) => [`services/mail/${path}`, text]));
    return among({ billing: SLUGS, search: SLUGS, platform });
  },
  'nightly.md': project,
  'overnight.md': project,
  'judge-a-ui.md'() {
    need('chromium');
    return project({ 'index.html': '<!doctype html><title>Shop</title><h1>Shop</h1>\n' });
  },
  'policy.md': folder,
  'require-receipts.md'() {
    need('ssh-keygen');
    const dir = project();
    git(dir, 'init', '-q', '--bare', '../origin.git');
    git(dir, 'remote', 'add', 'origin', '../origin.git');
    return dir;
  },
};

test.each(Object.keys(GUIDES))('the guide %s goes as it is written', { timeout: 300_000 }, async (name) => {
  const postgres = dirname((await findPostgres(join(inject('scratch'), 'servers'), process.env))!);
  await followPage(`guides/${name}`, GUIDES[name](), { ...stack.env, PATH: `${stack.env.PATH}:${postgres}` });
});

test('no guide is left out', () => {
  // These are followed in tutorial.test.ts, and in action.test.ts and review-in-other-tools.test.ts of test/cli.
  const elsewhere = ['upgrade.md', 'review-in-ci.md', 'claude-code-hook.md'];
  expect(readdirSync(packagePath('docs/guides')).toSorted()).toEqual([...Object.keys(GUIDES), ...elsewhere].toSorted());
});
