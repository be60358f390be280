import { StepError } from '../../common/errors.js';
import { overlaps } from '../../common/paths.js';
import { type Changes, type Dropped, type FileChange, merge, only } from '../../workspace/draft.js';
import type { Harness, Log } from './harness.js';
import type { Failure } from './outcome.js';
import { withOwnBuild } from './rebuild.js';
import type { Tree } from './run.js';
import { setUp } from './setup.js';

// Gets a draft ready for its checks.

/** A draft with the lockfiles that `setup` made for it, and its tree unless `setup` failed. */
export type Prepared = Ready | (Sorted & { tree: null; failure: Failure });

interface Sorted {
  changes: Changes;
  dropped: Dropped[];
}

export interface Ready extends Sorted {
  tree: Tree;
  failure: null;
  /** The files and folders that `setup` added to the tree. */
  made: string[];
  /** The tree of a part of the draft, with the same dependencies. */
  treeOf(changes: Changes): Promise<Tree | Failure>;
}

/** The tree of a draft, or a base, whose `setup` has passed before. */
export async function prepareAgain(harness: Harness, changes: Changes, log: Log): Promise<Tree> {
  const { tree, failure } = await prepare(harness, changes, log);
  if (tree) return tree;
  throw new StepError({ kind: 'retry' }, 'The setup that passed for the checks now fails.', failure.excerpt);
}

/** Runs `setup` for a draft. If it fails on the base's own manifests, the draft is not at fault, so this throws. */
export async function prepare(harness: Harness, draft: Changes, log: Log): Promise<Prepared> {
  const setup = await setUp(harness, draft, log);
  if (!setup.ok) {
    const { problem, excerpt } = setup;
    if (setup.isOutage) {
      const message = "The rubric's setup could not reach the network or a registry. That is no verdict on the draft.";
      throw new StepError({ kind: 'retry', transient: true }, message, excerpt);
    }
    if (setup.readsDraft) return { changes: draft, dropped: [], tree: null, failure: { problem, excerpt } };
    throw new StepError({ kind: 'person' }, `The rubric's setup fails on the base: ${problem}.`, excerpt);
  }

  // Drop files that overwrite what `setup` installs. Otherwise a draft could bring its own test runner, where
  // .gitignore does not cover it.
  const replaces = ({ path, file }: FileChange): boolean => {
    const isMade = setup.made.some((made) => overlaps(made.toLowerCase(), path.toLowerCase()));
    return file !== null && isMade && !harness.paths.isOpened(path);
  };
  const dropped = draft.files
    .filter(replaces)
    .map(({ path }) => ({ path, reason: "the rubric's setup makes it", canBeOpened: true }));
  const kept = only(draft, (change) => !replaces(change));
  // A lockfile that the draft already carries is the one that was judged.
  const changes = kept.files.some((change) => change.fromSetup) ? kept : merge(kept, setup.lockfiles);

  const treeOf = (part: Changes): Promise<Tree | Failure> => withOwnBuild(harness, setup, part, log);
  const tree = await treeOf(changes);
  if (!('template' in tree)) return { changes, dropped, tree: null, failure: tree };
  return { changes, dropped, tree, failure: null, made: setup.made, treeOf };
}

/**
 * The same draft, in trees that lack what `setup` made of the base's code and could not make again. A runner that finds
 * no tests may exit 0, so where no report would show that, the files are `spoiled` and not removed.
 */
export function withoutStaleOutputs(prepared: Ready, how: 'removed' | 'spoiled'): Ready {
  const without = (tree: Tree): Tree => {
    const { build } = tree;
    return build?.stale
      ? { ...tree, build: { ...build, [how]: [...(build[how] ?? []), ...build.stale.outputs] } }
      : tree;
  };
  const treeOf = async (part: Changes): Promise<Tree | Failure> => {
    const tree = await prepared.treeOf(part);
    return 'template' in tree ? without(tree) : tree;
  };
  return { ...prepared, tree: without(prepared.tree), treeOf };
}
