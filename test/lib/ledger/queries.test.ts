import { expect, onTestFinished, test } from 'vitest';
import { actsOfLoop, recordActOnce } from '../../../lib/ledger/acts.js';
import { Ledger } from '../../../lib/ledger/ledger.js';
import { listLoops } from '../../../lib/ledger/list-loops.js';
import { answerRepository, OWNER, SOLVE, writerOf } from '../../support/files.js';
import { useSharedStack } from '../../support/stack.js';

const stack = useSharedStack();

test('an act whose transaction runs again after its commit is recorded and passed on once', async () => {
  const { id: loopId } = await stack.run({ repo: answerRepository(), writer: writerOf(SOLVE) });
  const ledger = new Ledger(stack.env.COUNTERSIGN_DATABASE_URL!, { patienceMs: 1000 });
  onTestFinished(() => ledger.close());
  const act = { kind: 'revise', id: 'one', by: OWNER, note: 'More.', target: null, signature: null } as const;
  const passedOn: string[] = [];
  const record = () =>
    ledger.transaction((db) =>
      recordActOnce(db, { loopId, rubricId: null }, act, async ({ seq }) => passedOn.push(seq)),
    );

  const seqs = [await record(), await record()];
  expect(seqs).toEqual([passedOn[0], passedOn[0]]);
  expect([passedOn.length, (await actsOfLoop(ledger, loopId)).length]).toEqual([1, 1]);
});

test('a page of loops is in order: the newest first or, in the inbox, those that need a person', async () => {
  const ids: string[] = [];
  for (const shipIt of ['required', 'allowed', 'allowed'] as const)
    ids.push((await stack.run({ repo: answerRepository(), writer: writerOf(SOLVE), shipIt })).id);
  const ledger = new Ledger(stack.env.COUNTERSIGN_DATABASE_URL!, { patienceMs: 1000 });
  onTestFinished(() => ledger.close());
  const listed = async (filter) => (await listLoops(ledger, { ids, ...filter })).map(({ id }) => ids.indexOf(id));
  expect([await listed({}), await listed({ inboxOrder: true }), await listed({ offset: 1, limit: 1 })]).toEqual([
    [2, 1, 0],
    [0, 2, 1],
    [1],
  ]);
});
