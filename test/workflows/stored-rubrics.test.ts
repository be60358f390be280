import { expect, test } from 'vitest';
import { answerRepository, printVerdict, SOLVE, writerOf } from '../support/files.js';
import { useStack } from '../support/stack.js';

const stack = useStack();

test("a mend of the parser reaches a new loop under a stored rubric, is no edit, and leaves an old loop's bar alone", async () => {
  const repo = answerRepository({}, ['One.', 'Two.']);
  const file = `${repo}/rubrics/default.md`;
  await stack.killWorker();
  const options = { repo, writer: writerOf(SOLVE) };
  const old = await stack.start({ ...options, reviewer: `command:${printVerdict(['PASS'])}` });
  // As if an earlier release had started that loop, and its parser had missed the second item.
  await stack.sql(`UPDATE loops SET release = '0.1.0'`);
  await stack.sql(`UPDATE rubric_versions SET release = '0.1.0', rubric = (rubric::jsonb #- '{items,1}')::json`);
  await stack.startWorker();

  const fresh = await stack.run({ ...options, reviewer: `command:${printVerdict(['PASS', 'PASS'])}` });
  expect(fresh).toMatchObject({ status: 'approved', rounds: [{ items: [{ text: 'One.' }, { text: 'Two.' }] }] });
  expect(await old.wait()).toMatchObject({ status: 'approved', rounds: [{ items: [{ text: 'One.' }] }] });
  expect(await stack.countersign.rubric(file).status()).toMatchObject({
    pending: null,
    history: [{ state: 'approved' }],
  });
});
