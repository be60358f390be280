import { readFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { runConfined } from '../commands/confine.js';
import { StepError } from '../common/errors.js';
import { isWithin } from '../common/paths.js';
import { queuedFor } from '../common/waits.js';
import { assertRoom } from '../disk/room.js';
import { type Entry, entryAt, isSameEntry } from '../disk/scan.js';
import type { Template, Workspace } from '../disk/workspace.js';
import { commitDraft } from '../git/commit-draft.js';
import type { CommandResult } from '../sandbox/command.js';
import type { Changes } from '../types/draft.js';
import { type RubricCommand, serversOf } from '../types/rubric.js';
import { excerptOf, exitProblem, FailureLines } from './outcome.js';
import { afterServers, withServers } from './serve.js';
import type { Harness } from './testbed.js';

/** A draft, ready to be laid over what `setup` made. */
export interface Tree {
  template: Template;
  changes: Changes;
  /** What takes the place of the output that `setup` built from the base's code. */
  build?: Build;
}

export interface Build {
  removed: string[];
  outputs: { path: string; from: string }[];
  /** Changes to the installed copies of the repository's own packages. */
  copies: Changes;
  /** Builds that could not be made again, and that the checks do without. */
  withheld: string[];
  /** Other output that could not be made again, and that stays as it is. */
  stale: string[];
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
    if (tree.build) await applyBuild(workspace, tree.build);
    await workspace.apply(tree.changes);
    await commitDraft(harness.base, workspace, tree.changes);
    return use(workspace);
  });
}

export async function applyBuild(workspace: Workspace, { removed, outputs, copies }: Build): Promise<void> {
  for (const path of removed) await workspace.setAside(path);
  for (const { path, from } of outputs) await workspace.copyIn(from, path);
  await workspace.apply(copies);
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
  const failures = new FailureLines();
  const start = (): Promise<CommandResult> =>
    runConfined(workspace, confinement, {
      purpose: 'check',
      shell: withServers(run, servers, ownLoopback),
      parts: [run, ...servers.map((server) => server.run)],
      readOnly: pinned.filter((path) => before.get(path)?.kind === 'file'),
      names: command.env,
      hasServers: servers.length > 0,
      onAnyLine: failures.add,
      timeoutMs,
      network,
      env,
    });
  const result = await withPorts(harness, ownLoopback ? [] : servers.map(({ ready }) => new URL(ready).port), start);

  throwIfKilled(result);
  const changed = pinned.find(hasChanged);
  const { neverReady, output: served } = await afterServers(workspace.tmp, servers);
  const badExit = exitProblem(result, command.expectExit ?? 0, timeoutMs);
  const fault =
    (changed ? `it changed the protected file ${changed}` : null) ??
    (neverReady ? `the server did not come up at ${neverReady.ready}` : null) ??
    (result.timedOut ? badExit : null);
  const { redact } = confinement;
  const log = result.output + redact(served);
  if (badExit) await assertRoom(disk.folder, log);
  const excerpt = redact(failures.appendTo(excerptOf(log))) + (badExit ? explainReadOnly(log, pinned) : '');
  return { result, log, excerpt, fault, badExit, rewrote: watched.filter(hasChanged) };
}

/** Locks each port while `work` runs on the machine's own loopback. Locking in sorted order prevents deadlock. */
function withPorts<T>(harness: Harness, ports: string[], work: () => Promise<T>): Promise<T> {
  const [first, ...rest] = [...new Set(ports)].toSorted();
  if (first === undefined) return work();
  const { disk, waits } = harness;
  return queuedFor(
    waits,
    'port',
    (next) => disk.inTurn(`port:${first}`, next),
    () => withPorts(harness, rest, work),
  );
}

/** A command that was killed from outside is a failure of the machine, and must not count against the draft. */
export function throwIfKilled({ exitCode, timedOut, output }: CommandResult): void {
  if (exitCode !== null || timedOut) return;
  const message = 'A command was killed from outside, perhaps for want of memory. That is no verdict on the draft.';
  throw new StepError({ kind: 'retry' }, message, excerptOf(output));
}

/** Explains an EROFS error on a protected file, which otherwise looks like a broken disk. */
export function explainReadOnly(output: string, pinned: string[]): string {
  const lines = output.match(/^.*(EROFS|Read-only file system).*$/gim) ?? [];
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
  for (const { path, file } of changes.files) {
    if (!file) all.delete(path);
    else if (paths.isReadOnly(path)) all.add(path);
  }
  const outside = (path: string): number => Number(!isWithin(path, confinement.dir));
  return [...all].toSorted((a, b) => outside(a) - outside(b));
}
