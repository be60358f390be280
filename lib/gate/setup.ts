import { execFile } from 'node:child_process';
import { mkdir, readFile, readlink, rename, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { runConfined } from '../commands/confine.js';
import { ancestors, isWithin } from '../common/paths.js';
import { hashOf } from '../disk/disk.js';
import { type Listing, removeTree } from '../disk/scan.js';
import { outermost, type Template, Workspace } from '../disk/workspace.js';
import { filesOf, ignoredPaths } from '../drafts/snapshot.js';
import { blobHash } from '../git/store.js';
import { isLockfile, isManifest, isSource } from '../paths/protection.js';
import { type Changes, type FileChange, NO_CHANGES, only } from '../types/draft.js';
import { excerptOf, exitProblem, type Failure } from './outcome.js';
import type { Log, Testbed } from './testbed.js';

export type SetUp =
  /** `lockfiles` is what `setup` made of a draft's changed manifests. `made` names what else it added to the tree. */
  { ok: true; template: Template; lockfiles: Changes; made: string[] } | ({ ok: false } & Failure);

interface SetupRecord {
  lockfiles: [path: string, base64: string][];
  made: string[];
}

const TIMEOUT_MS = 30 * 60_000;
const RECORD = 'setup.json';
/** Downloads that no check reads, and that would be copied into every workspace. */
const DOWNLOADS = ['tmp', 'home/.npm/_cacache', 'home/.npm/_logs', 'home/.cache/pip'];

/**
 * Runs `setup` on the base with the draft's manifests. Its output is shared between rounds and loops, so whatever
 * of a draft has a hand in it is part of the key that it is cached under.
 */
export async function setUp(testbed: Testbed, draft: Changes, log: Log): Promise<SetUp> {
  const { base, rubric } = testbed;
  if (rubric.setup === null) return { ok: true, template: base.template, lockfiles: NO_CHANGES, made: [] };
  // A package that the draft adds cannot be installed from its manifest alone.
  const isNewPackage = ({ path }: FileChange): boolean =>
    readsAsManifest(testbed, path) && !isLockfile(path) && !base.files.has(path);
  const packages = draft.files.filter(isNewPackage).map(({ path }) => dirname(path));
  const isPart = (path: string): boolean => !base.files.has(path) && packages.some((folder) => isWithin(path, folder));
  const manifests = only(
    draft,
    ({ path, fromSetup }) => !fromSetup && (readsAsManifest(testbed, path) || isPart(path)),
  );
  return setUpWith(testbed, rubric.setup, manifests, log);
}

export function readsAsManifest({ base, confinement }: Testbed, path: string): boolean {
  return isManifest(path) && !isSource(base, confinement.dir, path);
}

function setUpWith(testbed: Testbed, shell: string, manifests: Changes, log: Log): Promise<SetUp> {
  const { disk, base, confinement } = testbed;
  const { dir, sandboxed, readable, env } = confinement;
  const name = `${base.key}-${hashOf(RECORD, shell, manifests.files, dir, sandboxed, readable, env.HOME, process.version)}-setup`;

  return disk.inTurn(name, async () => {
    const found = await disk.find(name);
    const known = found ? { dir: found, pinnedTo: null } : disk.pinned.get(name);
    if (known) return finished(testbed, known, manifests);

    const workspace = await Workspace.create(disk.scratchPath(), base.template);
    try {
      await workspace.apply(manifests);
      const result = await runConfined(workspace, confinement, {
        purpose: 'setup',
        shell,
        timeoutMs: TIMEOUT_MS,
        network: true,
      });
      await log('setup', `$ ${shell}\n${result.output}`);
      const problem = exitProblem(result, 0, TIMEOUT_MS);
      if (problem) return { ok: false, problem, excerpt: excerptOf(result.output) };
      return await finished(testbed, await keep(testbed, name, workspace, manifests), manifests);
    } finally {
      await removeTree(workspace.dir);
    }
  });
}

/** Turns the workspace into a template: what `setup` added stays, what it did to tracked files is undone. */
async function keep(
  { disk, base, confinement }: Testbed,
  name: string,
  workspace: Workspace,
  manifests: Changes,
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
  const record: SetupRecord = { lockfiles, made: madeBy(added, lost, manifests) };
  await writeFile(join(workspace.dir, RECORD), JSON.stringify(record));
  await workspace.restore(outermost(lost).filter((path) => ancestors(path)[0] === 'work'));

  if (confinement.sandboxed || !(await namesItsPath(workspace, added))) {
    return { dir: await disk.keep(name, workspace.dir), pinnedTo: null };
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

/** A virtualenv does. Copied elsewhere, an editable install would go on testing the tree that it was made in. */
async function namesItsPath({ dir, root }: Workspace, added: Listing): Promise<boolean> {
  for (const [path, { kind }] of added) {
    if (kind === 'link' && (await readlink(join(dir, path)).catch(() => '')).startsWith('/')) return true;
  }
  const mark = dir.split('/').slice(-2).join('/');
  return new Promise((resolve) => execFile('grep', ['-rqsF', '--', mark, root], (error) => resolve(error?.code !== 1)));
}

async function finished({ base }: Testbed, template: Template, manifests: Changes): Promise<SetUp> {
  const { lockfiles, made } = JSON.parse(await readFile(join(template.dir, RECORD), 'utf8')) as SetupRecord;
  const blobs = new Map<string, Uint8Array>();
  const files = lockfiles.flatMap(([path, base64]): FileChange[] => {
    const content = Buffer.from(base64, 'base64');
    const blob = blobHash(base.store, content);
    blobs.set(blob, content);
    // A lockfile that `setup` left as the writer made it stays the writer's, and so is there in its next round.
    const before = manifests.files.find((change) => change.path === path)?.file ?? base.files.get(path);
    return before?.blob === blob ? [] : [{ path, file: { mode: '100644', blob }, fromSetup: true }];
  });
  return { ok: true, template, lockfiles: { files, blobs }, made };
}
