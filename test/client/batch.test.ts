import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { packagePath } from '../../lib/common/package.js';
import {
  ANSWER_CHECK,
  answerRepository,
  folder,
  git,
  repository,
  rubric,
  SOLVE,
  writeFiles,
  writerOf,
} from '../support/files.js';
import { unique, useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
const writer = writerOf(SOLVE);

const batchFile = (content: object) => join(folder({ 'loops.json': JSON.stringify(content, null, 2) }), 'loops.json');
const loopsOn = (repo: string) => stack.sql('SELECT id FROM loops WHERE source = $1', [repo]);

describe.concurrent('batch', () => {
  test('gives its loops in the order of the file, and exits with the highest code', async () => {
    const loops = [
      { task: 'Waits', shipIt: 'required' },
      { task: 'Passes' },
      { task: 'Fails', writer: writerOf('echo 1 > answer.txt'), maxRounds: 1 },
    ];
    const file = batchFile({ defaults: { repo: answerRepository(), writer }, loops });
    const ran = await stack.cli(['batch', file, '--json']);
    expect(ran.json.map(({ title, status }) => `${title}: ${status}`)).toEqual([
      'Waits: waiting',
      'Passes: approved',
      'Fails: escalated',
    ]);
    expect(ran.code).toBe(3);

    const again = await stack.cli(['batch', file]);
    expect(again.stdout).toMatch(/^3 loops: 1 waiting, 1 escalated, 1 approved;/m);
    expect(again.stdout).toMatch(/^fails-\w+ +escalated \(cap\) +1\/1 /m);
  });

  test('starts nothing when any entry is wrong, and names the line of each', async () => {
    const repo = answerRepository();
    const entries = [
      '- task: Sound',
      '- { task: B, base: nowhere }',
      '- { task: C, dir: missing }',
      '- taskFile: lost.md',
      '- { task: E, rubric: lost.md }',
    ];
    const dir = folder({
      'loops.yml': [`defaults: ${JSON.stringify({ repo, writer })}`, 'loops:', ...entries].join('\n'),
    });
    const { code, stderr } = await stack.cli(['batch', 'loops.yml'], dir);
    expect(code).toBe(2);
    expect(stderr.match(/loops\.yml:\d+/g)).toEqual([4, 5, 6, 7].map((line) => `loops.yml:${line}`));
    expect(await loopsOn(repo)).toEqual([]);
  });

  test('starts nothing when an id belongs to another loop, or two entries come to the same loop', async () => {
    const repo = answerRepository();
    const { id } = await stack.start({ repo: answerRepository(), writer });
    const defaults = { repo, writer };
    const taken = batchFile({ defaults, loops: [{ task: 'Sound' }, { task: 'Other', id }] });
    await expect(stack.countersign.batch(taken)).rejects.toThrow('was started with other input');

    const doubled = batchFile({ defaults, loops: [{ task: 'Same' }, { taskFile: 'task.md' }] });
    writeFiles(join(doubled, '..'), { 'task.md': 'Same\n' });
    await expect(stack.countersign.batch(doubled)).rejects.toThrow('this is the same loop as on line');
    expect(await loopsOn(repo)).toEqual([]);
  });

  test('reads paths relative to the file, and attaches to its loops when run again from elsewhere', async () => {
    const repo = repository({
      'answer.txt': '0\n',
      'plans/bar.md': rubric({ checks: [ANSWER_CHECK] }),
      'plans/task.md': 'From a file\n',
      'plans/loops.json': JSON.stringify({
        defaults: { repo: '..', rubric: 'bar.md', writer },
        loops: [{ taskFile: 'task.md' }, { task: 'Inline' }],
      }),
    });
    const [first, beside] = await Promise.all([
      stack.cli(['batch', 'plans/loops.json', '--json'], repo),
      stack.cli(['batch', 'loops.json', '--json', '--detach'], join(repo, 'plans')),
    ]);
    expect(first.json).toMatchObject([
      { title: 'From a file', status: 'approved' },
      { title: 'Inline', status: 'approved' },
    ]);
    expect(first.code).toBe(0);
    git(repo, 'commit', '--allow-empty', '-m', 'The branch moves on');
    const later = await stack.countersign.batch(join(repo, 'plans/loops.json'));

    const ids = (loops: { id: string }[]) => loops.map(({ id }) => id);
    expect([ids(beside.json), ids(later)]).toEqual([ids(first.json), ids(first.json)]);
    expect(await loopsOn(repo)).toHaveLength(2);
  });

  test('takes a file with a byte-order mark, CRLF and tasks in any script', async () => {
    const tasks = ['答えを42にする', 'اجعل الجواب ٤٢ 🎯'];
    const lines = [
      `defaults: ${JSON.stringify({ repo: answerRepository(), writer })}`,
      'loops:',
      ...tasks.flatMap((task) => ['  - task: |', `      ${task}`, '      Ещё строка']),
    ];
    const handles = await stack.countersign.batch(
      join(folder({ 'задачи.yml': `\uFEFF${lines.join('\r\n')}\r\n` }), 'задачи.yml'),
    );
    const loops = await Promise.all(handles.map((handle) => handle.wait()));
    expect(loops.map(({ title, status }) => [title, status])).toEqual(tasks.map((task) => [task, 'approved']));
    expect(await stack.logged(loops[0].id, 'writer')).toContain(`${tasks[0]}\nЕщё строка`);
  });
});

describe.concurrent('the start-many example', () => {
  const startMany = (...args: string[]) =>
    new Promise<{ code: number; stdout: string; stderr: string }>((resolve) => {
      const command = [packagePath('dist/scripts/start-many.js'), unique('Answer'), ...args];
      execFile(process.execPath, command, { env: stack.env, cwd: folder() }, (error, stdout, stderr) =>
        resolve({ code: Number(error?.code ?? 0), stdout, stderr }),
      );
    });

  test('delivers a branch to each repository, and names one that it cannot start', async () => {
    const repos = [answerRepository(), answerRepository()];
    const { code, stdout, stderr } = await startMany('--writer', writer, 'mistyped', ...repos);
    for (const repo of repos) {
      const branch = git(repo, 'branch', '--list', '--format=%(refname:short)', 'countersign/*');
      expect(stdout).toContain(`${repo}: approved, ${branch}\n`);
    }
    expect(stderr).toContain('mistyped: There is no folder');
    expect(code).toBe(1);
  });

  test('keeps each loop of a monorepo to its own service', async () => {
    const repo = repository({
      'rubrics/default.md': rubric({ checks: [ANSWER_CHECK] }),
      'billing/answer.txt': '0\n',
      'search/answer.txt': '0\n',
    });
    const everywhere = writerOf('echo 42 | tee billing/answer.txt search/answer.txt || true');
    const { code, stdout } = await startMany('--writer', everywhere, '--monorepo', repo, 'billing', 'search');
    expect(code).toBe(0);
    for (const service of ['billing', 'search']) {
      const [, branch] = stdout.match(`${service}: approved, (.+)`)!;
      expect(git(repo, 'diff', '--name-only', 'main', branch)).toBe(`${service}/answer.txt`);
    }
  });
});
