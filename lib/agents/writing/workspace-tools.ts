import { isDeepStrictEqual } from 'node:util';
import { plural } from '../../common/text.js';
import { describeRun, runShell } from '../../judging/gate/agent-shell.js';
import { runGate } from '../../judging/gate/gate.js';
import type { Harness } from '../../judging/gate/harness.js';
import { prepare, type Prepared } from '../../judging/gate/prepare.js';
import { verdictWithoutRun } from '../../judging/gate/without-run.js';
import { ScratchCopies, stillShown } from '../../judging/proofs.js';
import { asCheckedOut, runnablePart, type SortedWrite, sortWrite } from '../../judging/sort-write.js';
import type { Baselines } from '../../judging/verdicts/baseline.js';
import { titleOf } from '../../judging/verdicts/defects.js';
import { findingsOf } from '../../judging/verdicts/findings.js';
import { type CheckResult, type Defect, type GateVerdict, retiredBy } from '../../judging/verdicts/verdict.js';
import { visibleChecks } from '../../rubric/rubric.js';
import type { Workspace } from '../../workspace/disk/workspace.js';
import { areSameChanges, type Permissions } from '../../workspace/draft.js';
import type { WorkspaceTools } from '../agent.js';
import { AGENTS } from '../registry.js';
import type { Checkpoints } from './checkpoints.js';
import type { Work, WorkingCopy } from './working-copy.js';

// What a writer's `run` and `check` tools do.

const LOST_FILES =
  '[Your work was interrupted and restored. Some ignored or temporary files were too many to keep, so run any build again.]\n';
/** A command that begins at the last moment still gets this long. */
const MIN_TIMEOUT_MS = 1000;

interface WorkspaceToolsOptions {
  checkpoints: Checkpoints;
  permissions: Permissions;
  baselines: () => Promise<Baselines>;
  /** Earlier findings, each with a proof that the draft has to pass. */
  proven: Defect[];
  stepTimeoutMs: number;
  beforeCommand(): Promise<void>;
  afterCheck(preview: Preview): void;
}

/** What a writer's `check` has found. */
export interface Preview {
  work: Work;
  sorted: SortedWrite;
  prepared: Prepared;
  verdict: GateVerdict;
}

/** Whether it has passed all that the gate would run. */
export function standsForGate(harness: Harness, { work, sorted, verdict }: Preview): boolean {
  const isPlain = sorted.asksFirst.length === 0 && verdictWithoutRun(harness, work.changes) === null;
  return verdict.passed && isPlain && !harness.rubric.checks.some(({ hidden }) => hidden);
}

export function isLeftAsChecked(checked: Work, left: Pick<Work, 'changes' | 'ignoredWork'>): boolean {
  return (
    areSameChanges(checked.changes.files, left.changes.files) &&
    isDeepStrictEqual(checked.ignoredWork, left.ignoredWork)
  );
}

/** The commands that a writer can run during one attempt. */
export function workspaceToolsOf(
  harness: Harness,
  workingCopy: WorkingCopy,
  options: WorkspaceToolsOptions,
): WorkspaceTools {
  const { checkpoints, permissions, proven } = options;
  const deadlineMs = Date.now() + options.stepTimeoutMs;
  const notices = checkpoints.isIncomplete ? [LOST_FILES] : [];

  async function run(command: string, wantedMs: number): Promise<string> {
    await options.beforeCommand();
    const timeoutMs = Math.max(MIN_TIMEOUT_MS, Math.min(wantedMs, deadlineMs - Date.now()));
    return (notices.pop() ?? '') + (await runInShell(harness, workingCopy.workspace, command, timeoutMs));
  }

  async function check(): Promise<string> {
    await options.beforeCommand();
    const work = await workingCopy.read(await workingCopy.workspace.differences());
    const preview = await previewGate(harness, work, permissions, await options.baselines());
    const description = await describePreview(harness, preview, proven);
    options.afterCheck(preview);
    return description;
  }

  return {
    run,
    hasNetwork: shellHasNetwork(harness),
    check: hasVisibleGate(harness) || proven.length > 0 ? check : null,
    editedPaths: () => checkpoints.editedPaths(),
  };
}

/** A check may list a model's login under `env`, but a writer's command never gets one. */
function isModelLogin(name: string): boolean {
  return Object.values(AGENTS).some(({ prefixes }) => prefixes.some((prefix) => name.startsWith(prefix)));
}

