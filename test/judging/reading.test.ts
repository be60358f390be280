import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { closing, failing, httpError, isAboutEarlier, verdict, writeFiles } from '../../examples/model/replies.js';
import { LIMITS } from '../../lib/common/limits.js';
import { answerRepository, branch, commit, folder, OWNER, repository, SOLVE, writerOf } from '../support/files.js';
import { useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
const ITEMS = ['It is right.'];
const prompts = (task: string) => stack.reviews(task).map(({ prompt }) => prompt);
const rows = (count: number) => Array.from({ length: count }, (_, i) => `row ${i} ${'x'.repeat(90)}\n`).join('');
const review = async (repo: string, task: string, files: Record<string, string>) => {
  branch(repo, 'work', { 'answer.txt': '42\n', ...files });
  return (await stack.countersign.review({ repo, task, from: 'work' })).wait();
};
const dismiss = (loop) =>
  stack.countersign.get(loop.id).dismiss(loop.rounds.at(-1).findings[0].id, { as: OWNER, note: 'It is meant.' });

describe.concurrent('a change that is too large for one reading', () => {
  const LARGE = { 'a-table.txt': rows(3000), 'src/total.js': 'const written = 1;\n' };

  test('is shown with its written code first, and every line once', async () => {
    const task = stack.script((request) => verdict(request));
    const loop = await review(answerRepository({}, ITEMS), task, LARGE);
    expect([loop.status, prompts(task).length]).toEqual(['approved', 2]);
    expect(prompts(task)[0]).toMatch(/^\+const written[^]*^\+row 0 /m);
    expect(
      prompts(task)
        .join('\n')
        .match(/^\+row \d+ x{90}$/gm),
    ).toHaveLength(3000);
  });

  test('fails for a defect in its last part, and has the findings of all parts, each once', async () => {
    const both = { title: 'The table is not used', file: 'src/total.js', line: 1 };
    const task = stack.script((request) => {
      const last = request.prompt.includes('+row 2999 ') ? [{ title: 'A row is wrong' }] : [];
      return verdict(request, { 1: failing('It is wrong.', both, ...last) });
    });
    const { rounds } = await review(answerRepository({}, ITEMS), task, LARGE);
    expect(rounds[0].findings.map(({ title }) => title)).toEqual([both.title, 'A row is wrong']);
  });

  test('pays for no part twice when a later one meets an error', async () => {
    let calls = 0;
    const task = stack.script((request) => (++calls === 2 ? httpError(500) : verdict(request)));
    const loop = await review(answerRepository({}, ITEMS), task, LARGE);
    expect([loop.status, prompts(task).filter((prompt) => prompt.includes('+const written')).length]).toEqual([
      'approved',
      1,
    ]);
  });

  test('is not approved by a dismissal while another part left the item unsettled', async () => {
    const task = stack.script((request) =>
      verdict(request, {
        1: request.prompt.includes('+row 2999 ') ? ['BLOCKED', 'No way to tell.'] : failing('It is wrong.'),
      }),
    );
    const repo = answerRepository({}, ITEMS);
    branch(repo, 'work', { 'answer.txt': '42\n', ...LARGE });
    const loop = await stack.run({ task, repo, from: 'work', maxRounds: 1 });
    expect((await dismiss(loop)).accepted).toBe(true);
    const after = await stack.countersign.get(loop.id).wait();
    expect([after.status === 'approved', after.rounds[0].items[0].status]).toEqual([false, 'BLOCKED']);
  });

  test('keeps two findings apart that share a proof, or all but their line', async () => {
    const at = (title: string, line: number) => ({ title, file: 'a-table.txt', line, proof: 'test ! -f a-table.txt' });
    const task = stack.script((request) => {
      const found = request.prompt.includes('+row 2999 ') ? [at('Late', 2998), at('Late', 2999)] : [at('Early', 1)];
      return verdict(request, { 1: failing('It is wrong.', ...found) });
    });
    const { rounds } = await review(answerRepository({}, ITEMS), task, LARGE);
    expect(rounds[0].findings.map(({ line }) => line)).toEqual([1, 2998, 2999]);
  });

  test('has its own attempts for each part', async () => {
    const task = stack.script((request) => (request.prompt.includes('Answer 1:') ? verdict(request) : { text: 'Hm.' }));
    const loop = await review(answerRepository({}, ITEMS), task, { 'table.txt': rows(5000) });
    expect([loop.status, prompts(task).length]).toEqual(['approved', 6]);
  });

  test.each([
    ['as it is', {}],
    ['with another draft', { note: 'Add a line.', writer: writerOf('echo 1 > more.txt') }],
  ])('keeps what a part has found when the review stops, and the loop is continued %s', async (_, more) => {
    let calls = 0;
    const task = stack.script((request) => {
      if (isAboutEarlier(request)) return closing(request, {});
      const found = { title: 'A check is gone', proof: 'test ! -f src/total.js' };
      if (++calls === 1) return verdict(request, { 1: failing('It is gone.', found) });
      return calls === 2 ? httpError(400) : verdict(request);
    });
    const stopped = await review(answerRepository({}, ITEMS), task, LARGE);
    expect([stopped.reason, stopped.warnings.join()]).toEqual(['error', expect.stringContaining('It is gone.')]);
    const next = await stack.countersign
      .get(stopped.id)
      .continue({ as: OWNER, writer: writerOf('true'), maxRounds: 1, ...more });
    const loop = await next.wait();
    expect([loop.status, loop.rounds.at(-1).findings.map(({ title }) => title)]).toEqual([
      'escalated',
      expect.arrayContaining(['A check is gone']),
    ]);
  });

  test('gives what a part has found to a loop that starts from it while the rest is being read', async () => {
    let calls = 0;
    const task = stack.script((request) => {
      if (isAboutEarlier(request)) return closing(request, { status: 'FAIL', reason: 'It is still there.' });
      if (++calls === 1) return verdict(request, { 1: failing('It is gone.', { title: 'A check is gone' }) });
      return { ...verdict(request), delayMs: calls === 2 ? 600_000 : 0 };
    });
    const repo = answerRepository({}, ITEMS);
    branch(repo, 'work', { 'answer.txt': '42\n', ...LARGE });
    const first = await stack.countersign.review({ repo, task, from: 'work' });
    await vi.waitUntil(() => calls === 2, { timeout: 60_000 });
    const loop = await stack.run({ task, repo, from: first.id, writer: writerOf('touch more.txt'), maxRounds: 2 });
    await first.cancel();
    expect(loop.rounds.at(-1).findings).toMatchObject([{ title: 'A check is gone' }]);
    expect(await stack.logged(loop.id, 'writer')).toContain('A check is gone');
  });

  test('waits for a person past the limit, with one part paid for', async () => {
    const task = stack.script((request) => verdict(request));
    const bytes = LIMITS.reviewParts * LIMITS.diffChars;
    const writer = writerOf(`${SOLVE}; head -c ${bytes} /dev/zero | tr '\\0' x | fold > table.txt`);
    const loop = await stack.run({ task, repo: answerRepository({}, ITEMS), writer });
    expect([loop.status, loop.rounds[0].items.at(-1).status, prompts(task).length]).toEqual(['waiting', 'BLOCKED', 1]);
  });
});

describe.concurrent('secondReading', () => {
  const run = (task: string, ...rounds: string[]) =>
    stack.run({
      task,
      repo: answerRepository({ secondReading: true }, ITEMS),
      writer: writerOf(...rounds),
      maxRounds: rounds.length,
    });
  const failsAt = (...readings: number[]) => {
    let count = 0;
    return stack.script((request) => {
      if (isAboutEarlier(request)) return closing(request, {});
      return verdict(
        request,
        readings.includes(++count) ? { 1: failing('It is wrong.', { title: `Fault ${count}` }) } : {},
      );
    });
  };

  test('reads only a draft that has passed once more, blind, and what it finds blocks', async () => {
    const task = failsAt(1, 3);
    const loop = await run(task, SOLVE, 'echo 1 > more.txt', 'echo 2 > more.txt');
    expect(loop.rounds.map(({ findings }) => findings.map(({ title }) => title))).toEqual([
      ['Fault 1'],
      ['Fault 3'],
      [],
    ]);
    const [, passed, again, ...last] = prompts(task);
    expect([loop.status, again, last.length]).toEqual(['approved', passed, 2]);
    expect(stack.calls(task).filter(isAboutEarlier)).toHaveLength(2);
  });

  test('is not paid for while an earlier finding stands', async () => {
    let count = 0;
    const task = stack.script((request) => {
      if (request.role !== 'reviewer') return httpError(400);
      if (isAboutEarlier(request)) return closing(request, { status: 'FAIL', reason: 'It is still there.' });
      return verdict(request, ++count === 1 ? { 1: failing('It is wrong.') } : {});
    });
    expect([(await run(task, SOLVE, 'touch more.txt')).status, count]).toEqual(['escalated', 2]);
  });
});

describe.concurrent('the conventions', () => {
  const FILES = {
    'CLAUDE.md': 'Root rule. See @docs/style.md. Not `@docs/code.md`, @rubrics/default.md or @../outside.md\n',
    'docs/style.md': 'Imported rule. @./deep.md @../CLAUDE.md\n',
    'docs/deep.md': 'Deep rule.\n',
    'docs/code.md': 'Quoted rule.\n',
    '.claude/rules/all.md': 'General rule.\n',
    '.claude/rules/web/js.md': '---\npaths: "**/*.{js,ts}, lib/**"\n---\nScoped rule.\n',
    '.claude/rules/py.md': '---\nglobs: *.py\npaths:\n  - **/*.py\n---\nPython rule.\n',
    'src/AGENTS.md': 'Near rule.\n',
    'src/pay/CLAUDE.md': '@../../docs/pay.md\n',
    'docs/pay.md': 'Pointed rule.\n',
    'other/AGENTS.md': 'Far rule.\n',
  };
  const rulesIn = (prompt: string) => prompt.match(/^\w+(?= rule\.)/gm);

  test("are all that an agent's own program would load for the changed files", async () => {
    const task = stack.script((request) => {
      if (request.role !== 'writer') return verdict(request);
      return writeFiles(request, { 'answer.txt': '42\n', 'src/pay/total.js': '1\n' });
    });
    await stack.run({ task, repo: answerRepository({}, ITEMS, FILES) });
    const [toReviewer] = prompts(task);
    expect(rulesIn(toReviewer)).toEqual(['Root', 'Imported', 'Deep', 'General', 'Scoped', 'Near', 'Pointed']);
    expect(toReviewer).not.toContain('"rubrics/default.md"');
    const toWriter = stack.calls(task, 'writer')[0].prompt;
    expect(rulesIn(toWriter)).toEqual(['Root', 'Imported', 'Deep', 'General']);
    expect(toWriter).toMatch(/hold more[^#]*^src\/AGENTS.md$/m);
  });

  test('follow a link within the base, and nothing out of it', async () => {
    const outside = join(folder({ 'secret.md': 'Secret rule.\n' }), 'secret.md');
    const repo = answerRepository({}, ITEMS, {
      'guide/main.md': `Linked rule. @${outside}\n`,
      'guide/rules/a.md': 'Shared rule.\n',
    });
    mkdirSync(join(repo, '.claude'));
    const links = {
      'AGENTS.md': 'guide/main.md',
      '.claude/rules': '../guide/rules',
      'CLAUDE.md': outside,
      'GEMINI.md': 'GEMINI.md',
    };
    for (const [path, target] of Object.entries(links)) symlinkSync(target, join(repo, path));
    commit(repo);
    const task = stack.script((request) => verdict(request));
    await review(repo, task, {});
    expect(rulesIn(prompts(task)[0])).toEqual(['Linked', 'Shared']);
  });
});

test('a BUGBOT.md is a rubric whose lists of context are shown and not judged', async () => {
  const guide =
    '# Bugbot\n\n## Tech stack\n\n- Go\n\n## Review focus\n\n- No secret is logged.\n\n## Ignore\n\n- mocks/\n';
  const repo = repository({ '.cursor/BUGBOT.md': guide });
  branch(repo, 'work', { 'main.go': 'package main\n' });
  const task = stack.script((request) => verdict(request));
  const loop = await (
    await stack.countersign.review({ repo, task, from: 'work', rubric: join(repo, '.cursor/BUGBOT.md') })
  ).wait();
  expect([loop.status, loop.rounds[0].items.map(({ text }) => text)]).toEqual(['approved', ['No secret is logged.']]);
  expect(prompts(task)[0]).toContain('- mocks/');
});
