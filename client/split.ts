import { join } from 'node:path';
import { InputError } from '../lib/common/errors.js';
import { LIMITS } from '../lib/common/limits.js';
import { wishesOf } from '../lib/ledger/notes.js';
import { rubricAt } from '../lib/ledger/rubric-versions.js';
import { isBuiltin } from '../lib/rubric/builtin.js';
import { formatBatch } from '../lib/spec/batch.js';
import type { LoopSpec, StartOptions } from '../lib/spec/spec.js';
import type { Connection } from './connection.js';
import { recordOf, summariesOf } from './loops.js';
import { checkoutOf } from './source.js';
import { optionsOf } from './spec.js';

export interface Split {
  batch: { defaults: Partial<StartOptions>; loops: { task: string }[] };
  text: string;
}

/** An escalated loop's smaller tasks, with the options that it ran under. Its paths are absolute, so it can be saved anywhere. */
export async function splitOf(connection: Connection, id: string, { fromBase = false } = {}): Promise<Split> {
  const { spec, split, source: label, status, rubricVersion, pruned } = await recordOf(connection, id);
  if (!split?.length) {
    const why = status === 'escalated' ? 'no finding was left to make a task of' : 'only an escalated loop has one';
    throw new InputError(`The loop ${id} has no split: ${why}.`);
  }
  const { source } = spec;
  const options = optionsOf(spec, await rubricAt(await connection.ledger(), rubricVersion));
  const [summary] = await summariesOf(connection, [id]);
  const startsFromDraft = !fromBase && !pruned && Boolean(summary?.resultRound);
  const defaults: Partial<StartOptions> = {
    ...(source.kind === 'repo'
      ? { repo: label, base: source.commit, ...(source.dir ? { dir: source.dir } : {}) }
      : { document: label }),
    ...rubricOptionsOf(spec),
    ...options,
    // The given draft is round 1.
    ...(startsFromDraft && { from: id, maxRounds: Math.min(LIMITS.rounds, (options.maxRounds ?? 0) + 1) }),
  };
  // A loop that starts from the draft gets the notes with it.
  const wishes = startsFromDraft ? [] : await wishesOf(await connection.ledger(), id);
  const withNotes = (task: string): string => [task, ...wishes.map(({ note }) => `Also: ${note}`)].join('\n\n');
  const loops = [...new Set(split.map(({ task }) => task))].map((task) => ({ task: withNotes(task) }));
  return { batch: { defaults, loops }, text: formatBatch({ defaults, loops }) };
}

function rubricOptionsOf({
  source,
  rubricFile,
  rubricLocation,
  rubricLabel,
  builtinOptions,
}: LoopSpec): Partial<StartOptions> {
  if (rubricFile) return { rubric: rubricFile.path };
  if (isBuiltin(rubricLabel)) return { rubric: rubricLabel, ...builtinOptions };
  const root = checkoutOf(source);
  return root && rubricLocation ? { rubric: join(root, rubricLocation.path) } : {};
}
