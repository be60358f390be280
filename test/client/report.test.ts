import fc from 'fast-check';
import { fromMarkdown } from 'mdast-util-from-markdown';
import { gfmAutolinkLiteralFromMarkdown } from 'mdast-util-gfm-autolink-literal';
import { gfmTableFromMarkdown } from 'mdast-util-gfm-table';
import { toString } from 'mdast-util-to-string';
import { gfmAutolinkLiteral } from 'micromark-extension-gfm-autolink-literal';
import { gfmTable } from 'micromark-extension-gfm-table';
import { beforeAll, expect, test } from 'vitest';
import type { Loop } from '../../client/index.js';
import { verdict, writeFiles } from '../../examples/model/replies.js';
import { renderReport } from '../../lib/views/report.js';
import { ADD, ADDS, calculator, TEST, testsOf } from '../support/calculator.js';
import { ANSWER_CHECK, answerRepository, OWNER } from '../support/files.js';
import { useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
let loop: Loop;

beforeAll(async () => {
  const hidden = {
    name: 'held-out',
    hidden: true,
    run: 'echo SECRET n=$(cat n)',
    metric: { pattern: 'n=(\\d+)', min: 777_002 },
  };
  const repo = answerRepository({ checks: [ANSWER_CHECK, hidden], policy: 'policy.md' }, ['It is explained.'], {
    'rubrics/policy.md': '1. Never pay the SECRET fee.\n',
  });
  const task = stack.script((request) => {
    if (request.role === 'writer') return writeFiles(request, { 'answer.txt': '42\n', n: `77700${request.round}` });
    return verdict(request, {
      1: ['FAIL', request.role === 'policy' ? 'It pays the SECRET fee.' : 'Nothing explains it.'],
    });
  });
  const { id } = await stack.run({ task, repo, maxRounds: 2 });
  await stack.countersign.get(id).ship({ as: OWNER, note: 'Good enough.' });
  loop = await stack.when(id, ({ commit }) => commit);
});

function nodesOf(markdown: string): any[] {
  const flatten = (node) => [node, ...(node.children ?? []).flatMap(flatten)];
  const extensions = [gfmTable(), gfmAutolinkLiteral()];
  const mdastExtensions = [gfmTableFromMarkdown(), gfmAutolinkLiteralFromMarkdown()];
  return flatten(fromMarkdown(markdown, { extensions, mdastExtensions }));
}

/** The loop, with this text wherever an agent, a check or a user can put one. */
function saying(text: string): Loop {
  return {
    ...loop,
    title: text,
    task: `Do ${text}`,
    notCovered: [text],
    acts: loop.acts.map((act) => ({ ...act, by: text, note: text })),
    rounds: loop.rounds.map((round) => ({
      ...round,
      dropped: [text],
      summary: text.replace(/[\r\n]/g, ' '),
      shownBy: [text],
      checks: round.checks.map((check) => ({ ...check, passed: false, problem: text })),
      items: round.items.map((item) => ({ ...item, text, reason: text })),
      findings: [{ id: 'test:test:a', blocking: true, state: 'new', text }],
    })),
  };
}

/** With the loop's title as the name of a file, a command and a glob. */
function render(one: Loop): string {
  const { title } = one;
  const facts = { files: [{ path: title, lines: null }], commands: { test: title }, allowed: [title], opened: [title] };
  return renderReport(one, one.rounds.at(-1), { ...facts, below: [{ id: title, title, status: 'overridden' }] });
}

test('a report opens with what changed and what to look at, and leaves hashes to the end', async () => {
  const files = {
    'package.json': '{}\n',
    'calc.js': ADD.replace('add', 'sum'),
    [TEST]: testsOf(ADDS.replace('adds', 'sums').replace('calc.add', 'calc.sum')),
  };
  const task = stack.script((request) =>
    request.role === 'writer'
      ? writeFiles(request, files, 'Rename add\n\nCallers elsewhere will break.')
      : verdict(request, { 1: ['PASS', 'Every use is renamed.'] }),
  );
  const handle = await stack.start({ task, repo: calculator({}, ['It is whole.']) });
  await handle.wait();
  expect((await handle.ship({ draft: '0'.repeat(40), note: 'Refused noise' })).accepted).toBe(false);
  await handle.allow();
  await handle.wait();
  await handle.ship();
  const { commit } = await handle.wait();

  const { stdout } = await stack.cli(['report', handle.id]);
  const inOrder = [
    [
      'Approved',
      '3 files',
      'Callers elsewhere will break',
      'allowed by an owner',
      'package.json',
      'Retired test',
      'adds',
    ],
    ['### Files', 'calc.js (+1 −1)', 'node --test', '1 test passed', 'show the change', 'sums', 'Every use is renamed'],
    ['### Not covered', '### Record', commit],
  ].flat();
  const shown = stdout.replace(/[\\\u2060]/g, '');
  let at = 0;
  for (const text of inOrder) expect((at = shown.indexOf(text!, at)), `${text} in ${shown}`).toBeGreaterThan(0);
  expect(shown).not.toContain('Refused noise');
});

test('a report gives the task, the hashes, every result and who decided', async () => {
  const { json } = await stack.cli(['report', loop.id, '--json']);
  expect(json).toEqual({ id: loop.id, markdown: (await stack.cli(['report', loop.id])).stdout });
  const nodes = nodesOf(json.markdown);
  const rows = nodes
    .filter(({ type }) => type === 'tableRow')
    .map(({ children }) => children.map((cell) => toString(cell)));
  expect(rows).toEqual(
    expect.arrayContaining([
      ['Draft', `${loop.rounds[1].draft} (round 2)`],
      ['Rubric', loop.rubric.version],
      ['Spend', `$${loop.costUsd!.toFixed(2)} (2 rounds, budget $10.00)`],
      ['Gate (threshold 100)', 'fail, score 50', 'pass, score 100'],
      ['A hidden check', 'fail', 'pass'],
      ['Item 1: It is explained.', '–', 'fail'],
      ['Policy rule 1', '–', 'fail'],
    ]),
  );
  const shown = toString(nodes[0]).replaceAll('\u2060', '');
  const expected = [loop.task, 'Overridden', 'Nothing explains it.', `${OWNER} (unverified) shipped`, 'Good enough.'];
  for (const text of [...expected, loop.notCovered[0].replaceAll('`', '"')]) expect(shown).toContain(text);
});

test('no round of a report holds the policy, or what a hidden check printed or measured', async () => {
  expect(JSON.stringify(loop)).toMatch(/777001.*SECRET/);
  for (const { n, draft } of loop.rounds) {
    const { stdout } = await stack.cli(['report', loop.id, '--round', String(n)]);
    expect(stdout).toContain(`\`${draft}\` (round ${n}`);
    expect(stdout).not.toMatch(/SECRET|77700[12]/);
  }
  expect((await stack.cli(['report', loop.id, '--round', '3'])).code).toBe(2);
});

test('whatever was written, it makes no HTML, link, image, mention, list or table cell', () => {
  const pieces = [
    ['<b>', '<!--', '![a](b)', '[a](b)', '[^1]', 'https://example.com', 'www.example.com', 'a@example.com'],
    ['@octocat', '#12', 'GH-12', ':smile:', '&#64;', '|', '\\', '`', '```', '~~~', '*', '_', '$', '\u001B[2J'],
    ['\n', '\r', '\n\n', ' ', '    ', '# ', '- ', '+ ', '> ', '1. ', '---', '===', 'word'],
  ].flat();
  const shape = (nodes) => nodes.map(({ type }) => type).filter((type) => type !== 'text');
  const plain = shape(nodesOf(render(saying('word'))));
  const texts = fc.array(fc.constantFrom(...pieces), { maxLength: 6 }).map((some) => `${some.join('')}.`);
  fc.assert(
    fc.property(texts, (text) => {
      const nodes = nodesOf(render(saying(text)));
      expect(shape(nodes)).toEqual(plain);
      const prose = nodes.filter(({ type }) => type === 'text').map(({ value }) => value);
      expect(prose.join('\n')).not.toMatch(/@\w|#\d|GH-\d|:smile:/);
    }),
    { seed: 1, numRuns: 150, examples: pieces.map((piece): [string] => [`${piece}.`]) },
  );
});

test("the report of the largest loop fits in a pull request's body", () => {
  const large = saying('`|'.repeat(5000) + '`'.repeat(5000));
  const [, round] = large.rounds;
  const many = <T>(one: T) =>
    Array.from({ length: 100 }, (_, i) => ({ ...one, id: String(i), text: `${i}${'|'.repeat(200)}` }));
  const rounds = Array.from({ length: 20 }, (_, i) => ({ ...round, n: i + 1, items: many(round.items[0]) }));
  const markdown = render({ ...large, rounds, acts: many(large.acts[0]) });
  expect(markdown.length).toBeLessThan(65_536);
  expect(markdown).toMatch(/more, left out for length[^]*### Not covered/);
});
