import { readFile, rename, writeFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { StepError } from '../../common/errors.js';
import { LIMITS } from '../../common/limits.js';
import { isWithin, overlaps } from '../../common/paths.js';
import { stoppingAtFailure } from '../../common/text.js';
import { inQueue, waitingFor } from '../../common/waits.js';
import { runConfined } from '../../workspace/commands/confine.js';
import { assertRoom, hashOf } from '../../workspace/disk/disk.js';
import type { Workspace } from '../../workspace/disk/workspace.js';
import { type Changes, type Dropped, type FileChange, merge, only } from '../../workspace/draft.js';
import { filesOf } from '../../workspace/drafts/snapshot.js';
import { stemOf } from '../paths/mentions.js';
import { isCode } from '../paths/names.js';
import type { Harness, Log } from './harness.js';
import { excerptOf, exitProblem, type Failure } from './outcome.js';
import { type Build, throwIfKilled, type Tree, withTree } from './run.js';
import { changesToCopies, setUp, type SetUp } from './setup.js';

// Gets a draft ready for its checks.

/** A draft with the lockfiles that `setup` made for it, and its tree unless `setup` failed. */
export type Prepared = { changes: Changes; dropped: Dropped[] } & (
  | {
      tree: Tree;
      failure: null;
      /** The files and folders that `setup` added to the tree. */
      made: string[];
      /** The tree of a part of the draft, with the same dependencies. */
      treeOf(changes: Changes): Promise<Tree | Failure>;
    }
  | { tree: null; failure: Failure }
);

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

// `setup` has the network and registry tokens, so it runs on the base's code, and what it builds is the base's build.
// For a draft it is run once more, on the draft's code, with no more rights than a check has.

const OFFLINE = {
  npm_config_offline: 'true',
  YARN_ENABLE_NETWORK: 'false',
  PIP_NO_INDEX: '1',
  UV_OFFLINE: '1',
  CARGO_NET_OFFLINE: 'true',
  GOPROXY: 'off',
};
const BUILD_FOLDER = /(^|\/)(dist|build|out|lib|bin|target|cjs|esm|\.next|\.nuxt|\.output)$/;
const NATIVE = { output: /\.(so|node|pyd|dylib)$/, source: /\.(c|cc|cpp|h|hpp|pyx|pxd|rs)$/ };
/** These rebuild whatever has changed by themselves. */
const INCREMENTAL = /\b(cargo|mvnw?|gradlew?)\b/;
/** A cache entry's list of output paths. */
const RECORD = 'outputs.json';

/** The tree for these changes. Whatever `setup` built from the base's code is rebuilt from the draft's, or removed. */
async function withOwnBuild(harness: Harness, setup: SetUp, changes: Changes, log: Log): Promise<Tree | Failure> {
  const { template } = setup;
  const buildsItself = harness.rubric.checks.every(({ run }) => INCREMENTAL.test(run));
  const built = buildsItself ? [] : setup.built;
  if (built.length + setup.copies.length === 0) return { template, changes };

  const repeatable = await repeatableOf(harness, setup, built, log);
  const rest = built.filter((path) => !repeatable.includes(path));
  const withheld = rest.filter((path) => isBuiltFrom(path, changes));

  const build = {
    removed: withheld,
    outputs: [],
    copies: changesToCopies(setup, changes),
    withheld,
    stale: rest.filter((path) => !withheld.includes(path)),
  };
  if (repeatable.length === 0 || changes.files.length === 0) return { template, changes, build };
  const outputs = await rebuild(harness, setup, repeatable, changes, log);
  if ('problem' in outputs) return outputs;
  return { template, changes, build: { ...build, removed: [...withheld, ...repeatable], outputs } };
}

export const WHY_BUILD_IS_WITHHELD =
  "`setup` builds that from the base's code, and cannot build it again without the network. If the tests need it, " +
  'put the build into the check.';

/** Whether an output that cannot be made again looks like a build of the code. Anything else may be a download. */
function isBuiltFrom(output: string, changes: Changes): boolean {
  if (BUILD_FOLDER.test(output)) return true;
  const changed = changes.files.map(({ path }) => path).filter((path) => isCode(path) || NATIVE.source.test(path));
  if (NATIVE.output.test(output)) return changed.some((path) => NATIVE.source.test(path));
  return changed.some((path) => stemOf(path) === stemOf(output));
}

/** Which of these outputs `setup` can rebuild offline. It is tried once on the base's code, and cached. */
async function repeatableOf(harness: Harness, setup: SetUp, built: string[], log: Log): Promise<string[]> {
  if (built.length === 0) return [];
  const tryOnBase = async (fresh: string): Promise<void> => {
    const trial = await rebuild(harness, setup, built, setup.manifests, log);
    const remade = 'problem' in trial ? [] : trial.map(({ path }) => path);
    await writeFile(join(fresh, RECORD), JSON.stringify(built.filter((path) => remade.includes(path))));
  };
  const name = cacheName(harness, setup, 'trial', built);
  return readRecord(await harness.disk.cached(name, tryOnBase, harness.confinement.signal));
}

/**
 * Runs `setup` as a check would run, on a tree without these outputs, and keeps what it makes of them.
 * A failure is not kept, so that `retry` really tries again.
 */
function rebuild(
  harness: Harness,
  setup: SetUp,
  built: string[],
  changes: Changes,
  log: Log,
): Promise<Build['outputs'] | Failure> {
  const { disk, rubric, confinement } = harness;
  const shell = rubric.setup ?? '';
  const name = cacheName(harness, setup, built, changes.files);
  const build = (): Promise<Build['outputs'] | Failure> =>
    withTree(harness, { template: setup.template, changes }, async (workspace) => {
      for (const path of built) await workspace.setAside(path);
      const command = {
        purpose: 'check',
        shell: stoppingAtFailure(shell),
        timeoutMs: LIMITS.setupMs,
        network: false,
        env: OFFLINE,
      } as const;
      const result = await runConfined(workspace, confinement, command);
      await log('setup, again with no network', `$ ${shell}\n${result.output}`);
      throwIfKilled(result);
      const problem = exitProblem(result, 0, LIMITS.setupMs);
      if (problem) {
        await assertRoom(disk.folder, result.output);
        return { problem: `on this draft's code, ${problem}`, excerpt: excerptOf(result.output) };
      }

      const paths = await outputsIn(harness, workspace, built, changes);
      return disk.withScratch(async (fresh) => {
        for (const [i, path] of paths.entries()) await rename(join(workspace.root, path), join(fresh, String(i)));
        await writeFile(join(fresh, RECORD), JSON.stringify(paths));
        return outputsKeptIn(await disk.cache.keep(name, fresh));
      });
    });
  const findOrBuild = async (): Promise<Build['outputs'] | Failure> => {
    const known = await disk.cache.find(name);
    return known ? outputsKeptIn(known) : inQueue(harness.setupQueue, build, confinement.signal);
  };
  return waitingFor(harness.waits, 'setup', () => disk.inTurn(name, findOrBuild, confinement.signal));
}

function cacheName({ base }: Harness, setup: SetUp, ...parts: unknown[]): string {
  return `${base.key}-${hashOf(RECORD, setup.template.dir, ...parts)}-build`;
}

async function readRecord(dir: string): Promise<string[]> {
  return JSON.parse(await readFile(join(dir, RECORD), 'utf8')) as string[];
}

/** Each output is stored under its index in the record. */
async function outputsKeptIn(dir: string): Promise<Build['outputs']> {
  return (await readRecord(dir)).map((path, i) => ({ path, from: join(dir, String(i)) }));
}

/** The outputs that were rebuilt, and any that were generated beside the draft's new source files. */
async function outputsIn(
  { base, paths }: Harness,
  workspace: Workspace,
  built: string[],
  changes: Changes,
): Promise<string[]> {
  const { added } = await workspace.differences();
  const files = filesOf(added);
  const remade = built.filter((output) => files.some((path) => isWithin(path, output)));
  const drafted = new Set(changes.files.map(({ path }) => path));
  const stems = new Set([...drafted].map((path) => posix.join(path, '..', stemOf(path))));
  const siblings = files.filter((path) => {
    const isNew = !drafted.has(path) && !base.files.has(path) && !built.some((output) => isWithin(path, output));
    return isNew && stems.has(posix.join(path, '..', stemOf(path))) && paths.kindOf(path).kind === 'free';
  });
  return [...remade, ...siblings];
}
