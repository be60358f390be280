import { InputError } from '../lib/common/errors.js';
import { clip, some } from '../lib/common/text.js';
import type { Disk } from '../lib/disk/disk.js';
import { newKeyIn, secretWordsIn } from '../lib/drafts/leaked-key.js';
import { asDraft } from '../lib/git/as-draft.js';
import { changesBetween } from '../lib/git/changes-between.js';
import { type Comparison, messagesOf } from '../lib/git/compare.js';
import { git } from '../lib/git/git.js';
import { listTree } from '../lib/git/list-tree.js';
import { userGit } from '../lib/git/repository.js';
import { stageWorkingTree } from '../lib/git/working-tree.js';
import { blobsOf, type Changes, contentOf } from '../lib/types/draft.js';
import type { Connection } from './connection.js';
import type { GivenDraft } from './origin.js';
import { asInputError, checkoutOf, type OpenSource } from './source.js';

const ACCOUNT_CHARS = 20_000;

interface Read {
  stored: Changes;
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
  const read = isWorkingTree ? readWorkingTree(disk, open, comparison) : readCommit(comparison);
  const { stored, isCommitted, warnings } = await read;
  if (stored.files.length === 0) {
    const advice = isWorkingTree ? 'Name a branch or a commit, such as HEAD.' : 'Name an earlier commit with --base.';
    throw new InputError(`There is nothing to judge: ${label} has no change against ${target.name}. ${advice}`);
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
    write: { ending: 'done', reason: null, ignored: [] },
    account: clip(messages.join('\n\n'), ACCOUNT_CHARS) || `The changes in ${label}`,
    warnings,
  };
}

async function readCommit({ gitDir, base, head }: Comparison): Promise<Read> {
  return { stored: await changesBetween({ cwd: gitDir, asUser: true }, base, head), isCommitted: true, warnings: [] };
}

function readWorkingTree(disk: Disk, { source, label }: OpenSource, { base, head }: Comparison): Promise<Read> {
  const root = checkoutOf(source);
  if (root === null) throw new InputError(`${label} has no working tree here. Name a branch or a commit.`);
  return disk.withScratch(async (scratch) => {
    const { tree, options, nested } = await stageWorkingTree(root, scratch);
    return {
      stored: await changesBetween(options, base, tree),
      isCommitted: tree === (await userGit(root, ['rev-parse', `${head}^{tree}`])),
      warnings: nested.length > 0 ? [`Repositories inside the working tree are left out: ${some(nested)}.`] : [],
    };
  });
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
