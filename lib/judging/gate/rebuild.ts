import { existsSync } from 'node:fs';
import { readFile, rename, writeFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { hashOf } from '../../common/hash.js';
import { LIMITS } from '../../common/limits.js';
import { ancestors, isWithin } from '../../common/paths.js';
import { inQueue, waitingFor } from '../../common/waits.js';
import { runConfined } from '../../workspace/commands/confine.js';
import { stoppingAtFailure } from '../../workspace/commands/shell.js';
import { type Differences, movesBetween } from '../../workspace/disk/inventory.js';
import { assertRoom } from '../../workspace/disk/room.js';
import { entryAt, writtenAtMs } from '../../workspace/disk/scan.js';
import type { Workspace } from '../../workspace/disk/workspace.js';
import type { Changes } from '../../workspace/draft.js';
import { filesOf } from '../../workspace/drafts/snapshot.js';
import { stemOf } from '../paths/mentions.js';
import { isManifest } from '../paths/names.js';
import type { Harness, Log } from './harness.js';
import { excerptOf, exitProblem, type Failure, throwIfKilled } from './outcome.js';
import { type Build, type Tree, withTree } from './run.js';
import { changesRead, changesToCopies, mayNotBeInstalled, outputsSince } from './setup-outputs.js';
import type { SetUp } from './setup.js';

// `setup` has the network and registry tokens, so it runs on the base's code, and what it builds is the base's build.
// For a draft that changes what it read, it is run once more, with no more rights than a check has.

const OFFLINE = {
  npm_config_offline: 'true',
  YARN_ENABLE_NETWORK: 'false',
  PIP_NO_INDEX: '1',
  UV_OFFLINE: '1',
  CARGO_NET_OFFLINE: 'true',
  GOPROXY: 'off',
};
/** A cache entry's list of output paths. */
const RECORD = 'outputs-2.json';

/** Outputs to make again, and those of them that are taken away first. */
interface Plan {
  outputs: string[];
  cleared: string[];
}

/** The tree for these changes, with a build of its own where `setup` has read what they change. */
export async function withOwnBuild(
  harness: Harness,
  setup: SetUp,
  changes: Changes,
  log: Log,
): Promise<Tree | Failure> {
  const tree = await rebuilt(harness, setup, changes, log);
  const unsure = mayNotBeInstalled(harness.base, setup, changes);
  if (!('template' in tree) || !tree.build || unsure.length === 0) return tree;
  const { outputs = [], sources = [] } = tree.build.stale ?? {};
  const copies = changesToCopies(setup, { ...changes, files: unsure }).files.map(({ path }) => `work/${path}`);
  const stale = {
    outputs: [...outputs, ...copies],
    sources: [...new Set([...sources, ...unsure.map(({ path }) => path)])],
  };
  return { ...tree, build: { ...tree.build, stale } };
}

async function rebuilt(harness: Harness, setup: SetUp, changes: Changes, log: Log): Promise<Tree | Failure> {
  const { template } = setup;
  const read = changesRead(harness.base, setup, setup.manifests, changes);
  const patched = { removed: [], outputs: [], copies: changesToCopies(setup, changes) };
  const sinceMs = read.reduce((first, [, atMs]) => Math.min(first, atMs), Infinity);
  const outputs = outputsSince(setup, sinceMs);
  const sources = read.map(([path]) => path);
  // A generator may write only what has changed, and so nothing on the base.
  const wroteNothing = read.length > 0 && setup.lastWriteMs < sinceMs;
  if (outputs.length === 0 && !wroteNothing) return { template, changes, build: patched };
  // With no sandbox, it may as well have written outside the workspace.
  const canBeSeen = outputs.length > 0 || harness.confinement.sandbox !== null;

  const trial = canBeSeen ? await tryOnBase(harness, setup, outputs, log) : null;
  if (!trial) return { template, changes, build: { ...patched, stale: { outputs, sources } } };
  const remade = await rebuild(harness, setup, trial, changes, log);
  if ('problem' in remade) return remade;
  const removed = [
    ...new Set([...trial.cleared.filter((path) => !trial.lost.includes(path)), ...remade.map(({ path }) => path)]),
  ];
  const stale = trial.lost.length > 0 && { stale: { outputs: trial.lost, sources } };
  return { template, changes, build: { ...patched, removed, outputs: remade, ...stale } };
}

export function isTracked({ base }: Harness, output: string): boolean {
  return output.startsWith('work/') && base.files.has(output.slice('work/'.length));
}

/** A plan that works offline. `lost` are the outputs that `setup` did not make again. */
type Trial = Plan & { lost: string[] };

/** Finds out on the base's code whether `setup` can run offline, and caches that. Null where it cannot. */
async function tryOnBase(harness: Harness, setup: SetUp, outputs: string[], log: Log): Promise<Trial | null> {
  // What is left in place may keep the build of a file that the draft deletes. A tool that tags its cache sees to that.
  const isTagged = (path: string): boolean => existsSync(join(setup.template.dir, path, 'CACHEDIR.TAG'));
  const all = outputs.filter((path) => !isTagged(path) && !isTracked(harness, path));
  const withoutDownloads = all.filter((path) => !/^home\/|\/(node_modules|site-packages)(\/|$)/.test(path));
  const find = async (): Promise<Trial | null> => {
    for (const cleared of withoutDownloads.length < all.length ? [all, withoutDownloads] : [all]) {
      const remade = await rebuild(harness, setup, { outputs, cleared }, setup.manifests, log);
      if ('problem' in remade) continue;
      // What was left in place and not touched may be a download, or a copy that the installer took for up to date.
      const wanted = all.filter((path) => cleared.includes(path) || !path.startsWith('home/'));
      return { outputs, cleared, lost: wanted.filter((path) => !remade.some((one) => one.path === path)) };
    }
    return null;
  };
  const keep = async (fresh: string): Promise<void> => writeFile(join(fresh, RECORD), JSON.stringify(await find()));
  const name = cacheName(harness, setup, 'trial', outputs);
  return readRecord<Trial | null>(await harness.disk.cached(name, keep, harness.confinement.signal));
}

/**
 * Runs `setup` as a check would run, and keeps the outputs that it makes again.
 * A failure is not kept, so that `retry` really tries again.
 */
function rebuild(
  harness: Harness,
  setup: SetUp,
  plan: Plan,
  changes: Changes,
  log: Log,
): Promise<Build['outputs'] | Failure> {
  const { disk, rubric, confinement } = harness;
  const shell = rubric.setup ?? '';
  const name = cacheName(harness, setup, plan.outputs, plan.cleared, changes.files);
  const build = (): Promise<Build['outputs'] | Failure> =>
    withTree(harness, { template: setup.template, changes }, async (workspace) => {
      for (const path of plan.cleared) await workspace.setAside(path);
      const before = await workspace.differences();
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

      const paths = await outputsIn(harness, workspace, { before, changes }, plan.outputs);
      return disk.withScratch(async (fresh) => {
        for (const [i, path] of paths.entries()) await rename(join(workspace.dir, path), join(fresh, String(i)));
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

async function readRecord<T>(dir: string): Promise<T> {
  return JSON.parse(await readFile(join(dir, RECORD), 'utf8')) as T;
}

/** Each output is stored under its index in the record. */
async function outputsKeptIn(dir: string): Promise<Build['outputs']> {
  return (await readRecord<string[]>(dir)).map((path, i) => ({ path, from: join(dir, String(i)) }));
}

/** The outputs that were made again, the tracked files that were rewritten, and what was generated beside new source. */
async function outputsIn(
  { base, paths }: Harness,
  workspace: Workspace,
  { before, changes }: { before: Differences; changes: Changes },
  outputs: string[],
): Promise<string[]> {
  const after = await workspace.differences();
  const moves = [...movesBetween(before, after)].filter(([, { before: was, now }]) => (now ?? was)?.kind !== 'folder');
  const touched = new Set(moves.flatMap(([path]) => [...ancestors(path), path]));
  const rewritten = moves.flatMap(([path, { before: was, now }]) => {
    const inTree = path.replace(/^work\//, '');
    const isSource =
      path !== inTree && base.files.has(inTree) && !isManifest(inTree) && paths.kindOf(inTree).kind === 'free';
    return isSource && was && now && writtenAtMs(now) !== writtenAtMs(was) ? [path] : [];
  });
  // The draft's code has run here, so a folder on the way may be a link.
  const isThere = (path: string): boolean =>
    ancestors(path).every((one) => entryAt(join(workspace.dir, one))?.kind === 'folder') &&
    entryAt(join(workspace.dir, path)) !== null;
  const drafted = new Set(changes.files.map(({ path }) => path));
  const stems = new Set([...drafted].map((path) => posix.join(path, '..', stemOf(path))));
  const siblings = filesOf(after.added).filter((path) => {
    if (!stems.has(posix.join(path, '..', stemOf(path))) || drafted.has(path) || base.files.has(path)) return false;
    return !outputs.some((output) => isWithin(`work/${path}`, output)) && paths.kindOf(path).kind === 'free';
  });
  const remade = [...new Set([...outputs, ...rewritten])].filter((path) => touched.has(path) && isThere(path));
  return [...remade, ...siblings.map((path) => `work/${path}`)];
}
