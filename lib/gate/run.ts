import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import type { CommandResult } from '../commands/command.js';
import { runConfined } from '../commands/confine.js';
import { redactor } from '../commands/secrets.js';
import { LIMITS } from '../common/limits.js';
import { entryAt, readPlainFile } from '../disk/scan.js';
import type { Template, Workspace } from '../disk/workspace.js';
import { commitDraft } from '../git/commit-draft.js';
import type { Changes } from '../types/draft.js';
import type { RubricCommand } from '../types/rubric.js';
import { excerptOf, exitProblem, FailureLines } from './outcome.js';
import { READY_MARK, SERVER_LOG, withServer } from './serve.js';
import type { Testbed } from './testbed.js';

/** A draft, ready to be laid over what `setup` made. */
export interface Tree {
  template: Template;
  changes: Changes;
}

export interface Run {
  result: CommandResult;
  /** The command's output and, after it, the server's. */
  log: string;
  excerpt: string;
  problem: string | null;
}

/** Lends a clean workspace of the draft. Each command gets its own, so none sees what another left. */
export function withTree<T>(testbed: Testbed, tree: Tree, use: (workspace: Workspace) => Promise<T>): Promise<T> {
  return testbed.disk.withWorkspace(tree.template, async (workspace) => {
    await workspace.apply(tree.changes);
    await commitDraft(testbed.base, workspace, tree.changes);
    return use(workspace);
  });
}

/** Runs a check or the capture with its `files` in place, and sees to it that protected files stay as they are. */
export async function runRubricCommand(
  testbed: Testbed,
  workspace: Workspace,
  command: RubricCommand & { expectExit?: number },
  { guarded, env }: { guarded: string[]; env?: Record<string, string> },
): Promise<Run> {
  const { confinement, rubric, disk } = testbed;
  const own = command.files.map((name) => [posix.join(confinement.dir, '.rubric', name), name] as const);
  for (const [path, name] of own) await workspace.put(path, Buffer.from(rubric.files[name] ?? '', 'base64'), '100755');
  const before = new Map([...own.map(([path]) => path), ...guarded].map((p) => [p, entryAt(join(workspace.root, p))]));

  const { run, serve, network, timeoutMs } = command;
  const ownLoopback = confinement.sandboxed && !network;
  const failures = new FailureLines();
  const start = (): Promise<CommandResult> =>
    runConfined(workspace, confinement, {
      purpose: 'check',
      shell: serve ? withServer(run, serve, ownLoopback) : run,
      parts: [run, ...(serve ? [serve.run] : [])],
      readOnly: [...before].flatMap(([path, entry]) => (entry?.kind === 'file' ? [path] : [])),
      names: command.env,
      onAnyLine: failures.add,
      timeoutMs,
      network,
      env,
    });
  const result = await (serve && !ownLoopback ? disk.inTurn(`port:${new URL(serve.ready).port}`, start) : start());

  const changed = [...before].find(([path, entry]) => entryAt(join(workspace.root, path))?.stamp !== entry?.stamp);
  const neverReady = serve && !existsSync(join(workspace.tmp, READY_MARK));
  const problem =
    (changed ? `it changed the protected file ${changed[0]}` : null) ??
    (neverReady ? `the server did not come up at ${serve.ready}` : null) ??
    exitProblem(result, command.expectExit ?? 0, timeoutMs);
  const redact = redactor(confinement.env);
  const served = serve && (await readPlainFile(join(workspace.tmp, SERVER_LOG), LIMITS.logBytes))?.toString();
  const log = served ? `${result.output}\nThe server's output:\n${redact(served)}` : result.output;
  return { result, log, problem, excerpt: redact(failures.appendTo(excerptOf(log))) };
}

/** The base's protected files, those in the folder of the work first. */
export function guardedFiles({ base, protection, confinement }: Testbed, changes: Changes): string[] {
  const changed = new Set(changes.files.map(({ path }) => path));
  const all = [...base.files.keys()].filter((path) => !changed.has(path) && protection(path) !== null);
  const outside = (path: string): number => Number(!path.startsWith(confinement.dir));
  return all.toSorted((a, b) => outside(a) - outside(b));
}
