import { existsSync } from 'node:fs';
import { mkdir, readdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { InputError, messageOf, ServiceError, StepError } from '../lib/common/errors.js';
import { copyTree, removeTree } from '../lib/disk/scan.js';
import { Workspace } from '../lib/disk/workspace.js';
import { openBase } from '../lib/drafts/open-base.js';
import type { Base } from '../lib/git/base.js';
import { diffTrees, writeTree } from '../lib/git/tree.js';
import { type Draft, draftsOf, patchOf, withContent } from '../lib/ledger/drafts.js';
import type { LoopRecord } from '../lib/ledger/loops.js';
import { rubricAt } from '../lib/ledger/rubric-versions.js';
import { evidenceOf } from '../lib/ledger/verdicts.js';
import { EVIDENCE_FOLDER, type EvidenceFile } from '../lib/verdicts/verdict.js';
import type { Connection } from './connection.js';
import { recordOf, summariesOf } from './loops.js';

export async function withContentKept(connection: Connection, id: string): Promise<LoopRecord> {
  const loop = await recordOf(connection, id);
  if (loop.pruned) throw new InputError(`The drafts, logs and evidence of ${id} were pruned.`);
  return loop;
}

/** The draft of a round or, by default, the result or else the latest. */
async function draftFor(
  connection: Connection,
  id: string,
  round?: number,
): Promise<{ loop: LoopRecord; draft: Draft }> {
  const loop = await withContentKept(connection, id);
  const drafts = (await draftsOf(await connection.ledger(), id)).filter((one) => one.round > 0);
  const wanted = round ?? (await summariesOf(connection, [id]))[0]?.resultRound ?? drafts.at(-1)?.round;
  const draft = drafts.find((one) => one.round === wanted);
  if (!draft) throw new InputError(`The loop ${id} has no draft${round === undefined ? '' : ` of round ${round}`}.`);
  return { loop, draft };
}

async function baseOf(connection: Connection, { spec }: LoopRecord, { version }: Draft): Promise<Base> {
  return openBase(connection.disk, spec, await rubricAt(await connection.ledger(), version)).catch((error: unknown) => {
    const detail = error instanceof StepError ? ` ${error.detail}` : '';
    throw new ServiceError(
      `The commit that the loop began at cannot be fetched here. \`countersign diff\` works without it. ${messageOf(error)}${detail}`,
    );
  });
}

/** A patch that `git apply` takes: against the base or, with `from`, against an earlier round's draft. */
export async function diffOf(
  connection: Connection,
  id: string,
  options: { round?: number; from?: number },
): Promise<{ round: number; draft: string; patch: Buffer }> {
  const ledger = await connection.ledger();
  const { loop, draft } = await draftFor(connection, id, options.round);
  const which = { round: draft.round, draft: draft.draft };
  if (!options.from) return { ...which, patch: await patchOf(ledger, id, draft) };
  const earlier = (await draftFor(connection, id, options.from)).draft;
  const base = await baseOf(connection, loop, draft);
  for (const { changes } of [earlier, draft])
    await writeTree(connection.disk, base, await withContent(ledger, id, changes));
  return { ...which, patch: await diffTrees(base, earlier.draft, draft.draft) };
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
  const { loop, draft } = await draftFor(connection, id, round);
  const base = await baseOf(connection, loop, draft);
  const evidence = await evidenceFor(connection, id, draft.round);
  await connection.disk.withScratch(async (scratch) => {
    const workspace = await Workspace.create(join(scratch, 'export'), base.template);
    await workspace.apply(await withContent(await connection.ledger(), id, draft.changes));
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
