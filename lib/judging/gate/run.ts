import { existsSync, readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { LIMITS } from '../../common/limits.js';
import { packagePath } from '../../common/package.js';
import { isWithin } from '../../common/paths.js';
import { formatDuration, shellQuote } from '../../common/text.js';
import { queuedFor } from '../../common/waits.js';
import { type RubricCommand, type Server, serversOf, visibleChecks } from '../../rubric/rubric.js';
import { type ConfinedCommand, runConfined } from '../../workspace/commands/confine.js';
import { stoppingAtFailure } from '../../workspace/commands/shell.js';
import { assertRoom } from '../../workspace/disk/disk.js';
import { type Entry, entryAt, isSameEntry, readPlainFile, scan } from '../../workspace/disk/scan.js';
import type { Template, Workspace } from '../../workspace/disk/workspace.js';
import { type Changes, only } from '../../workspace/draft.js';
import { IDENTITY } from '../../workspace/git/base.js';
import { commitDraft } from '../../workspace/git/tree.js';
import type { CommandResult } from '../../workspace/sandbox/command.js';
import type { Harness } from './harness.js';
import { excerptOf, exitProblem, FailureLines, throwIfKilled } from './outcome.js';

// Runs a command on a clean copy of a draft: a check with its servers, or an agent's shell command.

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

/** Marker and log files in the temp folder. If a server's `ready` file is missing, the command never ran. */
const fileOf = (nth: number, what: 'ready' | 'failed' | 'log'): string => `.countersign-serve-${nth}.${what}`;

const BASH = 'bash --norc --noprofile -o pipefail -c';

/** One script that starts each server and then the command, so that they share a sandbox and stop together. */
function withServers(run: string, servers: Server[], ownLoopback: boolean): string {
  if (servers.length === 0) return stoppingAtFailure(run);
  const starts = servers.flatMap((server, nth) => {
    const probe = probeCommand(server.ready);
    const [ready, failed, log] = (['ready', 'failed', 'log'] as const).map((what) => `"$TMPDIR/${fileOf(nth, what)}"`);
    // Somebody else's server on that port would be judged in place of the draft's.
    const portIsFree = `${probe} || { echo 'Something else already answers at' ${shellQuote(server.ready)}; exit 1; }`;
    return [
      ...(ownLoopback ? [] : [portIsFree]),
      `( ${BASH} ${shellQuote(stoppingAtFailure(server.run))} || : >${failed} ) >${log} 2>&1 </dev/null &`,
      `${probe} ${failed} || exit 1`,
      `: >${ready}`,
    ];
  });
  return [...starts, `exec ${BASH} ${shellQuote(stoppingAtFailure(run))}`].join('\n');
}

function probeCommand(url: string): string {
  const program = readFileSync(packagePath('dist/lib/judging/gate/probe-server-main.js'), 'utf8');
  return [process.execPath, '--input-type=module', '-e', program, url].map(shellQuote).join(' ');
}

/** What the script left in its temp folder: the first server that never answered, and the output of all. */
async function afterServers(tmp: string, servers: Server[]): Promise<{ neverReady?: Server; output: string }> {
  let output = '';
  for (const [nth, { ready }] of servers.entries()) {
    const said = (await readPlainFile(join(tmp, fileOf(nth, 'log')), LIMITS.logBytes))?.toString();
    if (said) output += `\nThe server's output${servers.length > 1 ? ` (${ready})` : ''}:\n${said}`;
  }
  return { neverReady: servers.find((_server, nth) => !existsSync(join(tmp, fileOf(nth, 'ready')))), output };
}

/** Where `setup` usually puts a project's own programs. */
const PROGRAM_FOLDERS = ['.venv/bin', '.tools/bin', 'node_modules/.bin'];

/** Runs a command that a model has written, confined as a check is. */
export function runShell(
  harness: Harness,
  workspace: Workspace,
  command: Pick<ConfinedCommand, 'shell' | 'timeoutMs' | 'network' | 'names'>,
): Promise<CommandResult> {
  // An agent is told of paths from the root, whichever folder its work is in.
  const fromRoot = { ...harness.confinement, dir: '' };
  return runConfined(workspace, fromRoot, {
    ...command,
    purpose: 'check',
    shell: withProjectPrograms(command.shell, harness.confinement.dir),
    env: IDENTITY,
    // The sandbox mounts scripts that `parts` names by absolute path. Use the owner's checks here, so that a model
    // cannot choose what is mounted.
    parts: visibleChecks(harness.rubric).map(({ run }) => run),
  });
}

/** Puts the project's own programs on PATH, since its instructions say `pytest` and assume an active environment. */
function withProjectPrograms(shell: string, dir: string): string {
  const roots = [...new Set([dir, ''])];
  const folders = roots.flatMap((root) => PROGRAM_FOLDERS.map((folder) => posix.join(root, folder)));
  const entries = folders.map((folder) => `"$PWD"/${shellQuote(folder)}`);
  return `PATH=${entries.join(':')}:$PATH; ${shell}`;
}

/** How a command went, for the model that asked for it. */
export function describeRun(result: CommandResult, timeoutMs: number): string {
  const output = stripVTControlCharacters(result.output).trimEnd();
  return `${endingOf(result, timeoutMs)}\n${output === '' ? '(no output)' : output}`;
}

function endingOf({ timedOut, exitCode }: CommandResult, timeoutMs: number): string {
  if (timedOut) return `The command timed out after ${formatDuration(timeoutMs)}, and was stopped.`;
  return exitCode === null ? 'The command was killed by a signal.' : `Exit code ${exitCode}.`;
}
