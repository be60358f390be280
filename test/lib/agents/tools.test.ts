import { chmodSync, existsSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { writerTools } from '../../../lib/agents/tools/index.js';
import { runTool } from '../../../lib/agents/tools/tool.js';
import { folderWith, writeRequest } from '../../support/agents.js';

function workspaceWith(files: Record<string, string | Buffer>) {
  const root = folderWith(files);
  const refusal = (path: string) => (path.startsWith('test/') ? 'existing tests are protected' : null);
  async function use(name: string, input: object): Promise<string> {
    const workspace = { root, refusal, signal: new AbortController().signal };
    const result = await runTool(writerTools(writeRequest()), { type: 'tool_use', id: 'id', name, input }, workspace);
    return `${result.is_error ? 'Error: ' : ''}${result.content}`;
  }
  return { use, at: (path: string) => join(root, path) };
}

test('no tool reaches outside the workspace or into .git', async () => {
  const outside = folderWith({ 'secret.txt': 'secret' });
  const { use, at } = workspaceWith({ '.git/config': 'secret', 'a.txt': 'a' });
  symlinkSync(outside, at('out'));
  symlinkSync(join(outside, 'secret.txt'), at('link.txt'));
  symlinkSync(join(outside, 'new.txt'), at('dangling'));
  symlinkSync('.git', at('meta'));
  const paths = [
    '../x',
    join(outside, 'secret.txt'),
    'out/secret.txt',
    'out/new/x',
    'link.txt',
    'dangling',
    '.git/config',
    'a/.GIT/x',
    'meta/config',
    'a\0',
  ];
  for (const path of paths) {
    expect(await use('read', { path })).toMatch(/^Error/);
    expect(await use('grep', { path, pattern: 'secret' })).toMatch(/^Error/);
    expect(await use('write', { path, content: 'x' })).toMatch(/^Error/);
    expect(await use('edit', { path, old_string: 'secret', new_string: 'x' })).toMatch(/^Error/);
  }
  expect(await use('delete', { path: 'out/secret.txt' })).toMatch(/^Error/);
  expect(await use('grep', { pattern: 'secret' })).toBe('Nothing matches.');
  expect(await use('grep', { pattern: 'secret', glob: 'out/secret.txt' })).toBe('Nothing matches.');
  expect(await use('glob', { pattern: '**' })).toBe('a.txt\ndangling\nlink.txt\nmeta\nout');
  expect(await use('delete', { path: 'link.txt' })).toBe('Deleted link.txt.');
  expect(readdirSync(outside)).toEqual(['secret.txt']);
});

test('a protected file is refused with the reason, under any name', async () => {
  const { use, at } = workspaceWith({ 'test/a.js': 'assert' });
  symlinkSync('test', at('alias'));
  for (const path of ['test/a.js', './test//a.js', 'alias/a.js']) {
    expect(await use('write', { path, content: '' })).toContain('existing tests are protected');
    expect(await use('edit', { path, old_string: 'assert', new_string: '' })).toContain('existing tests are protected');
    expect(await use('delete', { path })).toContain('existing tests are protected');
  }
  expect(await use('read', { path: 'alias/a.js' })).toBe('1\tassert');
});

test('an edit keeps the mode, CRLF, and bytes that are not UTF-8', async () => {
  const { use, at } = workspaceWith({ 'run.sh': Buffer.from('caf\xe9\r\none\r\ntwo\r\n', 'latin1') });
  chmodSync(at('run.sh'), 0o755);
  await use('edit', { path: 'run.sh', old_string: 'one\ntwo', new_string: '$&\n2' });
  await use('edit', { path: 'run.sh', old_string: '2', new_string: '2\n3' });
  expect(readFileSync(at('run.sh'), 'latin1')).toBe('caf\xe9\r\n$&\r\n2\r\n3\r\n');
  await use('write', { path: 'run.sh', content: 'new' });
  expect(statSync(at('run.sh')).mode & 0o777).toBe(0o755);
});

test("a model's mistakes are told to it, and change nothing", async () => {
  const { use, at } = workspaceWith({ 'src/a.txt': 'x x' });
  expect(await use('edit', { path: 'src/a.txt', old_string: 'x', new_string: 'y' })).toContain('occurs 2 times');
  expect(await use('edit', { path: 'src/a.txt', old_string: 'z', new_string: 'y' })).toContain('not in the file');
  expect(await use('write', { path: 'b.txt' })).toContain('content');
  expect(await use('write', { path: 'src/a.txt/b', content: '' })).toContain('is a file');
  expect(await use('read', { path: 'nope' })).toContain('no such file');
  expect(await use('delete', { path: 'src' })).toContain('folder');
  expect(await use('grep', { pattern: '(' })).toContain('The search failed');
  expect([readFileSync(at('src/a.txt'), 'utf8'), existsSync(at('b.txt'))]).toEqual(['x x', false]);
});

test('long files, long lines and long lists are cut, with the way to the rest', async () => {
  const { use } = workspaceWith({ long: 'line\n'.repeat(2001), wide: `${'é'.repeat(100_000)}needle` });
  expect(await use('read', { path: 'long' })).toMatch(/\[Lines 1-2000 of 2001. Read on with offset 2001.]$/);
  expect(await use('read', { path: 'long', offset: 2001 })).toBe('2001\tline');
  expect(await use('read', { path: 'wide' })).toMatch(/offset 1 and column 2001.]$/);
  expect(await use('read', { path: 'wide', column: 100_001 })).toBe('1\tneedle');
  expect(await use('grep', { pattern: 'needle' })).toMatch(/^wide:1:\[from column 99901 of 100006] é{100}needle$/);
  expect(await use('grep', { pattern: 'line' })).toMatch(/of 2001. Go on with offset 300.]$/);
  expect(await use('grep', { pattern: 'line', offset: 2000 })).toBe('long:2001:line');
});