function shellHasNetwork({ confinement, rubric }: Harness): boolean {
  return !confinement.sandbox || visibleChecks(rubric).some(({ network }) => network);
}

/** Runs a writer's command with the rights of the visible checks, and says how it went. */
async function runInShell(harness: Harness, workspace: Workspace, shell: string, timeoutMs: number): Promise<string> {
  const given = visibleChecks(harness.rubric).flatMap(({ env }) => env);
  const names = given.filter((name) => !isModelLogin(name));
  const result = await runShell(harness, workspace, { shell, timeoutMs, names, network: shellHasNetwork(harness) });
  return describeRun(result, timeoutMs);
}

const LISTED = 30;

function hasVisibleGate({ rubric }: Harness): boolean {
  return visibleChecks(rubric).length > 0 || rubric.schema !== null;
}

const unlogged = (): void => undefined;

/** Runs the gate on a writer's work so far, without the hidden checks. Nothing is stored. */
async function previewGate(
  harness: Harness,
  work: Work,
  permissions: Permissions,
  baselines: Baselines,
): Promise<Preview> {
  const visible = { ...harness, rubric: { ...harness.rubric, checks: visibleChecks(harness.rubric) } };
  const sorted = sortWrite(harness, await asCheckedOut(harness, work.changes, permissions), permissions);
  const prepared = await prepare(visible, runnablePart(sorted), unlogged);
  const { verdict } = await runGate(visible, prepared, baselines, unlogged, work.ignoredWork);
  return { work, sorted, prepared, verdict };
}

async function describePreview(harness: Harness, preview: Preview, proven: Defect[]): Promise<string> {
  const { work, sorted, prepared, verdict } = preview;
  const { dropped, unseen, asksFirst } = sorted;
  const withReason = ({ path, reason }: { path: string; reason: string }): string => `${path}: ${reason}`;
  const retired = retiredBy(verdict).map(({ id, why }) => `${id}: ${why}`);
  const excluded = work.ignored.map((path) => `${path}: the base's .gitignore excludes it, or it is compiled`);
  const paragraphs = [
    verdict.checks.map(resultLine).join('\n'),
    listed(
      'Your work changes these files:',
      prepared.changes.files.map(({ path }) => path),
    ),
    listed('These guarded changes were not run, since a person has to allow them first:', asksFirst.map(withReason)),
    listed(
      'These guarded changes were run, and a person has to allow them at the end:',
      unseen.filter((one) => !asksFirst.includes(one)).map(withReason),
    ),
    listed('These would be left out of the draft:', [
      ...[...dropped, ...prepared.dropped].map(withReason),
      ...excluded,
    ]),
    listed('These tests would be retired, which is accepted only where the task calls for it:', retired),
    listed(
      'A person would have to decide on these:',
      (verdict.doubts ?? []).map(({ text }) => text),
    ),
    ...failures(verdict),
    ...(prepared.tree ? await proofResults(new ScratchCopies(harness, prepared.changes, unlogged), proven) : []),
  ];
  return paragraphs.filter((text) => text !== '').join('\n\n');
}

async function proofResults(copies: ScratchCopies, proven: Defect[]): Promise<string[]> {
  const results: string[] = [];
  for (const defect of proven) {
    const shown = await stillShown(defect, [defect], copies);
    const name = `The proof of the finding ${JSON.stringify(titleOf(defect))}`;
    results.push(shown ? `${name} FAILS:\n${shown.proofOutput}` : `${name} passes.`);
  }
  return results;
}

function resultLine({ name, passed, tests }: CheckResult): string {
  const counts = tests
    ? ` (${plural(tests.passed, 'test')} passed, ${tests.failed} failed, ${tests.skipped} skipped)`
    : '';
  return `${name}: ${passed ? 'passed' : 'FAILED'}${counts}`;
}

function failures(gate: GateVerdict): string[] {
  return findingsOf({ gate }).flatMap(({ forWriter }) => forWriter ?? []);
}

function listed(lead: string, entries: string[]): string {
  if (entries.length === 0) return '';
  const more = entries.length > LISTED ? [`… and ${entries.length - LISTED} more`] : [];
  return [lead, ...[...entries.slice(0, LISTED), ...more].map((entry) => `- ${entry}`)].join('\n');
}
