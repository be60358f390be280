// What a writer had done when its loop stopped, and no gate has made a draft of.
import { documentText } from '../../judging/gate/document.js';
import { type Harness, openHarness } from '../../judging/gate/harness.js';
import { sortWrite } from '../../judging/sort-write.js';
import { type Draft, draftsOf, findWrite, lastWrittenRound, withContent, type Write } from '../../ledger/drafts.js';
import { checkpointOf } from '../../ledger/journal.js';
import type { Db } from '../../ledger/ledger.js';
import type { LoopRecord } from '../../ledger/loops.js';
import { guardedChangesOf, permissionsOf, requestsOf, type StoredRequest } from '../../ledger/requests.js';
import { rubricOfLoop } from '../../ledger/rubric-versions.js';
import type { Disk } from '../../workspace/disk/disk.js';
import { restoreEntries, type SavedFile } from '../../workspace/disk/saved-files.js';
import {
  areSameChanges,
  type Changes,
  type FileChange,
  type IgnoredWork,
  type Permissions,
} from '../../workspace/draft.js';
import { writeTree } from '../../workspace/git/tree.js';
import { withWorkingCopy, type Work } from '../writing/working-copy.js';

export interface Unfinished {
  /** All that the writer has changed. */
  changes: Changes;
  write: Omit<Write, 'changes' | 'answer'>;
  draft: Draft;
  patch: Buffer;
}

/** The files that a round's writer starts from: its write that was sent back, or else the draft before. */
export function startOfWrite(
  round: number,
  sentBack: Write | null,
  before: Pick<Draft, 'changes'> | undefined,
  requests: StoredRequest[],
): FileChange[] {
  if (!sentBack) return (before?.changes ?? []).filter(({ fromSetup }) => !fromSetup);
  const refusal = requests.find((one) => one.answer === 'refused' && one.round === round && one.n === sentBack.n);
  if (!refusal) return sentBack.changes;
  // Guarded paths that were refused are as a person last allowed them, or else as the base.
  const refused = new Set(refusal.guarded.map(({ path }) => path));
  const allowed = requests.filter(({ answer }) => answer === 'allowed').flatMap(guardedChangesOf);
  const restored = new Map(allowed.filter(({ path }) => refused.has(path)).map((change) => [change.path, change]));
  return [...refusal.changes.filter(({ path }) => !refused.has(path)), ...restored.values()];
}

/** Null where the loop's last draft holds all of its work. It runs no command, and stores nothing. */
export async function unfinishedOf(db: Db, disk: Disk, loop: LoopRecord): Promise<Unfinished | null> {
  if (loop.pruned) return null;
  const { id, spec, rubricVersion: version } = loop;
  const checkpoint = await checkpointOf(db, id);
  const written = (await lastWrittenRound(db, id)) ?? 0;
  const last = await findWrite(db, id, written);
  const drafts = await draftsOf(db, id);
  const hasNoDraft = last !== null && !drafts.some((one) => one.round === written);
  if (checkpoint.length === 0 && !hasNoDraft) return null;

  const stored = hasNoDraft ? last : null;
  const round = stored ? written : written + 1;
  const before = drafts.find((one) => one.round === round - 1);
  const requests = await requestsOf(db, id);
  const permissions = permissionsOf(spec, requests);
  const start = await withContent(db, id, startOfWrite(round, stored, before, requests));

  const rubric = await rubricOfLoop(db, loop, version);
  const machine = { disk, env: {}, signal: new AbortController().signal };
  const harness = await openHarness(machine, { ...spec, sandbox: 'off' }, { ...rubric, copy: [] });
  const options = { start, permissions, loopId: id, ignoredWork: last?.ignoredWork ?? [] };
  const { changes, ...ignored } = await afterCheckpoint(harness, options, checkpoint);
  if (areSameChanges(changes.files, startOfWrite(round, null, before, requests))) return null;

  const isWhole = stored !== null && stored.answer === null;
  const stopped = { n: stored ? stored.n + 1 : 0, ending: 'stopped', reason: null, ...ignored } as const;
  const { kept, dropped } = sortWrite(harness, changes, permissions);
  const { tree, patch } = await writeTree(disk, harness.base, kept);
  return {
    changes,
    write: isWhole ? stored : { ...stopped, notesHad: last?.notesHad ?? 0 },
    draft: { round, version, draft: tree, changes: kept.files, dropped, output: documentText(harness, kept) },
    patch,
  };
}

async function afterCheckpoint(
  harness: Harness,
  options: { start: Changes; permissions: Permissions; loopId: string; ignoredWork: IgnoredWork[] },
  checkpoint: SavedFile[],
): Promise<Work> {
  if (checkpoint.length === 0) return { changes: options.start, ignored: [], ignoredWork: options.ignoredWork };
  const withoutSetup = { ...harness, rubric: { ...harness.rubric, setup: null } };
  return withWorkingCopy(withoutSetup, { ...options, log: () => undefined }, async (workingCopy) => {
    await restoreEntries(workingCopy.workspace.dir, checkpoint);
    return workingCopy.read(await workingCopy.workspace.finalDifferences());
  });
}
