import { execFile } from 'node:child_process';
import { mkdir, readFile, readlink, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ancestors, type Changes, type FileChange, NO_CHANGES, only } from '../core/draft.js';
import { runConfined } from '../workspace/confine.js';
import { hashOf } from '../workspace/disk.js';
import { isLockfile, isManifest } from '../workspace/protection.js';
import { type Listing, removeTree } from '../workspace/scan.js';
import { filesOf, ignoredPaths } from '../workspace/snapshot.js';
import { blobHash } from '../workspace/store.js';
import { outermost, type Template, Workspace } from '../workspace/workspace.js';
import { excerptOf, exitProblem, type Failure } from './outcome.js';
import type { Log, Site } from './site.js';

export type SetUp =
  /** `lockfiles` is what `setup` made of a draft's changed manifests. */
  { ok: true; template: Template; lockfiles: Changes } | ({ ok: false } & Failure);

const TIMEOUT_MS = 30 * 60_000;
const LOCKFILES = 'lockfiles.json';
/** Downloads that no check reads, and that would be copied into every workspace. */
const DOWNLOADS = ['tmp', 'home/.npm/_cacache', 'home/.npm/_logs', 'home/.cache/pip'];

/**
 * Runs `setup` on the base with the draft's manifests, and nothing else of the draft: its output is shared
 * between rounds and loops, so no round's code may have a hand in it.
 */
export async function setUp(site: Site, draft: Changes, log: Log): Promise<SetUp> {
  const { disk, base, rubric, confinement } = site;
  const shell = rubric.setup;
  if (shell === null) return { ok: true, template: base.template, lockfiles: NO_CHANGES };
  const manifests = only(draft, ({ path, fromSetup }) => !fromSetup && isManifest(path));
  const { dir, sandboxed, readable, env } = confinement;
  const name = `${base.key}-${hashOf(shell, manifests.files, dir, sandboxed, readable, env.HOME, process.version)}-setup`;

  return disk.inTurn(name, async () => {
    const found = await disk.find(name);
    const known = found ? { dir: found, pinnedTo: null } : disk.pinned.get(name);
    if (known) return finished(site, known);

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
      return await finished(site, await keep(site, name, workspace, manifests.files.length > 0));
    } finally {
      await removeTree(workspace.dir);
    }
  });
}

/** Turns the workspace into a template: what `setup` added stays, what it did to tracked files is undone. */
async function keep(
  { disk, base, confinement }: Site,
  name: string,
  workspace: Workspace,
  forDraft: boolean,
): Promise<Template> {
  for (const path of DOWNLOADS) await removeTree(join(workspace.dir, path));
  await mkdir(workspace.tmp);
  const { added, lost } = await workspace.differences();
  const written = forDraft ? filesOf(added).filter(isLockfile) : [];
  const ignored = await ignoredPaths(base, written);
  const locks = written.filter((path) => !ignored.has(path) && added.get(`work/${path}`)?.kind === 'file');
  const contents = await Promise.all(
    locks.map(async (path) => [path, await readFile(join(workspace.root, path), 'base64')]),
  );
  await writeFile(join(workspace.dir, LOCKFILES), JSON.stringify(contents));
  await workspace.restore(outermost(lost).filter((path) => ancestors(path)[0] === 'work'));

  if (confinement.sandboxed || !(await namesItsPath(workspace, added))) {
    return { dir: await disk.keep(name, workspace.dir), pinnedTo: null };
  }
  const template = { dir: disk.scratchPath(), pinnedTo: workspace.dir };
  await rename(workspace.dir, template.dir);
  disk.pinned.set(name, template);
  return template;
}

/** A virtualenv does. Copied elsewhere, an editable install would go on testing the tree that it was made in. */
async function namesItsPath({ dir, root }: Workspace, added: Listing): Promise<boolean> {
  for (const [path, { kind }] of added) {
    if (kind === 'link' && (await readlink(join(dir, path)).catch(() => '')).startsWith('/')) return true;
  }
  const mark = dir.split('/').slice(-2).join('/');
  return new Promise((resolve) => execFile('grep', ['-rqsF', '--', mark, root], (error) => resolve(error?.code !== 1)));
}

async function finished({ base }: Site, template: Template): Promise<SetUp> {
  const saved = JSON.parse(await readFile(join(template.dir, LOCKFILES), 'utf8')) as [string, string][];
  const blobs = new Map<string, Uint8Array>();
  const files = saved.flatMap(([path, base64]): FileChange[] => {
    const content = Buffer.from(base64, 'base64');
    const blob = blobHash(base.store, content);
    blobs.set(blob, content);
    return base.files.get(path)?.blob === blob ? [] : [{ path, file: { mode: '100644', blob }, fromSetup: true }];
  });
  return { ok: true, template, lockfiles: { files, blobs } };
}
