import { InputError, NothingToJudge } from '../lib/common/errors.js';
import { clip, short, some } from '../lib/common/text.js';
import { type Bar, BASE_ONLY, type Conflict, earnedBy, withAccepted } from '../lib/judging/bar.js';
import { barOf } from '../lib/ledger/bars.js';
import { boundOf, GIVEN_WHOLE, withContent } from '../lib/ledger/drafts.js';
import type { Db } from '../lib/ledger/ledger.js';
import { deliveredDraftOf } from '../lib/ledger/state.js';
import type { LoopRecord } from '../lib/ledger/loops.js';
import { keptRefOf } from '../lib/shipping/merging/refs.js';
import type { Given } from '../lib/spec/contract.js';
import type { LoopSummary } from '../lib/views/loop.js';
import type { Disk } from '../lib/workspace/disk/disk.js';
import { blobsOf, type Changes, contentOf } from '../lib/workspace/draft.js';
import { newKeyIn, secretWordsIn } from '../lib/workspace/drafts/leaked-key.js';
import { asDraft, attributesIn, changesBetween, stageWorkingTree } from '../lib/workspace/git/changes.js';
import { assertNoEditsInSubmodules } from '../lib/workspace/git/checkout.js';
import { type Comparison, messagesOf } from '../lib/workspace/git/compare.js';
import { git, type GitOptions, listTree } from '../lib/workspace/git/git.js';
import { leftoverMarkers } from '../lib/workspace/git/markers.js';
import { tipOfRef, userGit } from '../lib/workspace/git/repository.js';
import type { Connection } from './connection.js';
import { pickDraft } from './content.js';
import { summariesOf } from './loops.js';
import type { GivenDraft } from './origin.js';
import { asInputError, checkoutOf, type OpenSource } from './source.js';

// A first draft that is given: a branch, the working tree, or another loop's round.

const ACCOUNT_CHARS = 20_000;

interface Read {
  stored: Changes;
  conflicts: Conflict[];
  isCommitted: boolean;
  warnings: string[];
}

/** A branch, a commit or the working tree, as a draft. */
export async function draftOfChange(
  { disk, settings }: Connection,
  open: OpenSource,
  comparison: Comparison,
  isWorkingTree: boolean,
): Promise<GivenDraft> {
  const { head, base, target, label } = comparison;
  const read = isWorkingTree ? readWorkingTree(disk, open, comparison) : readCommit(disk, open, comparison);
  const { stored, conflicts, isCommitted, warnings } = await read;
  if (stored.files.length === 0) {
    const advice = isWorkingTree ? 'Name a branch or a commit, such as HEAD.' : 'Name an earlier commit with --base.';
    throw new NothingToJudge(`${label} has no change against ${target.name}. ${advice}`);
  }
  const changes = await asDraft(disk, open.source, open.paths, stored).catch(asInputError);
  await assertNoKeys(open, changes, settings.env);
  await assertNoSecretWords(open, comparison, changes, settings.env);
  const messages = await messagesOf(comparison);
  const inHead = await listTree(comparison.gitDir, head, true);
  const unedited = new Set(
    stored.files.filter(({ path, file }) => file?.blob === inHead.get(path)?.blob).map(({ path }) => path),
  );
  return {
    given: {
      label,
      branch: comparison.branch ?? undefined,
      onTopOf: head === base ? null : head,
      isCommitted,
      committed: blobsOf(changes.files.filter(({ path }) => unedited.has(path))),
      isForeign: true,
    },
    changes,
    bar: withAccepted(
      { ...BASE_ONLY, conflicts },
      { label, changes: changes.files, gained: null, retired: [] },
      changes.blobs,
    ),
    write: GIVEN_WHOLE,
    account: clip(messages.join('\n\n'), ACCOUNT_CHARS) || `The changes in ${label}`,
    warnings,
  };
}

async function readCommit(disk: Disk, open: OpenSource, { gitDir, base, head }: Comparison): Promise<Read> {
  const options = { cwd: gitDir, asUser: true };
  const stored = await changesBetween(options, base, head);
  return { stored, conflicts: await conflictsIn(disk, open, options, head, stored), isCommitted: true, warnings: [] };
}

async function readWorkingTree(disk: Disk, open: OpenSource, { base, head }: Comparison): Promise<Read> {
  const root = checkoutOf(open.source);
  if (root === null) throw new InputError(`${open.label} has no working tree here. Name a branch or a commit.`);
  await assertNoEditsInSubmodules(root);
  return disk.withScratch(async (scratch) => {
    const { tree, options, nested, stale } = await stageWorkingTree(root, scratch);
    const stored = await changesBetween(options, base, tree);
    return {
      stored,
      conflicts: await conflictsIn(disk, open, options, tree, stored),
      isCommitted: tree === (await userGit(root, ['rev-parse', `${head}^{tree}`])),
      warnings: [
        ...(nested.length > 0 ? [`Repositories inside the working tree are left out: ${some(nested)}.`] : []),
        ...stale.map(
          (path) => `The submodule ${path} is judged at its recorded commit. \`git submodule update\` checks that out.`,
        ),
      ],
    };
  });
}

