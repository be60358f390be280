import { InputError } from '../common/errors.js';
import { parseRubric } from '../formats/rubric.js';
import type { Db } from '../ledger/ledger.js';
import type { LoopRecord } from '../ledger/loops.js';
import { parsedBy, rubricAt, rubricOfLoop, saveParse } from '../ledger/rubric-versions.js';
import { RELEASE } from '../package.js';
import type { Rubric } from '../types/rubric.js';

/**
 * The rubric that a loop's step works under. A version that an earlier release stored is parsed again from its source,
 * so that a mend of the parser reaches it.
 */
export async function rubricForStep(db: Db, loop: LoopRecord, version: string): Promise<Rubric> {
  if (loop.release === RELEASE && !(await parsedBy(db, version, RELEASE))) {
    await saveParse(db, await parseAgain(await rubricAt(db, version)));
  }
  return rubricOfLoop(db, loop, version);
}

async function parseAgain(stored: Rubric): Promise<Rubric> {
  const readFile = async (name: string): Promise<Buffer> => {
    const content = stored.files[name];
    if (content === undefined) throw new Error('it was not stored with this version');
    return Buffer.from(content, 'base64');
  };
  try {
    return {
      ...(await parseRubric('the stored rubric', Buffer.from(stored.source), readFile)),
      version: stored.version,
    };
  } catch (error) {
    // What an owner has approved stays usable, even where today's parser would refuse it.
    if (error instanceof InputError) return stored;
    throw error;
  }
}
