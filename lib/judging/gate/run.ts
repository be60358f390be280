import { readFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { isWithin } from '../../common/paths.js';
import { type RubricCommand, serversOf } from '../../rubric/rubric.js';
import { runConfined } from '../../workspace/commands/confine.js';
import { assertRoom } from '../../workspace/disk/room.js';
import { type Entry, entryAt, isSameEntry, scan } from '../../workspace/disk/scan.js';
import type { Template, Workspace } from '../../workspace/disk/workspace.js';
import { type Changes, only } from '../../workspace/draft.js';
import { commitDraft } from '../../workspace/git/tree.js';
import type { CommandResult } from '../../workspace/sandbox/command.js';
import type { Harness } from './harness.js';
import { excerptOf, exitProblem, FailureLines, throwIfKilled } from './outcome.js';
import { afterServers, withPorts, withServers } from './servers.js';

// Runs a rubric's command on a clean copy of a draft.

/** A draft, ready to be laid over what `setup` made. */
export interface Tree {
  template: Template;
  changes: Changes;
  /** What takes the place of the output that `setup` built from the base's code. */
  build?: Build;
  /** Files that the draft lacks, and that a check may make. */
  expected?: string[];
}

/** Its paths are relative to the workspace, as in `work/dist`. */
export interface Build {
  removed: string[];
  spoiled?: string[];
  outputs: { path: string; from: string }[];
  /** Changes to the installed copies of the repository's own packages. */
  copies: Changes;
  stale?: Stale;
}

/** What `setup` made after it had read these files of the base, and cannot make again for the draft. */
export interface Stale {
  /** Empty where it has written nothing that can be seen. */
  outputs: string[];
  sources: string[];
}

export interface Run {
  result: CommandResult;
  /** The command's output and, after it, the server's. */
  log: string;
  excerpt: string;
  /** What went wrong apart from the exit code. */
  fault: string | null;
  badExit: string | null;
  /** The files among `watched` that it changed. */
  rewrote: string[];
}

/** Calls `use` with a clean workspace of the draft. Each command gets its own, so none sees another's files. */
export function withTree<T>(harness: Harness, tree: Tree, use: (workspace: Workspace) => Promise<T>): Promise<T> {
  return harness.disk.withWorkspace(tree.template, async (workspace) => {
    const { build, changes } = tree;
    if (build) await applyBuild(workspace, build);
    // Where `setup` rewrites a tracked file, its version is the one that a fresh checkout would test.
    const rewritten = new Set([...(build?.removed ?? []), ...(build?.spoiled ?? [])]);
    await workspace.apply(only(changes, ({ path }) => !rewritten.has(`work/${path}`)));
    await commitDraft(harness.base, workspace, changes);
    return use(workspace);
  });
}

export async function applyBuild(
  workspace: Workspace,
  { removed, spoiled = [], outputs, copies }: Build,
): Promise<void> {
  const files = [...(await scan(workspace.dir, spoiled))].filter(([, { kind }]) => kind === 'file');
  await workspace.apply(copies);
  for (const path of [...removed, ...spoiled]) await workspace.setAside(path);
  for (const { path, from } of outputs) await workspace.copyIn(from, path);
  for (const [path] of files) await workspace.spoil(path);
}

/** Runs a check or the capture with its `files` in place, and sees to it that the `readOnly` files stay as they are. */
export async function runRubricCommand(
  harness: Harness,
  workspace: Workspace,
  command: RubricCommand & { expectExit?: number },
  { readOnly, watched = [], env }: { readOnly: string[]; watched?: string[]; env?: Record<string, string> },
): Promise<Run> {
  const { confinement, rubric, disk } = harness;
  for (const { path, from, isExecutable } of harness.copies)
    await workspace.put(path, await readFile(from), isExecutable ? '100755' : '100644');
  const own = command.files.map((name) => [posix.join(confinement.dir, '.rubric', name), name] as const);
  for (const [path, name] of own) await workspace.put(path, Buffer.from(rubric.files[name] ?? '', 'base64'), '100755');
  const entryOf = (path: string): Entry | null => entryAt(join(workspace.root, path));
  const pinned = [...own.map(([path]) => path), ...readOnly];
  const before = new Map([...pinned, ...watched].map((path) => [path, entryOf(path)]));
  const hasChanged = (path: string): boolean => !isSameEntry(entryOf(path), before.get(path));

  const { run, network, timeoutMs } = command;
  const servers = serversOf(command);
  const ownLoopback = confinement.sandbox?.isolates === true && !network;
  const { redact } = confinement;
  const failures = new FailureLines();
  const start = (): Promise<CommandResult> =>
    runConfined(workspace, confinement, {
      purpose: 'check',
      shell: withServers(run, servers, ownLoopback),
      parts: [run, ...servers.map((server) => server.run)],
      readOnly: pinned.filter((path) => before.get(path)?.kind === 'file'),
      names: command.env,
      hasServers: servers.length > 0,
      // Redacted before it is cut, since half a secret would not be recognised.
      onAnyLine: (line) => failures.add(redact(line)),
      timeoutMs,
      network,
      env,
    });
  const result = await withPorts(harness, ownLoopback ? [] : servers.map(({ ready }) => new URL(ready).port), start);

  if (result.exitCode !== command.expectExit) throwIfKilled(result);
  const changed = pinned.find(hasChanged);
  const { neverReady, output: served } = await afterServers(workspace.tmp, servers);
  const badExit = exitProblem(result, command.expectExit ?? 0, timeoutMs);
  const fault =
    (changed ? `it changed the protected file ${changed}` : null) ??
    (neverReady ? `the server did not come up at ${neverReady.ready}` : null) ??
    (result.timedOut ? badExit : null);
  const log = result.output + redact(served);
  if (badExit) await assertRoom(disk.folder, log);
  const excerpt = redact(failures.appendTo(excerptOf(log))) + (badExit ? explainReadOnly(log, pinned) : '');
  return { result, log, excerpt, fault, badExit, rewrote: watched.filter(hasChanged) };
}

/** Explains an EROFS error on a protected file, which otherwise looks like a broken disk. */
export function explainReadOnly(output: string, pinned: string[]): string {
  const lines = output.match(/^.*(EROFS|Read-only file system).*$/gim) ?? [];
  if (lines.length === 0) return '';
  const isNamed = (name: string): boolean => lines.some((line) => line.includes(name));
  // A monorepo has many a package.json, so the longest path that is spelled out is the best guess.
  const spelledOut = pinned.filter(isNamed).toSorted((a, b) => b.length - a.length);
  const path = spelledOut[0] ?? pinned.find((one) => isNamed(posix.basename(one)));
  if (path === undefined) return '';
  const remedy = `If the check has to write it, an owner can put '!${path}' under \`protect\` in the rubric.`;
  return `\n${path} is read-only in a check, so that the code under test cannot change what judges it. ${remedy}`;
}

/** The files of a tree that a check has to leave as they are, those in the folder of the work first. */
export function readOnlyFiles({ base, paths, confinement }: Harness, changes: Changes): string[] {
  const all = new Set([...base.files.keys()].filter((path) => paths.isReadOnly(path)));
  const kinds = paths.kindsOf(changes);
  for (const { path, file } of changes.files) {
    if (!file) all.delete(path);
    else if (paths.isReadOnly(path) || kinds.get(path)?.kind === 'guarded') all.add(path);
  }
  const outside = (path: string): number => Number(!isWithin(path, confinement.dir));
  return [...all].toSorted((a, b) => outside(a) - outside(b));
}
