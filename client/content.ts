import { existsSync } from 'node:fs';
import { mkdir, readdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { InputError } from '../lib/common/errors.js';
import { copyTree, removeTree } from '../lib/disk/scan.js';
import { Workspace } from '../lib/disk/workspace.js';
import { openBase } from '../lib/drafts/open-base.js';
import type { Base } from '../lib/git/base.js';
import { diffTrees, writeTree } from '../lib/git/tree.js';
import type { Draft } from '../lib/ledger/drafts.js';
import type { LoopRecord } from '../lib/ledger/loops.js';
import { rubricAt } from '../lib/ledger/rubric-versions.js';
import { evidenceOf } from '../lib/ledger/verdicts.js';
import { EVIDENCE_FOLDER, type EvidenceFile } from '../lib/verdicts/verdict.js';
import type { Connection } from './connection.js';
import { recordOf } from './loops.js';
import { baseIsAway, pickDraft, type PickedDraft } from './pick-draft.js';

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
