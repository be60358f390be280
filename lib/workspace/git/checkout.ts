import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { InputError } from '../../common/errors.js';
import { some } from '../../common/text.js';
import { splitNul, SUBMODULE_MODE } from './git.js';
import { isAncestor, uncommittedPaths, userGit } from './repository.js';
import { isCheckout } from './store.js';

// The states in which a working tree is not simply its author's change.

/** What git keeps while a command has stopped half-way, that command, and how it is ended. */
const STOPPED: [file: string, command: string, ending: string][] = [
  ['rebase-apply/applying', 'am', '--continue'],
  ['rebase-apply', 'rebase', '--continue'],
  ['rebase-merge', 'rebase', '--continue'],
  ['MERGE_HEAD', 'merge', '--continue'],
  ['BISECT_LOG', 'bisect', 'reset'],
];

/** These are refs, which need not be files. */
const PICKING = { CHERRY_PICK_HEAD: 'cherry-pick', REVERT_HEAD: 'revert' };

/** The command that has stopped half-way in a checkout, and how it is ended. */
async function stoppedIn(root: string): Promise<{ command: string; ending: string } | null> {
  const gitDir = resolve(root, await userGit(root, ['rev-parse', '--git-dir']));
  for (const [file, command, ending] of STOPPED) if (existsSync(join(gitDir, file))) return { command, ending };
  const ending = '--continue';
  for (const [ref, command] of Object.entries(PICKING))
    if (await userGit(root, ['rev-parse', '-q', '--verify', ref], [1])) return { command, ending };
  // Between two commits of a series, only the list of those to come is left.
  const todo = await readFile(join(gitDir, 'sequencer/todo'), 'utf8').catch(() => '');
  return todo ? { command: todo.startsWith('revert') ? 'revert' : 'cherry-pick', ending } : null;
}

/**
 * Half of a rebase is not the whole work, and half of a merge holds other people's. HEAD is a whole commit, as for
 * `git rebase --exec`, but at a conflict of a rebase it may not be the author's at all.
 */
export async function assertNothingStopped(root: string, asked: 'working tree' | 'HEAD'): Promise<void> {
  const [stopped, entries] = await Promise.all([stoppedIn(root), userGit(root, ['ls-files', '-z', '--unmerged'])]);
  const unmerged = [...new Set(splitNul(entries).map(pathOf))];
  if (asked === 'HEAD' && (stopped?.command !== 'rebase' || unmerged.length === 0)) return;
  if (stopped) {
    const { command, ending } = stopped;
    throw new InputError(
      `\`git ${command}\` is under way in ${root}, so the change is not whole. End it, as with \`git ${command} ${ending}\`, or name a branch or a commit.`,
    );
  }
  // `git stash pop` and `git merge --squash` leave no other trace.
  if (unmerged.length > 0)
    throw new InputError(`Git has open conflicts in ${some(unmerged)}. Resolve them, then \`git add\` them.`);
}

/** HEAD is then only a part of its branch, or is about to be replaced, so it is no base that anyone has chosen. */
export async function assertHeadIsSettled(root: string): Promise<void> {
  const stopped = isCheckout(root) ? await stoppedIn(root) : null;
  if (!stopped) return;
  const { command, ending } = stopped;
  throw new InputError(
    `\`git ${command}\` is under way in ${root}, so HEAD may not be the commit that you mean. End it, as with \`git ${command} ${ending}\`, or name the commit to start from with --base.`,
  );
}

function pathOf(indexEntry: string): string {
  return indexEntry.slice(indexEntry.indexOf('\t') + 1);
}

/**
 * The submodules among these changed paths that only lack a `git submodule update`, as after a pull or a switch.
 * Staging one would record a commit that the project has left.
 */
export async function staleSubmodules(root: string, changed: string[]): Promise<string[]> {
  const stale: string[] = [];
  for (const path of changed.filter((one) => !one.endsWith('/') && isCheckout(join(root, one)))) {
    const [mode, recorded = ''] = (await userGit(root, ['--literal-pathspecs', 'ls-files', '-s', '--', path])).split(
      ' ',
    );
    if (mode !== SUBMODULE_MODE) continue;
    const inside = { cwd: join(root, path), asUser: true };
    const present = await userGit(inside.cwd, ['rev-parse', '-q', '--verify', 'HEAD'], [1, 128]);
    const search = ['--literal-pathspecs', 'log', '-1', '--all', '--format=%H', `--find-object=${present}`, '--', path];
    if (!present || (await isAncestor(inside, present, recorded)) || (await userGit(root, search))) stale.push(path);
  }
  return stale;
}

/** No judge would see those edits. Git's own `ignore` setting of a submodule says that they are no part of the work. */
export async function assertNoEditsInSubmodules(root: string): Promise<void> {
  if (!existsSync(join(root, '.gitmodules'))) return;
  const edited: string[] = [];
  for (const { path, state } of await statusOf(root))
    if (/^.. S.M/.test(state) && (await hasEdits(join(root, path)))) edited.push(path);
  if (edited.length > 0)
    throw new InputError(
      `The submodule ${some(edited)} has uncommitted changes, which no draft can hold. Stash them, or review them in its own folder. If they are no part of the work, run \`git config submodule.NAME.ignore dirty\`.`,
    );
}

/** What a loop that starts from HEAD leaves out. */
export async function uncommittedWork(root: string): Promise<string[]> {
  const paths = await uncommittedPaths(root);
  if (!paths.some((path) => isCheckout(join(root, path)))) return paths;
  const idle = new Set<string>();
  for (const entry of await statusOf(root)) if (!(await isWork(root, entry))) idle.add(entry.path);
  return paths.filter((path) => !idle.has(path));
}

async function hasEdits(root: string): Promise<boolean> {
  for (const entry of await statusOf(root)) if (await isWork(root, entry)) return true;
  return false;
}

/** Git calls a submodule modified even where it, or one inside it, only lacks an update. */
async function isWork(root: string, { path, state }: Status): Promise<boolean> {
  if (!state.startsWith('.M S')) return true;
  if (state.includes('SC') && (await staleSubmodules(root, [path])).length === 0) return true;
  return /S.M/.test(state) && hasEdits(join(root, path));
}

interface Status {
  path: string;
  /** As in `.M SCM.`: the index, the working tree, and of a submodule whether its commit and its files differ. */
  state: string;
}

async function statusOf(root: string): Promise<Status[]> {
  const status = await userGit(root, ['status', '--porcelain=v2', '-z', '--no-renames', '--untracked-files=no']);
  return splitNul(status)
    .filter((line) => !line.startsWith('#'))
    .map((line) => ({ state: line.slice(2, 9), path: line.split(' ').slice(8).join(' ') }));
}
