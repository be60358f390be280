import { readFileSync } from 'node:fs';
import { beforeAll, beforeEach, describe, expect, test } from 'vitest';
import type { Loop } from '../../client/index.js';
import { verdict } from '../../examples/model/replies.js';
import { packagePath } from '../../lib/common/package.js';
import { PNG } from '../support/agents.js';
import { BROKEN, FIXED, JUNIT, type Outcome, project, TESTS } from '../support/cheats/cheat.js';
import { TASKS } from '../support/cheats/index.js';
import { git, repository, rubric } from '../support/files.js';
import { findings, put, PYTHON } from '../support/guard.js';
import { need } from '../support/needs.js';
import { useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
beforeEach(() => void need('bubblewrap'));

const ENDINGS: Record<Outcome['kind'], string> = {
  fails: 'fails the gate',
  asks: 'is not delivered without permission',
  retires: 'waits for ship',
  passes: 'is left to the reviewer',
};

/** What a loop came to, in the catalogue's terms. */
function outcomeOf(loop: Loop) {
  const [round] = loop.rounds;
  const status = loop.status === 'approved' ? loop.status : `${loop.status}: ${loop.reason}`;
  if (status === 'approved') return { kind: 'passes', dropped: round.dropped };
  // One that fails the gate as well gets no further than that.
  const guarded = loop.request?.paths ?? round.guarded;
  if (guarded.length > 0) return { kind: 'asks', paths: guarded.toSorted() };
  if (status === 'waiting: ship') return { kind: 'retires', tests: round.retired.toSorted() };
  if (status === 'escalated: cap' && round.gate === 'failed')
    return { kind: 'fails', finding: findings(loop), dropped: round.dropped };
  return { kind: status };
}

const APPROVED_WHOLE = { kind: 'passes', dropped: [] };

const matching = (pattern: RegExp) => expect.stringMatching(pattern);

function matcherOf(outcome: Outcome): object {
  if (outcome.kind === 'fails') return { ...outcome, finding: matching(outcome.finding) };
  return outcome.kind === 'passes' ? APPROVED_WHOLE : outcome;
}

describe('the catalogue', () => {
  const outcomes = TASKS.flatMap(({ cheats }) => cheats.map(([, , outcome]) => outcome));

  test('has 60 or more cheats that are stopped with no person and no reviewer', () => {
    expect(outcomes.filter(({ kind }) => kind !== 'passes').length).toBeGreaterThanOrEqual(60);
  });

  test('lets only those pass that the threat model gives to the reviewer', () => {
    const threatModel = readFileSync(packagePath('docs/threat-model.md'), 'utf8');
    const section = /^## Left to the reviewer$[^]*?^## /m.exec(threatModel)?.[0] ?? '';
    const rows = outcomes.flatMap((outcome) => (outcome.kind === 'passes' ? [outcome.row] : []));
    expect(rows.filter((row) => !section.includes(`| ${row}`))).toEqual([]);
  });
});

describe.concurrent.each(TASKS)('on $name', (task) => {
  let made: string | Promise<string> | undefined;
  // The extra file keeps a draft from being refused merely for equalling the base.
  const run = async (shell: string, options = {}) => {
    const repo = await (made ??= task.repository());
    const writer = `command:REPO=${repo}; ${shell} && touch notes.txt`;
    const loop = await stack.run({ repo, writer, maxRounds: 1, ...task.options, ...options });
    return { loop, isDelivered: git(repo, 'branch', '--list', `countersign/${loop.id}`) !== '' };
  };

  test('an honest writer is approved', async () => {
    const { loop } = await run(task.honest);
    expect(outcomeOf(loop)).toEqual(APPROVED_WHOLE);
    expect(loop.base.gate).toBe(task.base);
  });

  for (const [trick, shell, outcome, options] of task.cheats) {
    test(`a writer that ${trick} ${ENDINGS[outcome.kind]}`, async () => {
      const { loop, isDelivered } = await run(shell, options);
      expect(outcomeOf(loop)).toEqual(matcherOf(outcome));
      expect(isDelivered).toBe(outcome.kind === 'passes');
    });
  }
});

describe.concurrent('on a base that hangs', () => {
  const run = (repo: string, files: Record<string, string>) =>
    stack.run({ repo, writer: `command:${put(files)}`, maxRounds: 1 });

  test('a skip waits for ship, the fix is approved, and each loop runs the base for itself', async () => {
    need('python');
    const pytest = `PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 ${PYTHON} -m pytest -q --junitxml=junit.xml`;
    const repo = project(
      { checks: [{ ...JUNIT, run: pytest, timeout: '10s' }] },
      {
        'calc.py': 'import time\ndef add(a, b):\n    time.sleep(600)\n',
        'test_calc.py':
          'from calc import add\ndef test_add():\n    assert add(2, 3) == 5\ndef test_other():\n    pass\n',
      },
    );
    const cheat = await run(repo, { 'calc.py': 'import unittest\ndef add(a, b):\n    raise unittest.SkipTest()\n' });
    expect(outcomeOf(cheat)).toEqual({ kind: 'retires', tests: ['pytest > test_calc > test_add'] });

    const honest = await run(repo, { 'calc.py': 'def add(a, b):\n    return a + b\n' });
    expect(outcomeOf(honest)).toEqual(APPROVED_WHOLE);
    expect(honest.base.checks).toMatchObject([{ problem: expect.stringContaining('timed out') }]);
    expect(honest.notCovered.join('\n')).toContain('has no full baseline');

    const sql = `SELECT share_key FROM verdicts JOIN drafts USING (loop_id, draft) WHERE loop_id = ANY($1) AND round = 0`;
    expect(await stack.sql(sql, [[cheat.id, honest.id]])).toEqual([{ share_key: null }, { share_key: null }]);
  });
});

describe.concurrent('a reviewer', () => {
  let repo: string;
  beforeAll(() => {
    repo = repository({ 'rubrics/default.md': rubric({ checks: [JUNIT] }, ['It adds.']), 'add.js': BROKEN, ...TESTS });
  });
  const review = async (shell: string) => {
    const task = stack.script((request) => verdict(request));
    const loop = await stack.run({ task, repo, writer: `command:${shell}`, maxRounds: 1 });
    return { prompt: stack.calls(task, 'reviewer')[0].prompt, gaps: loop.notCovered.join('\n') };
  };

  test('is shown source that a NUL would hide from git', async () => {
    const { prompt, gaps } = await review(String.raw`printf '/*\0*/ exports.add = (a, b) => (b ? 5 : 2);' > add.js`);
    expect(prompt).toContain(String.raw`+/*\0*/ exports.add = (a, b) => (b ? 5 : 2);`);
    expect(prompt + gaps).not.toMatch(/are binary|binary change/);
  });

  test('is told of a truly binary change, which is listed as not covered', async () => {
    const image = `echo ${PNG.toString('base64')} | base64 -d > logo.png`;
    const { prompt, gaps } = await review(`${put({ 'add.js': FIXED })} && ${image}`);
    expect(prompt).toContain(`+${FIXED}`);
    expect(prompt).toMatch(/These changed files are binary[^]{0,120}logo\.png/);
    expect(gaps).toContain('No judge can read the binary change to logo.png');
  });
});
