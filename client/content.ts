import { existsSync } from 'node:fs';
import { mkdir, readdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { unfinishedOf } from '../lib/agents/sessions/unfinished.js';
import { InputError, messageOf, ServiceError, StepError } from '../lib/common/errors.js';
import { EVIDENCE_FOLDER, type EvidenceFile } from '../lib/judging/verdicts/verdict.js';
import { type Draft, draftsOf, findWrite, patchOf, withContent, type Write } from '../lib/ledger/drafts.js';
import type { LoopRecord } from '../lib/ledger/loops.js';
import { rubricAt } from '../lib/ledger/rubric-versions.js';
import { evidenceOf } from '../lib/ledger/verdicts.js';
import { copyTree, removeTree } from '../lib/workspace/disk/scan.js';
import { Workspace } from '../lib/workspace/disk/workspace.js';
import type { Changes } from '../lib/workspace/draft.js';
import { openBase } from '../lib/workspace/drafts/open-base.js';
import type { Base } from '../lib/workspace/git/base.js';
import { diffTrees } from '../lib/workspace/git/diff.js';
import { writeTree } from '../lib/workspace/git/tree.js';
import { isDelivered } from '../workflows/loop/status.js';
import type { Connection } from './connection.js';
import { recordOf } from './loops.js';

export async function withContentKept(connection: Connection, id: string): Promise<LoopRecord> {
  const loop = await recordOf(connection, id);
  if (loop.pruned) throw new InputError(`The drafts, logs and evidence of ${id} were pruned.`);
  return loop;
}

async function draftFor(
  connection: Connection,
  id: string,
  round?: number,
): Promise<PickedDraft & { loop: LoopRecord }> {
  const loop = await withContentKept(connection, id);
  const picked = await pickDraft(connection, loop, { asked: round });
  if (!picked) throw new InputError(`The loop ${id} has no draft${round === undefined ? '' : ` of round ${round}`}.`);
  return { ...picked, loop };
}

async function baseOf(connection: Connection, { spec }: LoopRecord, { version }: Draft): Promise<Base> {
  return openBase(connection.disk, spec, await rubricAt(await connection.ledger(), version)).catch(baseIsAway);
}

/** A patch that `git apply` takes: against the base or, with `from`, against an earlier round's draft. */
export async function diffOf(
  connection: Connection,
  id: string,
  options: { round?: number; from?: number },
): Promise<{ round: number; draft: string; patch: Buffer }> {
  const picked = await draftFor(connection, id, options.round);
  const { loop, draft } = picked;
  const which = { round: draft.round, draft: draft.draft };
  if (!options.from) return { ...which, patch: await picked.patch() };

  const earlier = await draftFor(connection, id, options.from);
  const base = await baseOf(connection, loop, draft);
  for (const one of [earlier, picked]) await writeTree(connection.disk, base, await one.content());
  return { ...which, patch: await diffTrees(base, earlier.draft.draft, draft.draft) };
}

export async function evidenceFor(
  connection: Connection,
  id: string,
  round: number,
  name: string | null = null,
): Promise<EvidenceFile[]> {
  const { draft } = await draftFor(connection, id, round);
  return evidenceOf(await connection.ledger(), { loopId: id, ...draft }, name);
}

function isEmptyFolder(path: string): Promise<boolean> {
  return readdir(path).then(
    (names) => names.length === 0,
    () => false,
  );
}

/** Writes a draft out as the judges saw it, with its evidence beside it. */
export async function exportDraft(
  connection: Connection,
  id: string,
  to: string,
  round?: number,
): Promise<{ dir: string; round: number; draft: string; evidence: string[] }> {
  const dir = resolve(connection.cwd, to);
  if (existsSync(dir) && !(await isEmptyFolder(dir)))
    throw new InputError(`${dir} exists and is not an empty folder. Nothing was written.`);
  const picked = await draftFor(connection, id, round);
  const { loop, draft } = picked;
  const base = await baseOf(connection, loop, draft);
  const evidence = await evidenceOf(await connection.ledger(), { loopId: id, ...draft });
  await connection.disk.withScratch(async (scratch) => {
    const workspace = await Workspace.create(join(scratch, 'export'), base.template);
    await workspace.apply(await picked.content());
    for (const { name, content } of evidence) await workspace.put(`${EVIDENCE_FOLDER}/${name}`, content);
    await removeTree(join(workspace.root, '.git'));
    await mkdir(dir, { recursive: true });
    await copyTree(`${workspace.root}/.`, dir);
  });
  return {
    dir,
    round: draft.round,
    draft: draft.draft,
    evidence: evidence.map(({ name }) => `${EVIDENCE_FOLDER}/${name}`),
  };
}

/** One round of a loop, whether or not its writer had finished. */
interface PickedDraft {
  draft: Draft;
  write: Omit<Write, 'changes' | 'answer'>;
  /** All that the writer changed, with what the draft leaves out. */
  written(): Promise<Changes>;
  content(): Promise<Changes>;
  patch(): Promise<Buffer>;
}

/**
 * The round that was `asked` for. By default the delivered one, or else work that was left unfinished, or else the best
 * draft or the latest. While a loop can still be shipped, a draft comes before unfinished work, unless it `goesOn`.
 */
export async function pickDraft(
  connection: Connection,
  loop: LoopRecord,
  { asked, goesOn = false }: { asked?: number; goesOn?: boolean },
): Promise<PickedDraft | null> {
  const db = await connection.ledger();
  const drafts = (await draftsOf(db, loop.id)).filter(({ round }) => round > 0);
  const latest = drafts.at(-1)?.round ?? 0;
  const prefersUnfinished = asked === undefined && !isDelivered(loop) && (goesOn || !loop.open || latest === 0);

  const mayBeUnfinished = prefersUnfinished || (asked ?? 0) > latest;
  const unfinished = mayBeUnfinished ? await unfinishedOf(db, connection.disk, loop).catch(baseIsAway) : null;
  if (unfinished && unfinished.draft.round === (asked ?? unfinished.draft.round)) {
    const { draft, write, changes, patch } = unfinished;
    const content = { ...changes, files: draft.changes };
    return { draft, write, written: async () => changes, content: async () => content, patch: async () => patch };
  }

  const ending = prefersUnfinished && (await findWrite(db, loop.id, latest))?.ending;
  const wasStopped = ending === 'stopped' || ending === 'asked';
  const wanted = asked ?? (wasStopped ? latest : (loop.resultRound ?? latest));
  const draft = drafts.find(({ round }) => round === wanted);
  const write = await findWrite(db, loop.id, wanted);
  if (!draft || !write) return null;
  return {
    draft,
    write,
    written: () => withContent(db, loop.id, write.changes),
    content: () => withContent(db, loop.id, draft.changes),
    patch: () => patchOf(db, loop.id, draft),
  };
}

function baseIsAway(error: unknown): never {
  const detail = error instanceof StepError ? ` ${error.detail}` : '';
  throw new ServiceError(
    `The commit that the loop began at cannot be fetched here. \`countersign diff --round N\` gives a finished draft without it. ${messageOf(error)}${detail}`,
  );
}
