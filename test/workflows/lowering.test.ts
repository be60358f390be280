import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { verdict } from '../../examples/model/replies.js';
import { answerRepository, folder, git, OWNER, printVerdict, rubric, SOLVE, writerOf } from '../support/files.js';
import { newKey } from '../support/people.js';
import { unique, useSharedStack } from '../support/stack.js';

const stack = useSharedStack();
const STRANGER = { as: 'stranger@example.com' };
const LENIENT = `command:${printVerdict(['PASS'])}`;

/** A loop that its reviewer has failed at the cap. Asked again, that reviewer would pass the same draft. */
async function failed(owners: unknown[] = [OWNER]) {
  const task: string = stack.script((request) =>
    verdict(request, stack.calls(task, 'reviewer').length === 1 ? { 1: ['FAIL', 'It is not.'] } : {}),
  );
  const reviewer = 'claude';
  const repo = answerRepository({ owners }, ['It is right.'], { [unique('project')]: '' });
  const handle = await stack.start({ task, repo, writer: writerOf(SOLVE), reviewer, shipIt: 'required', maxRounds: 1 });
  expect((await handle.wait()).status).toBe('escalated');
  return { handle, reviewer, repo, task };
}

describe.concurrent('`continue`', () => {
  test('lowers the bar only for an owner, and a refusal leaves the loop as it was', async () => {
    const { handle } = await failed();
    const lowerings = [
      { shipIt: 'allowed' },
      { shipIt: 'off' },
      { reviewer: LENIENT },
      { reviewerEffort: 'low' },
      { rubric: join(folder({ 'loose.md': rubric({ checks: ['true'] }) }), 'loose.md') },
      { unprotect: '**' },
      { allowFailing: true },
      { sandbox: 'off' },
    ] as const;
    for (const lowering of lowerings)
      await expect(handle.continue({ ...lowering, ...STRANGER })).rejects.toThrow('Only an owner can lower the bar');
    expect(await handle.status()).toMatchObject({ status: 'escalated', open: true });

    const next = await (await handle.continue({ reviewer: LENIENT, shipIt: 'allowed', as: OWNER })).wait();
    expect(next).toMatchObject({ status: 'approved', resultRound: 1 });
    expect(next.warnings.join()).toContain(`${OWNER} chose to lower the bar`);
  });

  test("takes the owner's key where there is one", async () => {
    const { file, key } = newKey();
    const { handle } = await failed([{ name: OWNER, key }]);
    await expect(handle.continue({ reviewer: LENIENT, as: OWNER })).rejects.toThrow(/key|sign/);
    const next = await handle.continue({ reviewer: LENIENT, as: OWNER, key: file });
    expect((await next.wait()).reason).toBe('ship');
  });

  test("of an earlier loop does not undo what an owner has asked of a later one, nor its reviewer's FAIL", async () => {
    let isLenient = false;
    const task = stack.script((request) => verdict(request, isLenient ? {} : { 1: ['FAIL', 'It is not.'] }));
    const repo = answerRepository({ owners: [OWNER] }, ['It is right.'], { [unique('project')]: '' });
    const first = await stack.start({ task, repo, writer: writerOf(SOLVE, 'touch more'), maxRounds: 1 });
    await first.wait();
    await (await first.continue({ note: 'Do more.', shipIt: 'required', as: OWNER })).wait();

    isLenient = true;
    await expect(first.continue(STRANGER)).rejects.toThrow(/--ship-it allowed.*notes/);
    const again = await (await first.continue({ as: OWNER })).wait();
    expect([again.status, stack.calls(task, 'reviewer').length]).toEqual(['escalated', 2]);
  });

  test('has no twin in `run --from` that needs no owner', async () => {
    const { handle, repo, task } = await failed(['somebody@example.com']);
    const from = { task, repo, from: handle.id, writer: writerOf(SOLVE), shipIt: 'required' } as const;
    for (const lower of [{ reviewer: LENIENT }, { shipIt: 'allowed' }, { rubric: 'code', check: 'true' }] as const)
      await expect(stack.start({ ...from, ...lower })).rejects.toThrow('Only an owner can start from');
    for (const reworded of [task, `${task}.`])
      expect((await stack.run({ ...from, task: reworded })).status).toBe('escalated');
    git(repo, 'config', 'user.email', 'somebody@example.com');
    const asOwner = await stack.cli(['run', task, '--from', handle.id, '--reviewer', LENIENT, '--json'], repo);
    expect(asOwner.json.status).toBe('approved');
  });

  test('keeps a FAIL of a sibling that started from the same draft', async () => {
    let isLenient = false;
    const task = stack.script((request) => verdict(request, isLenient ? {} : { 1: ['FAIL', 'It is not.'] }));
    const repo = answerRepository({}, ['It is right.']);
    const { id: from } = await stack.run({ task, repo, writer: writerOf(SOLVE), maxRounds: 1 });
    const sibling = () => stack.run({ task, repo, from, writer: writerOf('touch more'), maxRounds: 2 });
    await sibling();
    isLenient = true;
    expect([(await sibling()).status, stack.calls(task, 'reviewer').length]).toEqual(['escalated', 2]);
  });

  test('that names the same reviewer keeps its FAIL, and anyone may ask for more rounds', async () => {
    const { handle, reviewer } = await failed();
    const next = await (await handle.continue({ reviewer, maxRounds: 2, ...STRANGER })).wait();
    expect(next.status).toBe('escalated');
    expect(next.rounds[0].findings).toMatchObject([{ blocking: true }]);
  });
});
