import { expect, test } from 'vitest';
import { answerRepository, printVerdict, SOLVE, writerOf } from '../support/files.js';
import { useStack } from '../support/stack.js';

const stack = useStack();

test('a mend of the parser reaches every open loop under a stored rubric, and is no edit', async () => {
  const repo = answerRepository({}, ['One.', 'Two.']);
  const file = `${repo}/rubrics/default.md`;
  const options = {
    repo,
    writer: writerOf(SOLVE),
    reviewer: `command:${printVerdict(['PASS', 'FAIL'])}`,
    maxRounds: 1,
  };
  const old = await stack.start({ ...options, shipIt: 'required' });
  await old.wait();
  await stack.killWorker();
  // As if an earlier release had passed that draft, because its parser had missed the second item.
  await stack.sql(`UPDATE loops SET release = '0.2.0', status = 'waiting', reason = 'ship'`);
  await stack.sql(`UPDATE rubric_versions SET release = '0.2.0', rubric = (rubric::jsonb #- '{items,1}')::json`);
  await stack.sql(`UPDATE verdicts SET verdict = (verdict::jsonb #- '{items,1}')::json WHERE judge = 'review'`);
  await stack.startWorker();

  const judgedOnBoth = { status: 'escalated', rounds: [{ items: [{ text: 'One.' }, { text: 'Two.' }] }] };
  expect(await stack.run(options)).toMatchObject(judgedOnBoth);
  expect(await stack.when(old.id, ({ status }) => status === 'escalated')).toMatchObject(judgedOnBoth);
  expect(await stack.countersign.rubric(file).status()).toMatchObject({
    pending: null,
    history: [{ state: 'approved' }],
  });
});
