import { describe, expect, test } from 'vitest';
import { verdict, writeFiles } from '../../examples/model/replies.js';
import { answerRepository, OWNER, SOLVE, writerOf } from '../support/files.js';
import { newKey, rawSignal, signByHand } from '../support/people.js';
import { type TestStack, useStack } from '../support/stack.js';

const stack = useStack();
const trusting = useStack({ COUNTERSIGN_TRUST_SIGNALS: '1' });

async function waiting(on: TestStack, frontMatter = {}, shell = SOLVE) {
  const repo = answerRepository(frontMatter);
  const handle = await on.start({
    repo,
    writer: writerOf(shell),
    shipIt: 'required',
    maxRounds: shell === SOLVE ? 2 : 1,
  });
  await handle.wait();
  const { ticket, rounds } = await handle.status();
  return { handle, id: handle.id, ticket, draft: rounds[0].draft };
}

describe.concurrent('a signal that the ledger has not recorded', () => {
  test.for(['shipIt', 'allow', 'revise', 'retry'])('does not count as %s by itself', async (name) => {
    const { handle, id } = await waiting(stack, {}, 'touch broken');
    const act = await rawSignal(stack, id, name, { by: OWNER, note: 'Do it.' });
    expect(act).toMatchObject({ accepted: false, reason: expect.stringContaining('ticket') });
    expect(await handle.status()).toMatchObject({ status: 'escalated', round: 1, commit: null });
  });

  test("counts with the loop's ticket, which is good for one act", async () => {
    const { handle, id, ticket } = await waiting(stack);
    expect((await rawSignal(stack, id, 'revise', { by: OWNER, note: 'Again.', ticket })).accepted).toBe(true);
    await handle.wait();
    expect((await rawSignal(stack, id, 'shipIt', { by: OWNER, ticket })).accepted).toBe(false);

    const next = (await stack.cli(['status', id, '--json'])).json.ticket;
    expect((await rawSignal(stack, id, 'shipIt', { by: OWNER, ticket: next })).accepted).toBe(true);
    expect((await stack.when(id, ({ open }) => !open)).commit).not.toBeNull();
  });

  test("does not count with another loop's ticket, which anyone can then read, and so is spent", async () => {
    const [one, other] = await Promise.all([waiting(stack), waiting(stack)]);
    for (const { id } of [one, other])
      expect((await rawSignal(stack, id, 'shipIt', { by: OWNER, ticket: other.ticket })).accepted).toBe(false);
  });

  test("counts with an owner's signature, and a ticket does not replace that", async () => {
    const { file, key } = newKey();
    const { id, ticket, draft } = await waiting(stack, { owners: [{ name: OWNER, key }] });
    expect((await rawSignal(stack, id, 'shipIt', { by: OWNER, ticket })).accepted).toBe(false);
    const signature = signByHand(file, 'ship', 'one', null, id, draft);
    const act = await rawSignal(stack, id, 'shipIt', { by: OWNER, id: 'one', draft, signature });
    expect(act).toMatchObject({ accepted: true, verified: true });
  });

  test('counts where the worker trusts Temporal', async () => {
    const { id } = await waiting(trusting);
    expect((await rawSignal(trusting, id, 'shipIt', { by: OWNER })).accepted).toBe(true);
  });
});

test('a ticket is in `status` alone, and Temporal holds no more of a task than its id', async () => {
  const task = stack.script(
    (request) => (request.role === 'writer' ? writeFiles(request, { 'answer.txt': '42\n' }) : verdict(request)),
    'Prepare the takeover of HUSH',
  );
  const handle = await stack.start({ id: 'quiet', task, repo: answerRepository({}, ['Fine.']), shipIt: 'required' });
  const waited = await handle.wait();
  const { ticket } = await handle.status();
  const workflow = stack.temporal.workflow.getHandle(handle.id);
  const inTemporal = JSON.stringify([await workflow.fetchHistory(), (await workflow.describe()).raw]);
  const decoded = inTemporal.replaceAll(
    /"[\w+/]{8,}=*"/g,
    (word) => `${word} ${Buffer.from(word, 'base64').toString()}`,
  );
  expect(decoded).toContain('maxRounds');
  expect(decoded).not.toContain('HUSH');

  const printed = await Promise.all(
    [
      ['list', '--json'],
      ['status', 'quiet'],
      ['report', 'quiet'],
      ['log', 'quiet'],
    ].map((args) => stack.cli(args)),
  );
  const elsewhere = [decoded, waited, stack.calls(task).map(({ raw }) => raw), printed.map(({ stdout }) => stdout)];
  expect(ticket).toEqual(expect.any(String));
  expect(JSON.stringify(elsewhere)).not.toContain(ticket);
});
