import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, describe, expect, test } from 'vitest';
import {
  closing,
  failing,
  inTurns,
  isAboutEarlier,
  splitInto,
  verdict,
  writeFiles,
} from '../../examples/model/replies.js';
import { answerRepository, git, OWNER, printVerdict, SOLVE, writerOf } from '../support/files.js';
import { need } from '../support/needs.js';
import { useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
beforeEach(() => void need('bubblewrap'));

const ITEMS = ['It is right.'];
const TYPO = { title: 'The greeting is misspelt', file: 'greet.sh', line: 1, proof: 'test "$(sh greet.sh)" = hello' };
const STRAY = { title: 'A stray file is left', file: 'stray.txt' };
const FIRST = `${SOLVE}; echo 'echo hullo' > greet.sh; echo stray > stray.txt`;
const COMMENT = "echo '# Mended.' >> greet.sh";
const MEND = "echo 'echo hello' > greet.sh";

/** A reviewer whose verdicts have these findings in turn, and then none. `said` is its answer about earlier ones. */
function finding(rounds: object[][], said: object = {}): string {
  return stack.script((request) => {
    if (request.role === 'split') return splitInto(request, ['One part', 'Another']);
    if (isAboutEarlier(request)) return closing(request, said);
    const found = rounds.shift();
    return verdict(request, found ? { 1: failing('It is wrong.', ...found) } : {});
  });
}
const findingOnce = (findings: object[], said?: object) => finding([findings], said);
const seeing = (...rounds: object[][]) => finding(rounds);

const run = (task: string, ...rounds: string[]) =>
  stack.run({ task, repo: answerRepository({}, ITEMS), writer: writerOf(...rounds), maxRounds: rounds.length });
const statesIn = ({ findings }) => findings.map(({ title, state }) => [title, state]);

describe.concurrent('a finding', () => {
  test('is one defect, for the writer and for people, and is closed by itself', async () => {
    const task = findingOnce([TYPO, STRAY], { status: 'FAIL', reason: 'It is still there.' });
    const loop = await run(task, FIRST, MEND);
    expect(loop.rounds[0].findings).toMatchObject([
      { ...TYPO, item: '1', proven: { draft: 1 } },
      { ...STRAY, proof: null, proven: null },
    ]);
    expect(await stack.logged(loop.id, 'writer', 2)).toMatch(/greet.sh:1: The greeting is[^]*stray.txt: A stray file/);
    expect([loop.status, statesIn(loop.rounds[1])]).toEqual(['escalated', [[STRAY.title, 'repeated']]]);
    expect(loop.rounds[1].fixed).toMatchObject([{ id: loop.rounds[0].findings[0].id }]);

    const [, blind, asked] = stack.calls(task).map(({ prompt }) => prompt);
    expect([blind.includes(STRAY.title), asked.includes(STRAY.title)]).toEqual([false, true]);
    expect(asked).not.toContain(TYPO.title);
  });

  test('stands while its proof fails, although the reviewer overlooks it and calls it gone', async () => {
    const loop = await run(findingOnce([TYPO]), FIRST, COMMENT, MEND);
    expect(loop.rounds.map(statesIn)).toEqual([[[TYPO.title, 'new']], [[TYPO.title, 'repeated']], []]);
    expect(loop).toMatchObject({ status: 'approved', resultRound: 3 });
  });

  test('stands in the loop that continues its own, and past a draft that the gate failed', async () => {
    const { id } = await run(findingOnce([TYPO]), FIRST);
    const writer = `command:if grep -q 42 answer.txt; then echo 0 > answer.txt; else ${SOLVE}; ${COMMENT}; fi`;
    const loop = await (await stack.countersign.get(id).continue({ writer, maxRounds: 2 })).wait();
    expect([loop.status, statesIn(loop.rounds.at(-1))]).toEqual(['escalated', [[TYPO.title, 'repeated']]]);
  });

  test('is back where a later draft fails its proof again, or fails only the first of its proofs', async () => {
    const narrower = { ...TYPO, proof: '! grep -q hullo greet.sh' };
    const loops = await Promise.all([
      run(seeing([TYPO], [STRAY]), FIRST, MEND, "rm stray.txt; echo 'echo hallo' > greet.sh"),
      run(seeing([TYPO], [narrower]), FIRST, COMMENT, "echo 'echo hallo' > greet.sh"),
    ]);
    expect(loops.map(({ rounds }) => statesIn(rounds[2]))).toEqual([
      [[TYPO.title, 'returned']],
      [[TYPO.title, 'repeated']],
    ]);
  });

  test('stands where its draft is judged again under an edited rubric', async () => {
    const repo = answerRepository({}, ITEMS);
    const writer = writerOf(FIRST, 'grep -q Either || { echo Which?; exit 77; }');
    const { id } = await stack.run({ task: findingOnce([TYPO]), repo, writer, maxRounds: 2 });
    const file = join(repo, 'rubrics/default.md');
    writeFileSync(file, readFileSync(file, 'utf8').replace(ITEMS[0], 'It is correct.'));
    const bar = stack.countersign.rubric(file);
    await bar.propose();
    expect(await bar.approve({ as: OWNER })).toMatchObject({ accepted: true });
    await stack.when(id, ({ reason }) => reason === 'permission');
    await stack.countersign.get(id).revise({ note: 'Either.', as: OWNER });
    const loop = await stack.countersign.get(id).wait();
    const items = loop.rounds.flatMap((round) => round.items);
    expect(loop.status).toBe('escalated');
    expect(items.at(-1)).toMatchObject({ text: 'It is correct.', findings: [{ title: TYPO.title }] });
  });

  test('can be withdrawn with a reason, which people then read', async () => {
    const reason = 'The script has rightly moved.';
    const loop = await run(findingOnce([TYPO], { withdraws: true, reason }), FIRST, 'mv greet.sh hello.sh');
    expect(loop).toMatchObject({ status: 'approved', rounds: [{}, { withdrawn: [{ reason }], fixed: [] }] });
    expect((await stack.cli(['report', loop.id])).stdout).toContain(reason);
  });

  test("has its proof run by the writer's check", async () => {
    const task = stack.script((request) => {
      if (request.role !== 'writer') return verdict(request, { 1: failing('It is wrong.', TYPO) });
      if (request.prompt.includes(TYPO.title)) return inTurns(request, [[{ name: 'check', input: {} }]]);
      return writeFiles(request, { 'answer.txt': '42\n', 'greet.sh': 'echo hullo\n' });
    });
    await stack.run({ task, repo: answerRepository({}, ITEMS), maxRounds: 2 });
    expect(stack.calls(task, 'writer').at(-1)?.raw).toMatch(/The greeting is misspelt\W+ FAILS/);
  });

  test("that was mended still has its proof run by the writer's check", async () => {
    const rounds = [[TYPO], [STRAY]];
    const task = stack.script((request) => {
      if (isAboutEarlier(request)) return closing(request, {});
      if (request.role !== 'writer')
        return verdict(request, rounds[0] ? { 1: failing('It is wrong.', ...rounds.shift()) } : {});
      if (request.round === 3) return inTurns(request, [[{ name: 'check', input: {} }]]);
      return writeFiles(request, {
        'answer.txt': '42\n',
        'greet.sh': request.round === 1 ? 'echo hullo' : 'echo hello',
      });
    });
    await stack.run({ task, repo: answerRepository({}, ITEMS), maxRounds: 3 });
    expect(stack.calls(task, 'writer').at(-1)?.raw).toMatch(/The greeting is misspelt\W+ passes/);
  });

  test('is not replaced by another of its title and line', async () => {
    const other = { ...TYPO, reason: 'It is rude.', proof: 'test ! -f stray.txt' };
    const loop = await run(seeing([TYPO], [other]), FIRST, COMMENT);
    expect(loop.rounds[1].findings.map(({ proof }) => proof)).toEqual([other.proof, TYPO.proof]);
  });

  test('that is given again with a mended proof is kept beside another of its title', async () => {
    const [one, two] = [TYPO, { ...TYPO, line: 2, reason: 'It is rude.' }];
    const task = seeing([one, { ...two, proof: 'true' }], [one, { ...two, proof: 'test ! -f stray.txt' }]);
    expect((await run(task, FIRST)).rounds[0].findings).toMatchObject([{ line: 1 }, { line: 2, proven: { draft: 1 } }]);
  });

  test.each(['It is still there.', '{"items": [{"status": "FAIL", "reason": "It is st'])(
    'is not closed by a command that answers %s',
    async (said) => {
      const verdicts = `if [ -f stray.txt ]; then ${printVerdict(['FAIL'])}; else ${printVerdict(['PASS'])}; fi`;
      const reviewer = `command:if grep -q 'Earlier findings'; then echo '${said}'; else ${verdicts}; fi`;
      const loop = await stack.run({
        repo: answerRepository({}, ITEMS),
        reviewer,
        writer: writerOf(FIRST, 'rm stray.txt'),
      });
      expect([loop.status, loop.reason]).toEqual(['waiting', 'error']);
    },
  );

  test('stands where a command answers for its item, and cannot tell', async () => {
    const verdicts = `if [ -f stray.txt ]; then ${printVerdict(['FAIL'])}; else ${printVerdict(['PASS'])}; fi`;
    const reviewer = `command:if grep -q 'Earlier findings'; then ${printVerdict(['BLOCKED'])}; else ${verdicts}; fi`;
    const repo = answerRepository({}, ITEMS);
    const loop = await stack.run({ repo, reviewer, writer: writerOf(FIRST, 'rm stray.txt'), maxRounds: 2 });
    expect([loop.status, loop.rounds[1].findings[0].state]).toEqual(['escalated', 'repeated']);
  });

  test('that only a second answer has is kept, under an item that had failed already', async () => {
    const answers = [
      { 1: failing('It is wrong.', STRAY), 2: failing('It is wrong.', { title: 'It crashes', proof: 'true' }) },
      { 1: failing('It is wrong.', STRAY, TYPO) },
    ];
    const task = stack.script((request) => verdict(request, answers.shift()));
    const repo = answerRepository({}, [...ITEMS, 'It is sound.']);
    const loop = await stack.run({ task, repo, writer: writerOf(FIRST), maxRounds: 1 });
    expect(loop.rounds[0].findings.map(({ title }) => title)).toEqual([STRAY.title, TYPO.title]);
  });

  test('is progress where another defect under the same item takes its place', async () => {
    const task = stack.script((request) => {
      const [title] = /fault \d/.exec(request.prompt) ?? [];
      return verdict(request, title ? { 1: failing('It is wrong.', { title }) } : {});
    });
    const faults = [1, 2, 3].map((n) => `${SOLVE}; echo fault ${n} > note.txt`);
    expect(await run(task, ...faults, 'rm note.txt')).toMatchObject({ status: 'approved', resultRound: 4 });
  });

  test('of a command that only ever answers the items is closed by its next verdict', async () => {
    const reviewer = `command:if [ -f stray.txt ]; then ${printVerdict(['FAIL'])}; else ${printVerdict(['PASS'])}; fi`;
    const loop = await stack.run({
      repo: answerRepository({}, ITEMS),
      reviewer,
      writer: writerOf(FIRST, 'rm stray.txt'),
    });
    expect(loop).toMatchObject({ status: 'approved', resultRound: 2 });
  });
});

describe.concurrent('dismiss', () => {
  test('approves the draft once nothing else stands, and the commit, report and receipt say so', async () => {
    const repo = answerRepository({ owners: [OWNER] }, ITEMS);
    const { id, rounds } = await stack.run({
      task: findingOnce([TYPO, STRAY]),
      repo,
      writer: writerOf(FIRST),
      maxRounds: 1,
    });
    const [typo, stray] = rounds[0].findings.map((one) => one.id);
    const handle = stack.countersign.get(id);
    expect(await handle.dismiss(typo, { note: 'Mine.', as: 'other@example.com' })).toMatchObject({ accepted: false });
    expect((await stack.cli(['dismiss', id, typo, '--note', 'It is British.'], repo)).code).toBe(0);
    expect(await handle.status()).toMatchObject({ status: 'escalated', survived: [{ id: stray }] });

    const { ticket } = await handle.status();
    await stack.temporal.workflow
      .getHandle(id)
      .signal('dismiss', { by: OWNER, finding: stray, note: 'Wanted.', ticket });
    const loop = await stack.when(id, ({ open }) => !open);
    expect(loop.status).toBe('approved');
    expect(git(repo, 'log', '-1', loop.branch)).toMatch(/misspelt.*It is British[^]*stray file.*Wanted/);
    expect((await stack.cli(['report', id])).stdout).toMatch(/Dismissed by .*It is British/);
    const note = JSON.parse(git(repo, 'notes', '--ref=countersign', 'show', loop.branch));
    expect(JSON.parse(Buffer.from(note.payload, 'base64').toString()).predicate.judges[1].dismissed).toEqual([
      typo,
      stray,
    ]);
  });

  test('holds in a loop that continues this one, whose reviewer is told', async () => {
    const task = stack.script((request) =>
      verdict(request, { 1: failing('It is wrong.', STRAY, ...(request.prompt.includes('hullo') ? [TYPO] : [])) }),
    );
    const { id, rounds } = await run(task, FIRST);
    const handle = stack.countersign.get(id);
    await handle.dismiss(rounds[0].findings[0].id, { note: 'We keep that one.', as: OWNER });
    const loop = await (await handle.continue({ writer: `command:${MEND}` })).wait();
    expect(loop.status).toBe('approved');
    expect(stack.calls(task).at(-1)?.prompt).toMatch(/A stray file is left[^]*We keep that one/);
  });

  test('covers neither a namesake on another line, nor what a later round has found', async () => {
    const goOn = async (task: string, ...rounds: string[]) => {
      const loop = await run(task, ...rounds);
      const handle = stack.countersign.get(loop.id);
      await handle.dismiss(loop.rounds[0].findings.find(({ title }) => title === STRAY.title).id, {
        note: 'No.',
        as: OWNER,
      });
      return (
        await handle.continue({ round: 1, writer: `command:${MEND}; echo more >> stray.txt`, maxRounds: 1 })
      ).wait();
    };
    const [first, second] = [1, 2].map((line) => ({ ...STRAY, line, reason: `See line ${line}.` }));
    const namesake = await goOn(seeing([first, TYPO], [second]), FIRST);
    expect(namesake).toMatchObject({ status: 'escalated', rounds: [{}, { findings: [{ line: 2 }] }] });
    const older = await goOn(seeing([STRAY], [STRAY, TYPO]), FIRST, COMMENT);
    expect(older.rounds[0].findings).toMatchObject([{ title: TYPO.title }]);
    const unproven = await goOn(
      finding([[STRAY], [STRAY, { title: 'Data is lost' }]], { status: 'FAIL' }),
      FIRST,
      COMMENT,
    );
    expect(unproven).toMatchObject({
      status: 'escalated',
      survived: [{ text: expect.stringContaining('Data is lost') }],
    });
  });

  test.each([null, 1])('does not pass to another defect of the same title, at line %s', async (line) => {
    const like = (reason: string) => [{ title: 'A check is missing', file: 'stray.txt', line, reason }];
    const first = await run(seeing(like('It logs nothing.'), like('It crashes.')), FIRST);
    const handle = stack.countersign.get(first.id);
    await handle.dismiss(first.rounds[0].findings[0].id, { as: OWNER, note: 'It is meant.' });
    await handle.wait();
    const loop = await (await handle.continue({ note: 'Go on.', writer: writerOf(COMMENT), maxRounds: 1 })).wait();
    expect([loop.status, loop.rounds.at(-1).dismissed]).toEqual(['escalated', []]);
  });

  test('takes no failure of a check, no unknown id and no empty note', async () => {
    const { id, rounds } = await run(findingOnce([STRAY]), FIRST, 'echo 0 > answer.txt');
    const handle = stack.countersign.get(id);
    const dismiss = (which: string, note = 'Why.') => handle.dismiss(which, { note, as: OWNER });
    expect(await dismiss(rounds[1].findings[0].id)).toMatchObject({
      accepted: false,
      reason: expect.stringContaining('never a check'),
    });
    expect(await dismiss('f-00000000')).toMatchObject({ accepted: false });
    await expect(dismiss(rounds[0].findings[0].id, ' ')).rejects.toThrow(/needs a note/);
    expect((await handle.status()).status).toBe('escalated');
  });
});
