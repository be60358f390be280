import { notCovered } from '../lib/judging/verdicts/summarize.js';
import { rubricAt } from '../lib/ledger/rubric-versions.js';
import type { Loop } from '../lib/views/loop.js';
import type { Connection } from './connection.js';
import { recordOf } from './loops.js';

/** What is not covered in any loop under this one's rubric, whatever its options and its draft. */
export async function caveatsOfRubric(connection: Connection, { id, rubric, base }: Loop): Promise<string[]> {
  const { spec } = await recordOf(connection, id);
  const plain = { ...spec, unprotect: [], allow: undefined };
  return notCovered(await rubricAt(await connection.ledger(), rubric.version), plain, base.gate === 'passed');
}
