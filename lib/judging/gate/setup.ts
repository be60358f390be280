import { existsSync } from 'node:fs';
import { mkdir, readFile, readlink, rename, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { hashOf } from '../../common/hash.js';
import { LIMITS } from '../../common/limits.js';
import { ancestors, isWithin } from '../../common/paths.js';
import { inQueue, waitingFor } from '../../common/waits.js';
import { runConfined } from '../../workspace/commands/confine.js';
import { PACKAGE_MANAGERS, toolchainKey } from '../../workspace/commands/environment.js';
import { stoppingAtFailure } from '../../workspace/commands/shell.js';
import { outermost } from '../../workspace/disk/inventory.js';
import { INDEX, type Reads, watchReads } from '../../workspace/disk/reads.js';
import { assertRoom } from '../../workspace/disk/room.js';
import { type Entry, type Listing, removeTree, writtenAtMs } from '../../workspace/disk/scan.js';
import { type Template, Workspace } from '../../workspace/disk/workspace.js';
import { type Changes, type FileChange, merge, NO_CHANGES, only } from '../../workspace/draft.js';
import { filesOf, ignoredPaths } from '../../workspace/drafts/snapshot.js';
import { blobHash } from '../../workspace/git/store.js';
import { isLockfile, isManifest, isSource } from '../paths/names.js';
import type { Harness, Log } from './harness.js';
import { excerptOf, exitProblem, wasKilled, type Failure } from './outcome.js';
import { type BaseBuild, baseBuildIn, NO_BUILD } from './setup-outputs.js';

export interface SetUp extends BaseBuild {
  ok: true;
  template: Template;
  /** The draft's files that `setup` was given. */
  manifests: Changes;
  /** The lockfiles that `setup` wrote from those manifests. */
  lockfiles: Changes;
  /** What else it added to the tree. */
  made: string[];
}

interface FailedSetUp extends Failure {
  ok: false;
  /** Whether `setup` was given files of the draft, which may then have caused the failure. */
  readsDraft: boolean;
  isOutage: boolean;
}

interface SetupRecord extends BaseBuild {
  lockfiles: [path: string, base64: string][];
  made: string[];
}

const RECORD = 'setup-3.json';
/** Downloads that no check reads, and that would be copied into every workspace. */
const DOWNLOADS = ['tmp', 'home/.npm/_logs', 'home/.cache/pip'];
/** Kept only if `setup` reads more than manifests, since it may then have to run again with no network. */
const NPM_CACHE = 'home/.npm/_cacache';
/** How package managers and curl say that a server could not be reached, or is in trouble. */
const OUTAGE =
  /\b(ECONN(REFUSED|RESET)|ETIMEDOUT|ENOTFOUND|EAI_AGAIN|E(NET|HOST)UNREACH|ERR_SOCKET_TIMEOUT|E(429|5\d\d)|ERR_PNPM_FETCH_(429|5\d\d))\b|socket hang up|connection (refused|reset|timed out)|(could not|couldn't|failed to) (resolve host|connect)|failure in name resolution|network is unreachable|read timed out|i\/o timeout|too many (requests|5\d\d)|bad gateway|service (temporarily )?unavailable|gateway time-?out/i;

/**
 * Runs `setup` on the base with the draft's manifests. Its output is shared between rounds and loops, so whatever
 * of a draft has a hand in it is part of the key that it is cached under.
 */
export async function setUp(harness: Harness, draft: Changes, log: Log): Promise<SetUp | FailedSetUp> {
  const { base, rubric } = harness;
  if (rubric.setup !== null) return setUpWith(harness, rubric.setup, setupInputOf(harness, draft), log);
  const nothing = { manifests: NO_CHANGES, lockfiles: NO_CHANGES, made: [], ...NO_BUILD };
  return { ok: true, template: base.template, ...nothing };
}

/** The draft's manifests and, since a package cannot be installed from its manifest alone, its new packages. */
export function setupInputOf({ base, confinement, paths, spec }: Harness, draft: Changes): Changes {
  const readsAsManifest = (path: string): boolean =>
    isManifest(path) && !isSource(base, confinement.dir, path) && paths.kindOf(path).kind !== 'test';
  const manifests = only(draft, ({ path, fromSetup }) => !fromSetup && readsAsManifest(path));
  const packages = manifests.files.filter(
    ({ path }) => !isLockfile(path) && !path.endsWith('.patch') && !base.files.has(path),
  );
  const needsNoLook = (path: string): boolean =>
    spec.contract.trustsManifests || paths.isOpened(path) || paths.isAllowed(path);
  const partsIn = (changes: Changes, isTrusted: boolean): Changes => {
    const folders = packages.filter(({ path }) => needsNoLook(path) === isTrusted).map(({ path }) => dirname(path));
    const isPart = (path: string): boolean => !base.files.has(path) && folders.some((folder) => isWithin(path, folder));
    return only(changes, ({ path, fromSetup }) => !fromSetup && isPart(path));
  };
  // An install runs a package's code with the network, so that code is taken as the person who allowed it saw it.
  const parts = merge(partsIn(spec.seen ?? NO_CHANGES, false), partsIn(draft, true));
  return merge(parts, manifests);
}

function setUpWith(harness: Harness, shell: string, manifests: Changes, log: Log): Promise<SetUp | FailedSetUp> {
  const { disk, base, confinement, setupOwner } = harness;
  const { dir, sandbox, readable, env, signal } = confinement;
  const inputs = [
    shell,
    manifests.files,
    dir,
    sandbox && [sandbox.kind, sandbox.isolates],
    readable,
    env.HOME,
    toolchainKey(env),
    // Another registry, or another login to it, may give other packages.
    Object.entries(env)
      .filter(([name]) => PACKAGE_MANAGERS.test(name))
      .toSorted(([a], [b]) => (a < b ? -1 : 1)),
    process.version,
    setupOwner,
  ];
  const name = `${base.key}-${hashOf(RECORD, ...inputs)}-setup`;

  const findOrRun = async (): Promise<SetUp | FailedSetUp> => {
    const found = await disk.cache.find(name);
    const known = found ? { dir: found, pinnedTo: null } : disk.pinned.get(name);
    if (known && existsSync(join(known.dir, RECORD))) return readSetUp(harness, known, manifests);
    return inQueue(harness.setupQueue, () => runSetup(harness, { name, shell, manifests }, log), signal);
  };
  return waitingFor(harness.waits, 'setup', () => disk.inTurn(name, findOrRun, signal));
}

async function runSetup(
  harness: Harness,
  { name, shell, manifests }: { name: string; shell: string; manifests: Changes },
  log: Log,
): Promise<SetUp | FailedSetUp> {
  const { disk, base, confinement } = harness;
  const workspace = await disk.create(base.template);
  try {
    const readsSoFar = await watchReads(workspace, [...base.files.keys()]);
    await workspace.apply(manifests);
    const result = await runConfined(workspace, confinement, {
      purpose: 'setup',
      shell: stoppingAtFailure(shell),
      timeoutMs: LIMITS.setupMs,
      network: true,
    });
    workspace.assertWhole();
    await log('setup', `$ ${shell}\n${result.output}`);
    const problem = exitProblem(result, 0, LIMITS.setupMs);
    if (!problem) {
      const template = await keepAsTemplate(harness, name, workspace, { manifests, reads: await readsSoFar() });
      return await readSetUp(harness, template, manifests);
    }

    await assertRoom(disk.folder, result.output);
    const readsDraft = manifests.files.length > 0;
    const isOutage = readsDraft && (wasKilled(result) || OUTAGE.test(result.output));
    return { ok: false, problem, excerpt: excerptOf(result.output), readsDraft, isOutage };
  } finally {
    await removeTree(workspace.dir);
  }
}

/** Turns the workspace into a template: what `setup` added stays, what it did to tracked files is undone. */
async function keepAsTemplate(
  { disk, base, confinement, paths }: Harness,
  name: string,
  workspace: Workspace,
  { manifests, reads }: { manifests: Changes; reads: Reads },
): Promise<Template> {
  for (const path of DOWNLOADS) await removeTree(join(workspace.dir, path));
  await mkdir(workspace.tmp);
  const { added, lost } = await workspace.differences();
  const written = manifests.files.length > 0 ? filesOf(added).filter(isLockfile) : [];
  const ignored = await ignoredPaths(base, written);
  const locks = written.filter((path) => !ignored.has(path) && added.get(`work/${path}`)?.kind === 'file');
  const lockfiles = await Promise.all(
    locks.map(async (path): Promise<[string, string]> => [path, await readFile(join(workspace.root, path), 'base64')]),
  );
  const made = madeBy(added, lost, manifests);
  const given = new Set([...manifests.files.map(({ path }) => path), ...locks].map((path) => `work/${path}`));
  const isRewritten = (path: string, now: Entry): boolean =>
    !isManifest(path) &&
    paths.kindOf(path.slice('work/'.length)).kind === 'free' &&
    writtenAtMs(now) !== writtenAtMs(lost.get(path));
  const isWritten = ([path, entry]: [string, Entry]): boolean =>
    entry.kind !== 'folder' &&
    !given.has(path) &&
    (!lost.has(path) || (!path.startsWith('work/.git/') && isRewritten(path, entry)));
  const ofSetup = { written: [...added].filter(isWritten).map(([path]) => path), reads };
  const record: SetupRecord = {
    lockfiles,
    made,
    ...(await baseBuildIn(base, workspace.dir, { added, lost }, ofSetup)),
  };
  if (record.reads.files.every(([path]) => isManifest(path) || path === INDEX))
    await removeTree(join(workspace.dir, NPM_CACHE));
  await writeFile(join(workspace.dir, RECORD), JSON.stringify(record));
  const lostFromTree = new Map([...lost].filter(([path]) => path.startsWith('work/')));
  await workspace.restore(outermost(lostFromTree));

  if (confinement.sandbox?.isolates || !(await namesItsPath(workspace, added))) {
    return { dir: await disk.cache.keep(name, workspace.dir), pinnedTo: null };
  }
  const template = { dir: disk.scratchPath(), pinnedTo: workspace.dir };
  await rename(workspace.dir, template.dir);
  disk.pinned.set(name, template);
  return template;
}

/** The outermost of what `setup` itself added, without lockfiles and empty folders. */
function madeBy(added: Listing, lost: Listing, manifests: Changes): string[] {
  const drafted = new Set(manifests.files.flatMap(({ path }) => [...ancestors(`work/${path}`), `work/${path}`]));
  const fresh = new Map(
    [...added].filter(([path]) => path.startsWith('work/') && !lost.has(path) && !drafted.has(path)),
  );
  const filled = new Set([...fresh.keys()].map((path) => dirname(path)));
  return outermost(fresh)
    .filter((path) => fresh.get(path)?.kind !== 'folder' || filled.has(path))
    .map((path) => path.slice('work/'.length))
    .filter((path) => !isManifest(path));
}

/**
 * Whether what `setup` made holds the workspace's absolute path, as a virtualenv does. Copied elsewhere, an editable
 * install would go on testing the tree that it was made in.
 */
async function namesItsPath({ dir, root }: Workspace, added: Listing): Promise<boolean> {
  for (const [path, { kind }] of added) {
    if (kind === 'link' && (await readlink(join(dir, path)).catch(() => '')).startsWith('/')) return true;
  }
  const mark = dir.split('/').slice(-2).join('/');
  const { exitCode } = await execa('grep', ['-rqsF', '--', mark, root], { stdio: 'ignore', reject: false });
  // Only 1 means that nothing matched. After an error, the safe answer is that the path is there.
  return exitCode !== 1;
}

async function readSetUp({ base }: Harness, template: Template, manifests: Changes): Promise<SetUp> {
  const { lockfiles, ...found } = JSON.parse(await readFile(join(template.dir, RECORD), 'utf8')) as SetupRecord;
  const blobs = new Map<string, Uint8Array>();
  const files = lockfiles.flatMap(([path, base64]): FileChange[] => {
    const content = Buffer.from(base64, 'base64');
    const blob = blobHash(base.store, content);
    blobs.set(blob, content);
    // A lockfile that `setup` left as the writer made it stays the writer's, and so is there in its next round.
    const before = manifests.files.find((change) => change.path === path)?.file ?? base.files.get(path);
    return before?.blob === blob ? [] : [{ path, file: { mode: '100644', blob }, fromSetup: true }];
  });
  return { ok: true, template, manifests, lockfiles: { files, blobs }, ...found };
}
