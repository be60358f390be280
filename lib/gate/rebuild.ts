import { readFile, rename, writeFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { runConfined } from '../commands/confine.js';
import { LIMITS } from '../common/limits.js';
import { isWithin } from '../common/paths.js';
import { stoppingAtFailure } from '../common/shell.js';
import { inQueue, waitingFor } from '../common/waits.js';
import { hashOf } from '../disk/disk.js';
import { assertRoom } from '../disk/room.js';
import type { Workspace } from '../disk/workspace.js';
import { filesOf } from '../drafts/snapshot.js';
import { stemOf } from '../paths/mentions.js';
import { isCode } from '../paths/test-names.js';
import type { Changes } from '../types/draft.js';
import { changesToCopies } from './base-build.js';
import { excerptOf, exitProblem, type Failure } from './outcome.js';
import { type Build, throwIfKilled, type Tree, withTree } from './run.js';
import type { SetUp } from './setup.js';
import type { Harness, Log } from './testbed.js';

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
export async function withOwnBuild(
  harness: Harness,
  setup: SetUp,
  changes: Changes,
  log: Log,
): Promise<Tree | Failure> {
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
