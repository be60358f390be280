import { homedir } from 'node:os';
import { describe, expect, it } from 'vitest';
import { type BatchEntry, formatBatch, parseBatch } from '../../../lib/spec/batch.js';

const read = (text: string): BatchEntry[] => parseBatch('b.yaml', Buffer.from(text)).entries;

describe('a batch file', () => {
  it('merges defaults and anchors, as Windows saves it and in any script', () => {
    const lines = [
      '\uFEFFx-big: &big { maxRounds: 9 }',
      'defaults: { maxRounds: 2, task: 修复 }',
      'loops:',
      '  - { <<: *big, base: 0123456 }',
      '  - taskFile: ../t.md',
    ];
    expect(read(lines.join('\r\n'))).toStrictEqual([
      { options: { task: '修复', maxRounds: 9, base: '0123456' }, taskFile: null, line: 4 },
      { options: { task: '', maxRounds: 2 }, taskFile: '../t.md', line: 5 },
    ]);
  });

  it('may name paths in the home with ~', () => {
    expect(read('loops: [{ taskFile: ~/t.md, repo: ~/shop, rubric: ~/r.md, base: HEAD~1 }]')).toMatchObject([
      {
        taskFile: `${homedir()}/t.md`,
        options: { repo: `${homedir()}/shop`, rubric: `${homedir()}/r.md`, base: 'HEAD~1' },
      },
    ]);
  });

  it('may be JSON', () => {
    expect(read(JSON.stringify({ loops: [{ task: 'a' }] }, null, '\t'))[0]?.options).toEqual({ task: 'a' });
  });

  it('has all of its problems reported at once, each with its line', () => {
    const text = `loops:
  - { task: a, id: x }
  - { task: b, id: x }
  - task: c
    max-rounds: 2
  - repo: r
  - { task: d, dir: e }
  - { dir: e, task: d }`;
    expect(() => read(text)).toThrow(
      /^b.yaml:3: .*id "x".*\nb.yaml:5: .*"maxRounds"\?\nb.yaml:6: .*no task.*\nb.yaml:8: .*repeats the one on line 7.*$/,
    );
  });

  it.each([
    ['', /needs "loops"/],
    ['loops:\n  - task: Fix issue #12', /^b\.yaml:2: YAML reads "#12" as a comment/],
    ['defaults:\n  budget: -1\nloops: [a, b]', /^b\.yaml:2: budget must be [^\n]*$/],
    ['budget: none\nloops: [a]', /^b\.yaml:1: budget must be a number/],
    ['loops:\n  - { id: a, task: a }\n  - task: b\n    after: [A]', /^b\.yaml:4: after names "A", but no loop/],
    ['loops:\n  - { id: a, task: a, after: a }', /^b\.yaml:2: .*: a after a\./],
    [
      'loops:\n  - { id: a, task: a, after: b }\n  - { id: b, task: b, after: c }\n  - { id: c, task: c, after: b }',
      /^b\.yaml:3: these loops wait for one another: b after c after b\.[^\n]*$/,
    ],
    ['loops:\n  - task: Fix: it', /^b\.yaml:2: not valid YAML/],
  ])('is refused when it reads %j', (text, message) => {
    expect(() => read(text)).toThrow(message);
  });

  it('may be a chain of the most steps, and names a cycle in that briefly', () => {
    const chain = (first: string): string =>
      `loops:\n${Array.from({ length: 5000 }, (_, i) => `- { id: s${i}, task: a, after: [${i ? `s${i - 1}` : first}] }\n`).join('')}`;
    expect(read(chain('')).at(-1)?.after).toEqual(['s4998']);
    expect(() => read(chain('s4000'))).toThrow(/^b\.yaml:2: [^\n]{0,200} after 3991 others after s1 after s0\.[^\n]*$/);
  });

  it('has each of its cycles named, and no step that only waits for one', () => {
    const after = { a: 'b', b: 'a', c: 'a', d: '[c, e]', e: 'f', f: 'e' };
    const loops = Object.entries(after).map(([id, before]) => `- { id: ${id}, task: a, after: ${before} }`);
    expect(() => read(['loops:', ...loops].join('\n'))).toThrow(
      /^b\.yaml:2: .*: a after b after a\..*\nb\.yaml:6: .*: e after f after e\.[^\n]*$/,
    );
  });

  it('is refused over its size limit', () => {
    expect(() => read(`loops: [${'a'.repeat(21 * 2 ** 20)}]`)).toThrow('limit of 20 MiB');
  });

  it('reads back what `split` prints', () => {
    const tasks = [{ task: 'Fix #1: a\n  then "b"' }, { task: 'true' }];
    const entries = read(formatBatch({ defaults: { repo: '/a b', dir: undefined }, loops: tasks }));
    expect(entries.map((entry) => entry.options)).toEqual(tasks.map((task) => ({ ...task, repo: '/a b' })));
  });
});