/** They fail the gate, as a merge's own do. `tree` has the change. */
async function conflictsIn(
  disk: Disk,
  open: OpenSource,
  options: GitOptions,
  tree: string,
  stored: Changes,
): Promise<Conflict[]> {
  const found = await leftoverMarkers(stored, {
    earlierForms: async (path) => (open.paths.includes(path) ? [await open.read(path)] : []),
    attributesOf: (paths) => attributesIn(disk, options, tree, paths),
  });
  return found.map((one) => ({ ...one, change: null }));
}

/** A draft goes into the ledger, and to a model. */
async function assertNoKeys({ paths, read }: OpenSource, changes: Changes, env: NodeJS.ProcessEnv): Promise<void> {
  for (const { path, file } of changes.files) {
    const content = file && contentOf(changes, file.blob);
    if (!content || newKeyIn(content, () => '', env) === null) continue;
    const before = paths.includes(path) ? (await read(path)).toString() : '';
    const name = newKeyIn(content, () => before, env);
    if (name) throw new InputError(`${path} holds the value of ${name}. Take it out, or have git ignore that file.`);
  }
}

/** A secret that is a plain word is a leak only if the base has that word nowhere. */
async function assertNoSecretWords(
  { paths }: OpenSource,
  { gitDir, base }: Comparison,
  changes: Changes,
  env: NodeJS.ProcessEnv,
): Promise<void> {
  for (const { path, file } of changes.files) {
    for (const { name, value } of file ? secretWordsIn(contentOf(changes, file.blob), env) : []) {
      if (paths.some((one) => one.toLowerCase().includes(value.toLowerCase()))) continue;
      // On standard input, since other users can read a command line.
      const options = { cwd: gitDir, asUser: true, input: value, allow: [1] };
      if (await git(['grep', '-liF', '-f', '-', base, '--', ':/'], options)) continue;
      throw new InputError(`${path} holds the value of ${name}. Take it out, or have git ignore that file.`);
    }
  }
}

/**
 * A round of a loop as a draft: by default the one that `pickDraft` takes. It is the whole
 * write, so that other options may keep what was dropped. Null where the loop has changed nothing.
 */
export async function draftOfLoop(
  connection: Connection,
  loop: LoopRecord,
  asked?: number,
): Promise<GivenDraft | null> {
  const { id, spec } = loop;
  const [summary] = await summariesOf(connection, [id]);
  const picked = await pickDraft(connection, loop, { asked, goesOn: true });
  if (!picked && asked !== undefined) throw new InputError(`The loop ${id} has no draft of round ${asked}.`);
  if (!summary || !picked) return null;
  const { draft, write } = picked;
  const { round } = draft;
  const changes = await picked.written();
  if (changes.files.length === 0) return null;
  if (loop.pruned) {
    const advice = summary.branch ? ` Start from its branch: \`countersign run TASK --from ${summary.branch}\`.` : '';
    throw new InputError(`The drafts of ${id} were pruned.${advice}`);
  }

  const delivery = await deliveryOf(loop, summary);
  const isDone = write.ending === 'done';
  const isDelivered = delivery.commit !== null && round === summary.resultRound;
  const older = spec.contract.given;
  const given: Given = {
    label: `round ${round} of the loop ${id}`,
    onTopOf: delivery.commit ?? older?.onTopOf ?? null,
    merges: delivery.commit ? undefined : older?.merges,
    head: older?.head,
    isCommitted: delivery.commit ? isDelivered : round === 1 && older?.isCommitted === true,
    committed: older?.committed,
    isForeign: older?.isForeign,
    loop: id,
    isUnfinished: isDone ? undefined : true,
    earlier: { draft: draft.draft, dropped: draft.dropped },
  };
  return {
    round,
    given,
    changes,
    bar: await barAbove(await connection.ledger(), loop),
    // Work that ended in a question, or in giving up, stays unfinished.
    write: isDone || boundOf(write) ? write : { ...write, ending: 'stopped', reason: null },
    account: spec.task,
    warnings: delivery.warnings,
  };
}

/** A loop's own bar and, if it has delivered a draft, that draft. A writer's mere attempt has no tests to keep. */
async function barAbove(db: Db, loop: LoopRecord): Promise<Bar> {
  const bar = await barOf(db, loop);
  const result = await deliveredDraftOf(db, loop);
  if (!result) return bar;
  const { files, blobs } = await withContent(db, loop.id, result.changes);
  return withAccepted(bar, { label: `the loop ${loop.id}`, changes: files, ...earnedBy(result.verdicts.gate) }, blobs);
}

/** The commit that a loop delivered, while its repository still has it. */
async function deliveryOf(
  { spec: { source } }: LoopRecord,
  { branch, commit }: LoopSummary,
): Promise<{ commit: string | null; warnings: string[] }> {
  if (source.kind !== 'repo' || !branch || !commit) return { commit: null, warnings: [] };
  const tip = await tipOfRef(source.location, `refs/heads/${branch}`);
  if (tip === commit) return { commit, warnings: [] };
  const found =
    source.host === null
      ? await tipOfRef(source.location, keptRefOf(commit))
      : await userGit(source.location, ['rev-parse', '-q', '--verify', `${commit}^{commit}`], [1]);
  const moved = `${branch} has moved on from ${short(commit)}, and those changes are left out. To keep them, use \`countersign run TASK --from ${branch}\`.`;
  return { commit: found || null, warnings: tip ? [moved] : [] };
}
