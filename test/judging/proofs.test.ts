import { beforeEach, describe, expect, test } from 'vitest';
import { failing, run, verdict } from '../../examples/model/replies.js';
import { ANSWER_CHECK, answerRepository, git, SOLVE, writeFiles, writerOf } from '../support/files.js';
import { need } from '../support/needs.js';
import { useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
beforeEach(() => void need('bubblewrap'));

const ITEMS = ['It is right.', 'It is tidy.'];
const GREETING = { 'greet.sh': '# Greets.\necho hello\n' };
const BREAK = `${SOLVE}; sed -i s/hello/hullo/ greet.sh`;
const PROOF = 'said=$(sh greet.sh); echo "it says $said"; [ "$said" = hello ]';
const isSecondTime = ({ prompt }) => prompt.includes('# Proofs that showed nothing');

describe.concurrent('a proof', () => {
  test('is run on the draft and the base, and the writer and people are told', async () => {
    const repo = answerRepository({}, ITEMS, GREETING);
    const findings = {
      1: failing('The greeting is misspelt.', { file: 'greet.sh', line: 2, proof: PROOF }),
      2: failing('There is no farewell.', { file: 'no-such.sh', line: 9, proof: 'grep -q bye greet.sh' }),
    };
    const task = stack.script((request) => verdict(request, request.prompt.includes('hullo') ? findings : {}));
    const loop = await stack.run({ task, repo, writer: writerOf(BREAK, "sed -i 's/hullo/hello # bye/' greet.sh") });

    expect(loop).toMatchObject({ status: 'approved', resultRound: 2 });
    expect(loop.rounds[0].items).toMatchObject([
      { file: 'greet.sh', line: 2, proof: PROOF, proven: { draft: 1, base: 0 }, proofOutput: 'it says hullo' },
      { file: null, line: null, proven: { draft: 1, base: 1 } },
    ]);
    expect(stack.calls(task)).toHaveLength(2);
    const told = await stack.logged(loop.id, 'writer', 2);
    for (const part of ['greet.sh:2: The greeting is misspelt.', PROOF, 'it says hullo']) expect(told).toContain(part);
    const [status, report] = await Promise.all([
      stack.cli(['status', loop.id]),
      stack.cli(['report', loop.id, '--round', '1']),
    ]);
    expect(status.stdout).toMatch(/greet.sh:2: The greeting .*proven, a regression[^]*no farewell.*proven]/);
    expect(report.stdout).toMatch(/\(proven, a regression\) greet.sh:.?2: The greeting/);
  });

  test('that passes goes back once, and the FAIL stands unless the reviewer withdraws it', async () => {
    const repo = answerRepository({}, ITEMS);
    const doubt = { 1: failing('It may be wrong.', { proof: 'echo all is well' }) };
    const insists = stack.script((request) => verdict(request, doubt));
    const withdraws = stack.script((request) => verdict(request, isSecondTime(request) ? {} : doubt));
    const [kept, cleared] = await Promise.all(
      [insists, withdraws].map((task) => stack.run({ task, repo, writer: writerOf(SOLVE), maxRounds: 1 })),
    );

    expect(stack.calls(insists, 'reviewer').map(isSecondTime)).toEqual([false, true]);
    expect(stack.calls(insists, 'reviewer')[1].prompt).toMatch(/It may be wrong[^]*exited 0[^]*\nall is well/);
    expect(kept).toMatchObject({ status: 'escalated', survived: [{ text: expect.stringContaining('not proven') }] });
    expect(kept.rounds[0].items[0]).toMatchObject({ status: 'FAIL', proven: { draft: 0, base: 0 } });
    expect(cleared.status).toBe('approved');
    expect(cleared.rounds[0].items[0]).toMatchObject({ status: 'PASS', withdrawn: 'It may be wrong.' });
  });

  test('gives no second chance to a finding that did not go back', async () => {
    const first = { 1: failing('It may be wrong.', { proof: 'if then fi (' }), 2: failing('It is untidy.', {}) };
    const task = stack.script((request) => verdict(request, isSecondTime(request) ? {} : first));
    const loop = await stack.run({ task, repo: answerRepository({}, ITEMS), writer: writerOf(SOLVE), maxRounds: 1 });
    expect(loop.status).toBe('escalated');
    expect(loop.rounds[0].items.map(({ status }) => status)).toEqual(['PASS', 'FAIL']);
  });
});

describe.concurrent('reviewerRuns', () => {
  test('gives the reviewer throwaway copies with the dependencies, and no secret or network', async () => {
    const hidden = { name: 'edge', run: 'true', hidden: true, files: ['edge.txt'] };
    const visible = { ...ANSWER_CHECK, network: true, env: ['COUNTERSIGN_TASK_QUEUE'] };
    const bar = {
      reviewerRuns: true,
      setup: 'mkdir deps; echo installed > deps/a',
      checks: [visible, hidden],
      copy: ['.env'],
    };
    const repo = answerRepository(bar, ITEMS, { 'rubrics/edge.txt': 'a-hidden-case', '.gitignore': '.env\ndeps\n' });
    writeFiles(repo, { '.env': 'TOKEN=a-hidden-token\n' });
    const pry = `
      env | grep -E 'ANTHROPIC|COUNTERSIGN'; grep -rs a-hidden . ${repo}; git log -p | grep a-hidden
      (: < /dev/tcp/127.0.0.1/${new URL(stack.model.url).port}) 2>/dev/null && echo online || echo offline`;
    const tools = [
      run('cat answer.txt deps/a; echo spoilt | tee answer.txt > planted.txt'),
      run('cat answer.txt; ls planted.txt 2>/dev/null'),
      { name: 'run', input: { command: 'cat answer.txt', on: 'base' } },
      run(pry),
      { name: 'read', input: { path: 'answer.txt' } },
    ];
    const task = stack.script((request) => (request.turn === 0 ? { tools } : verdict(request)));
    const loop = await stack.run({ task, repo, writer: writerOf(SOLVE) });

    expect(stack.calls(task)[1].results.map(({ text }) => text)).toEqual([
      'Exit code 0.\n42\ninstalled',
      'Exit code 2.\n42',
      'Exit code 0.\n0',
      'Exit code 0.\noffline',
      expect.stringContaining('42'),
    ]);
    expect(git(repo, 'diff', '--name-only', 'main', loop.branch!)).toBe('answer.txt');
    expect(git(repo, 'show', `${loop.branch}:answer.txt`)).toBe('42');
  });

  test('is off by default, and on in `adversarial` where there is a sandbox', async () => {
    const repo = answerRepository();
    const toolsUnder = async (rubric: string, sandbox: 'auto' | 'off') => {
      const task = stack.script((request) => verdict(request));
      const { warnings } = await stack.run({ task, repo, rubric, sandbox, writer: writerOf(SOLVE) });
      return [stack.calls(task)[0].tools.includes('run'), warnings.join().includes('could only read')];
    };
    const all = [toolsUnder('code', 'auto'), toolsUnder('adversarial', 'auto'), toolsUnder('adversarial', 'off')];
    expect(await Promise.all(all)).toEqual([
      [false, false],
      [true, false],
      [false, true],
    ]);
  });
});
