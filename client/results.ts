import { findLanding } from '../lib/ledger/landings.js';
import { reportOf, reportOfLanding } from '../lib/shipping/forges/report.js';
import { buildTrain, withPredecessors } from '../lib/shipping/merging/train.js';
import type { Loop } from '../lib/views/loop.js';
import { historyOf } from '../lib/workspace/git/compare.js';
import { git } from '../lib/workspace/git/git.js';
import { movedTwinOf } from '../lib/workspace/git/remotes.js';
import { resolveCommit } from '../lib/workspace/git/repository.js';
import { roundOf } from './acts.js';
import type { Connection } from './connection.js';
import { readLoop, recordOf } from './loops.js';

// What becomes of a result: its report and its target.

/** Of a loop, or of a landing. */
export async function report(connection: Connection, id: string, round?: number): Promise<string> {
  const ledger = await connection.ledger();
  const landing = await findLanding(ledger, id);
  if (landing) return reportOfLanding(ledger, landing);
  const loop = await readLoop(connection, id);
  return reportOf(ledger, loop, round === undefined ? undefined : roundOf(loop, round));
}

/** Adds how the loop's target has moved. A loop is still read where its repository cannot be. */
export async function withTarget(connection: Connection, loop: Loop): Promise<Loop> {
  return { ...loop, target: await targetOf(connection, loop).catch(() => null) };
}

async function targetOf(connection: Connection, { id, commit, landed }: Loop): Promise<Loop['target']> {
  const { disk } = connection;
  const record = await recordOf(connection, id);
  const { source, target } = record.spec;
  // A remote is asked only where there is a result to merge.
  if (source.kind !== 'repo' || target === undefined || (source.host === null && !commit)) return null;
  const twin = source.host === null ? null : await movedTwinOf(source.location, target);
  const { name: branch, commit: tip } = twin ?? { name: target, commit: await resolveCommit(source, target) };
  if (tip === source.commit) return null;
  const history = await historyOf(disk, source, [tip, source.commit]);
  const commits = Number(await git(['rev-list', '--count', `${source.commit}..${tip}`], history));
  if (commits === 0) return null;
  if (!commit || landed) return { branch, commits, result: landed ? 'landed' : null, conflicts: [] };

  const context = { db: await connection.ledger(), disk, repository: source, target, isPreview: true } as const;
  const { conflict, commit: merged } = await buildTrain(context, tip, [], withPredecessors([record]));
  if (conflict) return { branch, commits, result: 'conflicts', conflicts: conflict.conflicts };
  return { branch, commits, result: merged === tip ? 'landed' : 'merges', conflicts: [] };
}
