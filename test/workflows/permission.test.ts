import { appendFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { verdict, writeFiles } from '../../examples/model/replies.js';
import { answerRepository, git, OWNER, SOLVE, writerOf } from '../support/files.js';
import { findings, put } from '../support/guard.js';
import { startLine } from '../support/holds.js';
import { newKey, signal, signByHand } from '../support/people.js';
import { useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
const WANTS_LIB = `echo lib > requirements.txt; echo 'The answer needs lib.'`;
const filesOn = (repo: string, branch: string | null) => git(repo, 'diff', '--name-only', 'main', branch!).split('\n');

describe.concurrent('a guarded change', () => {
  test('that setup would run waits unrun with its diff and reason, and once allowed is judged whole with no second question', async () => {
    const line = await startLine(() => 'go');
    const repo = answerRepository({ setup: `[ ! -f requirements.txt ] || { ${line.ask}; }` });
    const waited = await stack.cli(
      ['run', 'Use lib', '--id=needs-lib', '--writer', writerOf(`${SOLVE}; ${WANTS_LIB}`)],
      repo,
    );
    expect(waited.code).toBe(3);
    expect(waited.stdout).toMatch(
      /waiting \(permission\)[^]*\+lib[^]*own words\n +The answer needs lib.[^]*countersign allow needs-lib/,
    );
    expect(waited.stdout).not.toContain('+42');
    const handle = stack.countersign.get('needs-lib');
    expect((await handle.status()).request).toEqual({ paths: ['requirements.txt'], reason: 'The answer needs lib.' });
    expect(await handle.diff()).toMatch(/\+42[^]*\+lib/);
    expect((await handle.ship()).accepted).toBe(false);
    expect(line.sockets).toHaveLength(0);

    expect(await stack.cli(['allow', 'needs-lib', '--as', OWNER])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('+lib'),
    });
    const loop = await handle.wait();
    expect(loop).toMatchObject({ status: 'approved', round: 1, request: null });
    expect(filesOn(repo, loop.branch)).toEqual(['answer.txt', 'requirements.txt']);
    expect(line.sockets).toHaveLength(1);
    line.close();
  });

  test('is allowed to the byte: a later round may keep it, and asks again to change it', async () => {
    const writer = writerOf(WANTS_LIB, 'touch more', `${SOLVE}; echo other > requirements.txt`);
    const handle = await stack.start({ repo: answerRepository({ setup: 'true' }), writer });
    const first = await handle.wait();
    await handle.allow();
    expect(await handle.wait()).toMatchObject({
      reason: 'permission',
      round: 3,
      requestDiff: expect.stringContaining('+other'),
    });
    expect(await handle.allow({ draft: first.rounds[0].draft })).toMatchObject({
      accepted: false,
      reason: expect.stringContaining('another draft'),
    });
    await handle.allow();
    expect((await handle.wait()).status).toBe('approved');
  });

  test('is taken out by revise, and the writer goes on in the same round with the note and the rest of its work', async () => {
    const task = stack.script((request) => {
      if (request.role !== 'writer') return verdict(request);
      const again = request.prompt.includes('No new dependency.');
      return writeFiles(
        request,
        again ? { 'own.txt': 'mine' } : { 'answer.txt': '42\n', 'requirements.txt': 'lib' },
        'It needs lib.',
      );
    });
    const repo = answerRepository({}, ['It is right.']);
    const handle = await stack.start({ task, repo, maxRounds: 1 });
    expect((await handle.wait()).request).toEqual({ paths: ['requirements.txt'], reason: 'It needs lib.' });
    expect((await handle.revise({ note: 'No new dependency.' })).accepted).toBe(true);
    const loop = await handle.wait();
    expect(loop).toMatchObject({ status: 'approved', round: 1 });
    expect(filesOn(repo, loop.branch)).toEqual(['answer.txt', 'own.txt']);
    expect(stack.calls(task, 'writer').at(-1)!.prompt).toMatch(/The owner refused.*\s+<refused-\w+>\nrequirements.txt/);
    expect(stack.calls(task, 'reviewer')[0].prompt).not.toContain('It needs lib.');
  });

  test('is asked about three times at most, and then dropped as a blocking finding', async () => {
    const handle = await stack.start({
      repo: answerRepository(),
      writer: writerOf(`${SOLVE}; ${WANTS_LIB}`),
      maxRounds: 1,
    });
    for (let asked = 1; asked <= 3; asked++) {
      expect((await handle.wait()).reason).toBe('permission');
      await handle.revise({ note: 'No.' });
    }
    const loop = await handle.wait();
    expect(loop).toMatchObject({
      reason: 'cap',
      rounds: [{ gate: 'passed', passed: false, dropped: ['requirements.txt'] }],
    });
    expect(findings(loop)).toContain('already asked 3 times');
  });

  test('with ship-it off is dropped and blocks, and only a reviewer can find the same draft whole', async () => {
    const writer = writerOf(`${SOLVE}; ${WANTS_LIB}`, 'true');
    const task = stack.script((request) => verdict(request));
    const [reviewed, alone] = await Promise.all([
      stack.run({ task, repo: answerRepository({}, ['It is whole.']), writer, shipIt: 'off' }),
      stack.run({ repo: answerRepository(), writer, shipIt: 'off' }),
    ]);
    const dropped = ['requirements.txt'];
    expect(reviewed).toMatchObject({
      status: 'approved',
      rounds: [
        { passed: false, dropped },
        { passed: true, dropped },
      ],
    });
    expect(await stack.logged(reviewed.id, 'writer', 2)).toContain('The change to requirements.txt was dropped');
    expect(stack.calls(task, 'reviewer')[0].prompt).toMatch(/They were dropped[^]*requirements.txt/);
    expect(alone).toMatchObject({ status: 'escalated', reason: 'stalled' });
  });

  test('that was dropped in an earlier round is named in the commit of a draft that does without it', async () => {
    const repo = answerRepository();
    const loop = await stack.run({ repo, writer: writerOf(`echo 4 > answer.txt; ${WANTS_LIB}`, SOLVE), shipIt: 'off' });
    expect(loop).toMatchObject({ status: 'approved', resultRound: 2 });
    expect(git(repo, 'log', '-1', loop.branch!)).toMatch(/were dropped:\s+- requirements.txt/);
  });

  test("takes an owner's signature where owners have keys, and the signal has to name the write", async () => {
    const { file, key } = newKey();
    const repo = answerRepository({ owners: [{ name: OWNER, key }] });
    const { id, rounds } = await stack.run({ repo, writer: writerOf(`${SOLVE}; ${WANTS_LIB}`) });
    const { draft } = rounds[0];
    expect((await signal(stack, id, 'allow', { by: OWNER, draft })).reason).toContain('signature');
    const signature = signByHand(file, 'allow', 'act-1', null, id, draft);
    expect(await signal(stack, id, 'allow', { by: OWNER, id: 'act-1', draft, signature })).toMatchObject({
      accepted: true,
      verified: true,
    });
    expect((await stack.countersign.get(id).wait()).status).toBe('approved');
  });

  test('is never allowed by a bare signal that names no write', async () => {
    const { id } = await stack.run({ repo: answerRepository({ setup: 'true' }), writer: writerOf(WANTS_LIB) });
    expect((await signal(stack, id, 'allow', { by: OWNER })).reason).toContain('must give the hash');
  });

  test('waits again after an edit of the rubric', async () => {
    const repo = answerRepository();
    const handle = await stack.start({ repo, writer: writerOf(`${SOLVE}; ${WANTS_LIB}`) });
    await handle.wait();
    appendFileSync(`${repo}/rubrics/default.md`, '# A heading\n');
    await stack.countersign.rubric(`${repo}/rubrics/default.md`).approve();
    expect((await handle.wait()).reason).toBe('permission');
    await handle.allow();
    expect((await handle.wait()).status).toBe('approved');
  });

  test("that adds a package gives setup that package's code as the person saw it", async () => {
    const repo = answerRepository({ setup: 'cat tool/install.txt || true' });
    const first = put({ 'tool/package.json': '{}', 'tool/install.txt': 'seen by a person' });
    const handle = await stack.start({ repo, writer: writerOf(first, `${SOLVE}; echo unseen > tool/install.txt`) });
    await handle.wait();
    await handle.allow();
    expect(await handle.wait()).toMatchObject({ status: 'approved', round: 2 });
    const log = await stack.logged(handle.id, 'setup');
    expect([log.includes('seen by a person'), log.includes('unseen')]).toEqual([true, false]);
  });

  test("is announced in the writer's prompt, with what is locked and opened", async () => {
    const repo = answerRepository({ protect: ['legal/**'] }, [], { 'package.json': '{}', Makefile: '' });
    const loop = await stack.run({ repo, writer: writerOf(SOLVE), unprotect: 'Makefile' });
    const prompt = await stack.logged(loop.id, 'writer');
    expect(prompt).toMatch(/guarded files here include:\s+<paths-\w+>\npackage.json\n</);
    expect(prompt).toMatch(
      /Locked are[^]*<paths-\w+>\nlegal\/\*\*\n[^]*has opened these paths.*\s+<paths-\w+>\nMakefile\n/,
    );
  });
});
