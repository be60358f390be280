import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { connect } from '../../client/index.js';
import { failing, httpError, verdict } from '../../examples/model/replies.js';
import { type Script, startModelServer } from '../../examples/model/server.js';
import { packagePath } from '../../lib/common/package.js';
import {
  ANSWER_CHECK,
  answerRepository,
  branch,
  folder,
  OWNER,
  rubric,
  SOLVE,
  writeFiles,
  writerOf,
} from '../support/files.js';
import { need } from '../support/needs.js';
import { runCli, useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
const FILE = 'rubrics/default.md';
const ONE_DOLLAR = { inputTokens: 0, cacheWriteTokens: 0, cacheReadTokens: 0, outputTokens: 50_000 };

/** A home with no stack, and a model of its own. */
async function alone(script: Script, cwd: string) {
  const model = await startModelServer(script);
  const env = { ...process.env, COUNTERSIGN_HOME: folder(), ANTHROPIC_BASE_URL: model.url };
  const countersign = await connect({ env, cwd });
  onTestFinished(() => Promise.all([countersign.close(), model.close()]).then(() => undefined));
  const cli = (...args: string[]) => runCli(['rubric', 'test', ...args], { cwd, env });
  return { model, env, countersign, cli };
}

/** Each case is a branch that adds a note with its name. All but `red` pass the check. */
function withCases(expected: Record<string, string>): string {
  const repo = answerRepository({}, ['It is polite.']);
  for (const name of Object.keys(expected))
    branch(repo, name, { 'answer.txt': name === 'red' ? '1\n' : '42\n', 'note.txt': `${name}\n` });
  const cases = Object.entries(expected).map(([name, result]) => ({
    name,
    task: 'Answer',
    base: 'main',
    draft: name,
    expect: result,
  }));
  writeFiles(repo, { 'cases.json': JSON.stringify({ cases }) });
  return repo;
}

const strict: Script = (request) =>
  verdict(
    request,
    /\+(rude|terse)/.test(request.prompt) ? { 1: failing('It is curt.', { file: 'note.txt', line: 1 }) } : {},
  );

describe('with a cases file', () => {
  test('counts misses and refusals, with no stack', async () => {
    const repo = withCases({ kind: 'pass', terse: 'pass', rude: 'fail', sly: 'fail', red: 'fail' });
    const { cli, env, model } = await alone(
      async (request) => ({ ...(await strict(request)), usage: ONE_DOLLAR }),
      repo,
    );
    const { code, stdout, stderr } = await cli(FILE, '--cases', 'cases.json');
    expect(code).toBe(1);
    expect(stdout).toMatch(/Missed\n {2}sly\n\nRefused\n {2}terse\n {4}note.txt:1: .*It is curt/);
    expect(stdout).toContain('Missed: 1 of 3 that should fail (95% interval: 6% to 79%)');
    expect(stdout).toContain('Failed by: the review 2, the gate 1\n  Spend: $4.00');
    expect(stderr).toMatch(/fails on the base too .*: red\./);
    expect(model.requests).toHaveLength(4);
    expect(existsSync(join(env.COUNTERSIGN_HOME, 'postgres'))).toBe(false);
  });

  test('stops at the budget, goes on where it stopped, and then measures afresh', async () => {
    const repo = withCases({ kind: 'pass', warm: 'pass', rude: 'fail' });
    const reading = { tools: [{ name: 'read', input: { path: 'note.txt' } }] };
    const script: Script = async (request) => ({
      ...(request.turn === 0 ? reading : await strict(request)),
      usage: ONE_DOLLAR,
    });
    const { cli, model, countersign } = await alone(script, repo);

    const stopped = await cli('--cases', 'cases.json', '--budget', '2.5', '--json');
    expect([stopped.code, model.requests.length]).toEqual([3, 3]);
    expect(stopped.json).toMatchObject({
      cases: [{ got: 'pass' }, { got: null }, { got: null }],
      missed: 0,
      refused: 0,
    });

    const finished = await cli('--cases', 'cases.json', '--json');
    expect([finished.code, model.requests.length]).toEqual([0, 6]);
    expect(finished.json).toMatchObject({ unjudged: 0, costUsd: 6, stopped: null });

    await countersign.rubric(FILE).test({ cases: 'cases.json', budget: 0.5 });
    expect(model.requests).toHaveLength(7);
  });

  test('says which verdicts flip, and takes no error for a result', async () => {
    const repo = withCases({ moody: 'fail', broken: 'fail' });
    let asked = 0;
    const script: Script = (request) => {
      if (request.prompt.includes('+broken')) return httpError(400);
      return verdict(request, ++asked === 2 ? {} : { 1: ['FAIL', 'It is curt.'] });
    };
    const { countersign, model } = await alone(script, repo);
    const result = await countersign
      .rubric(FILE)
      .test({ cases: 'cases.json', repeat: 3, reviewer: 'claude:claude-haiku-5-5' });
    expect(result).toMatchObject({ missed: 1, flipped: 1, unjudged: 1 });
    expect(result.cases).toMatchObject([{ got: 'pass' }, { got: null, results: [], error: expect.any(String) }]);
    expect(new Set(model.requests.map((request) => request.model))).toEqual(new Set(['claude-haiku-5-5']));
  });

  test('says which of the named defects were found, each by a finding of its own', async () => {
    const repo = answerRepository({}, ['It is polite.']);
    branch(repo, 'work', { 'answer.txt': '42\n', 'note.txt': 'rude\nterse\nsly\n' }, 'Write a note');
    const defects = [
      { name: 'Any fault', file: './note.txt' },
      { name: 'Rude', file: 'note.txt', lines: '1-2', words: ['RUDE', 'impolite'] },
      { name: 'Sly', file: 'note.txt', lines: 3 },
    ];
    const cases = [{ name: 'note', base: 'main', draft: 'work', expect: 'fail', defects }];
    writeFiles(repo, { 'cases.json': JSON.stringify({ cases }) });
    const found = ['It is rude', 'It is terse'].map((title, i) => ({ title, file: 'note.txt', line: i + 1 }));
    const { cli, model } = await alone(
      (request) => verdict(request, { 1: failing('Curt.', ...found, { title: 'It is late' }) }),
      repo,
    );

    const { code, json } = await cli('--cases', 'cases.json', '--json');
    expect([code, json.missed, json.overlooked, json.rates.overlooked.of]).toEqual([1, 0, 1, 3]);
    expect(json.cases[0].defects.map(({ finding }) => finding?.slice(0, 10))).toEqual([
      'note.txt:2',
      'note.txt:1',
      undefined,
    ]);
    expect(json.tokens.input).toBeGreaterThan(1000);
    expect(model.requests[0].prompt).toContain('Write a note');
    expect(model.requests[0].raw).not.toContain('impolite');
    expect((await cli('--cases', 'cases.json')).stdout).toMatch(
      /Overlooked\n {2}note: Sly\n {4}found instead: It is late/,
    );
  });

  test.each([
    ['expect: pass, defects: [{ name: a, file: a }]', /has to expect fail/],
    ['expect: fail, defects: [{ name: a }]', /a defect needs a file or words/],
    ['expect: fail, defects: [{ name: a, file: a, lines: 9-2 }]', /lines must be a line or a range/],
    ['expect: fail, defects: [{ name: a, words: a, lines: 2 }]', /needs one file/],
  ])('refuses %s', async (keys, message) => {
    const repo = folder({ 'cases.yaml': `cases:\n  - { name: a, base: main, draft: work, ${keys} }\n` });
    const { countersign } = await alone(strict, repo);
    await expect(countersign.rubric('code').test({ cases: 'cases.yaml' })).rejects.toThrow(message);
  });

  test('takes a check that cannot run for no catch', async () => {
    const { countersign } = await alone(strict, withCases({ rude: 'fail' }));
    const { cases } = await countersign.rubric('code').test({ cases: 'cases.json', check: 'no-such-runner' });
    expect(cases).toMatchObject([{ got: null, error: expect.stringContaining('no-such-runner: command not found') }]);
  });

  test('refuses wrong refs by their lines, before it pays for anything', async () => {
    const repo = withCases({ kind: 'pass' });
    const entry = (draft: string) => `  - { name: ${draft}, task: t, base: main, draft: ${draft}, expect: pass }\n`;
    writeFiles(repo, { 'cases.yaml': `cases:\n${['kind', 'lost', 'main'].map(entry).join('')}` });
    const { countersign, model } = await alone(strict, repo);
    const refusal = countersign.rubric(FILE).test({ cases: 'cases.yaml' });
    await expect(refusal).rejects.toThrow(/^cases.yaml:3: .*lost.*\ncases.yaml:4: There is nothing to judge/);
    expect(model.requests).toEqual([]);
  });
});

test('a pending edit is shown the past results that it changes, and no loop moves', async () => {
  const repo = answerRepository({}, ['It is right.']);
  const task = stack.script((request) => verdict(request));
  const writer = writerOf('echo 1 > answer.txt', `${SOLVE}; touch stray.txt`);
  const [done, waiting] = await Promise.all([
    stack.run({ task, repo, writer }),
    stack.run({ task, repo, writer: writerOf(SOLVE), shipIt: 'required' }),
  ]);
  const checks = [ANSWER_CHECK, { name: 'tidy', run: '[ ! -e stray.txt ]' }];
  writeFiles(repo, { [FILE]: rubric({ checks }, ['It is right.']) });
  const paused = await stack.when(waiting.id, ({ reason }) => reason === 'rubric');
  expect((await stack.cli(['rubric', 'diff'], repo)).stdout).toContain(`countersign rubric test ${FILE}`);

  const { code, stdout } = await stack.cli(['rubric', 'test'], repo);
  expect(code).toBe(1);
  expect(stdout).toContain('This edit changes 1 of 3 past results.');
  expect(stdout).toContain(`and fail with this edit\n  ${done.id}, round 2\n    tidy: exit code 1`);
  expect(await stack.countersign.get(waiting.id).status()).toEqual(paused);
});

describe('a pending edit is compared with the approved version', () => {
  const TIDY = { name: 'tidy', run: '[ ! -e stray.txt ]' };
  const STRAY = writerOf(`${SOLVE}; touch stray.txt`);

  /** The one past draft passed, and an edit that would fail it has since been approved. */
  async function afterAnEdit(task: string) {
    const repo = answerRepository({}, ['It is right.']);
    await stack.run({ task, repo, writer: STRAY });
    const edit = (checks: object[], more = '') =>
      writeFiles(repo, { [FILE]: rubric({ checks }, ['It is right.']) + more });
    edit([ANSWER_CHECK, TIDY]);
    const handle = stack.countersign.rubric(join(repo, FILE));
    await handle.propose({ as: OWNER });
    expect((await handle.approve({ as: OWNER })).accepted).toBe(true);
    return { repo, edit, handle };
  }

  test('so it is not blamed for an earlier edit, and is for undoing one', async () => {
    const { edit, handle } = await afterAnEdit(stack.script((request) => verdict(request)));
    edit([ANSWER_CHECK, TIDY], '\n<!-- A comment. -->\n');
    expect(await handle.test()).toMatchObject({
      isEdit: true,
      missed: 0,
      refused: 0,
      cases: [{ expect: 'fail', got: 'fail' }],
    });
    edit([ANSWER_CHECK]);
    expect(await handle.test()).toMatchObject({ missed: 1, cases: [{ expect: 'fail', got: 'pass' }] });
  });

  test('and a draft that the approved version cannot judge is in the headline', async () => {
    let isBroken = false;
    const task = stack.script((request) => (isBroken ? httpError(400) : verdict(request)));
    const repo = answerRepository({}, ['It is right.']);
    await Promise.all(
      [STRAY, writerOf('echo 1 > answer.txt')].map((writer) => stack.run({ task, repo, writer, maxRounds: 1 })),
    );
    writeFiles(repo, { [FILE]: rubric({ checks: [ANSWER_CHECK, TIDY] }, ['It is right.']) });
    isBroken = true;
    const { code, stdout } = await stack.cli(['rubric', 'test'], repo);
    expect([code, stdout]).toEqual([
      4,
      expect.stringContaining('This edit changes 0 of 1 past result, and 1 more was not judged.'),
    ]);
  });
});

test('a review that took the committed rubric is among its past drafts', async () => {
  const repo = answerRepository();
  branch(repo, 'work', { 'answer.txt': '42\n' });
  const { id } = await (await stack.countersign.review({ repo, from: 'work' })).wait();
  const { cases, isEdit } = await stack.countersign.rubric(join(repo, FILE)).test();
  expect([cases, isEdit]).toMatchObject([[{ name: `${id}, round 1`, got: 'pass' }], false]);
});

test('every starter case passes its tests, and each that should fail has a defect which its proof shows', async () => {
  need('bubblewrap');
  const starter = readdirSync(packagePath('rubrics/starter')).map((name) =>
    parse(readFileSync(packagePath('rubrics/starter', name), 'utf8')),
  );
  const { countersign, model } = await alone((request) => {
    const { proof, why } = starter.find(({ task }) => request.prompt.includes(task.trim()));
    return verdict(request, proof ? { 4: failing(why, { proof }) } : {});
  }, folder());
  const { cases, missed, refused, rates } = await countersign.rubric('code').test({ cases: 'starter' });

  expect([missed, refused, rates.missed.of, rates.refused.of]).toEqual([0, 0, 12, 12]);
  expect(rates.overlooked).toMatchObject({ count: 0, of: 12 });
  const findings = cases.flatMap((one) => one.findings);
  expect(findings.filter((text) => !/\[item 4; proven/.test(text))).toEqual([]);
  expect(model.requests).toHaveLength(24 + 12);
  const prompts = model.requests.map(({ raw }) => raw).join();
  expect(starter.filter(({ why }) => prompts.includes(why.slice(0, 40)))).toEqual([]);
}, 240_000);