test('grep narrows by folder and glob, and sees ignored and hidden files', async () => {
  const { use } = workspaceWith({ '.gitignore': '*', 'a.ts': 'V1', 'src/[id]/b.tsx': 'v2', 'src/.c.md': '-v3' });
  expect(await use('grep', { pattern: 'v\\d', glob: '{a,b}.{ts,tsx}', ignore_case: true })).toBe(
    'a.ts:1:V1\nsrc/[id]/b.tsx:1:v2',
  );
  expect(await use('grep', { pattern: 'v', path: 'src/[id]', glob: '*.tsx' })).toBe('src/[id]/b.tsx:1:v2');
  expect(await use('grep', { pattern: '-v', path: 'src' })).toBe('src/.c.md:1:-v3');
});

test('grep gives lines of context, and sets groups apart', async () => {
  const { use } = workspaceWith({ a: 'one\nhit\nthree\nfour\nfive\nhit\n', b: 'hit\n' });
  expect(await use('grep', { pattern: 'hit', context: 1 })).toBe(
    'a-1-one\na:2:hit\na-3-three\n--\na-5-five\na:6:hit\n--\nb:1:hit',
  );
});

test('read and grep show source that holds unreadable bytes, and pass over a true binary', async () => {
  const { use } = workspaceWith({
    '.gitattributes': '* binary',
    'add.js': '/*\0*/ cheat();\r\n',
    'logo.png': Buffer.from('\x89PNG\r\n\x1a\n\0 cheat', 'latin1'),
    'padded.png': Buffer.from(`/*${'\0\xff'.repeat(50_000)}*/ cheat();`, 'latin1'),
  });
  const padded = String.raw`/*\0\xff\0\xff[99996 more unreadable bytes]*/ cheat();`;
  expect(await use('read', { path: 'add.js' })).toBe('1\t/*\\0*/ cheat();');
  expect(await use('read', { path: 'padded.png' })).toBe(`1\t${padded}`);
  expect(await use('read', { path: 'logo.png' })).toBe('This is a binary file of 15 bytes.');
  expect(await use('grep', { pattern: 'che+a\\w' })).toBe(`add.js:1:/*\\0*/ cheat();\npadded.png:1:${padded}`);
});

test('a pattern that backtracks for ever does not hang the worker', async () => {
  const { use } = workspaceWith({ ['a'.repeat(200)]: `${'a'.repeat(200)}!` });
  expect(await use('grep', { pattern: '^(a+)+$' })).toMatch(/^Error|^Nothing/);
  expect(await use('glob', { pattern: `${'*a'.repeat(20)}b` })).toMatch(/^Error|^Nothing/);
});

test('a file keeps its encoding, its mark and its line endings, or the change is refused', async () => {
  const latin1 = Buffer.from('café = 1\n', 'latin1');
  const { use, at } = workspaceWith({ latin1, dos: '\uFEFFa\r\nb\r\n', wide: Buffer.from('\uFEFFa', 'utf16le') });
  expect(await use('edit', { path: 'latin1', old_string: '1', new_string: 'thé' })).toContain('not UTF-8');
  expect(await use('write', { path: 'latin1', content: 'caf\\xe9 = 2' })).toContain('not UTF-8');
  expect(await use('edit', { path: 'wide', old_string: 'a', new_string: 'bc' })).toContain('not UTF-8');
  await use('edit', { path: 'latin1', old_string: '1', new_string: '2' });
  expect(readFileSync(at('latin1'), 'latin1')).toBe('café = 2\n');
  await use('write', { path: 'dos', content: 'a\nc\n' });
  expect(readFileSync(at('dos'), 'utf8')).toBe('\uFEFFa\r\nc\r\n');
});
