import { git } from '../lib/git/git.js';
import { historyOf } from '../lib/git/history.js';
import { resolveCommit } from '../lib/git/repository.js';
import { buildTrain, withPredecessors } from '../lib/merging/stack.js';
import type { Loop } from '../lib/views/loop.js';
import type { Connection } from './connection.js';
import { recordOf } from './loops.js';

/** Adds how the loop's target has moved. A loop is still read where its repository cannot be. */
export async function withTarget(connection: Connection, loop: Loop): Promise<Loop> {
  return { ...loop, target: await targetOf(connection, loop).catch(() => null) };
}

async function targetOf(connection: Connection, { id, commit }: Loop): Promise<Loop['target']> {
  const { disk } = connection;
  const record = await recordOf(connection, id);
  const { source, target: branch } = record.spec;
  // A remote is asked only where there is a result to merge.
  if (source.kind !== 'repo' || branch === undefined || (source.host === null && !commit)) return null;
  const tip = await resolveCommit(source, branch);
  if (tip === source.commit) return null;
  const history = await historyOf(disk, source, [tip, source.commit]);
  const commits = Number(await git(['rev-list', '--count', `${source.commit}..${tip}`], history));
  if (commits === 0) return null;
  if (!commit) return { branch, commits, result: null, conflicts: [] };

  const context = { db: await connection.ledger(), disk, repository: source, target: branch };
  const { conflict, commit: merged } = await buildTrain(context, tip, [], withPredecessors([record]));
  if (conflict) return { branch, commits, result: 'conflicts', conflicts: conflict.conflicts };
  return { branch, commits, result: merged === tip ? 'landed' : 'merges', conflicts: [] };
}
