import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { InputError, ServiceError, StepError } from '../lib/common/errors.js';
import { isWithin } from '../lib/common/paths.js';
import { findCopies } from '../lib/judging/gate/copies.js';
import { type Harness, type Log, openHarness } from '../lib/judging/gate/harness.js';
import { uncountedWarning } from '../lib/judging/gate/if-base-passes.js';
import { judgeDraft } from '../lib/judging/judge.js';
import { type CheckResult, type GateVerdict, scoreGate } from '../lib/judging/verdicts/verdict.js';
import { assertNoOmissions } from '../lib/rubric/parser/parse.js';
import type { Check } from '../lib/rubric/rubric.js';
import { FROM_THE_BASE } from '../lib/spec/contract.js';
import type { SandboxKind, SandboxMode } from '../lib/spec/spec.js';
import { Disk } from '../lib/workspace/disk/disk.js';
import { entryAt } from '../lib/workspace/disk/scan.js';
import { type Changes, NO_CHANGES } from '../lib/workspace/draft.js';
import { readChanges } from '../lib/workspace/drafts/snapshot.js';
import type { Base } from '../lib/workspace/git/base.js';
import { uncommittedPaths } from '../lib/workspace/git/repository.js';
import { assertSandbox, findSandbox } from '../lib/workspace/sandbox/find.js';
import type { Progress } from '../stack/control.js';
import { readSettings } from '../stack/settings.js';
import { chooseRubric, type RubricOptions } from './choose-rubric.js';
import { filterWarning } from './differences.js';
import { openWorkingTree, type SourceOptions } from './source.js';
import { readDefaults, withDefaults } from './spec.js';

export interface CheckOptions extends RubricOptions, Omit<SourceOptions, 'base'> {
  /** A commit to check, in place of the working tree. */
  ref?: string;
  sandbox?: SandboxMode;
}

export interface CheckReport {
  score: number | null;
  threshold: number;
  gate: 'passed' | 'failed';
  gaps: string[];
  /** `output` is a failing command's. */
  checks: (Omit<CheckResult, 'excerpt'> & { output: string })[];
  setup: { problem: string; output: string } | null;
  sandbox: SandboxKind | 'none';
  warnings: string[];
}

export interface Here {
  env: NodeJS.ProcessEnv;
  cwd: string;
  signal: AbortSignal;
  progress?: Progress;
}

const NO_CHECKS = 'No check was found, so nothing was run. Name one with --check, or in the rubric.';

/** Runs the gate once, as a loop would, on a copy. It needs no stack and no model. */
export async function check(asked: CheckOptions, { env, cwd, signal, progress }: Here): Promise<CheckReport> {
  const { ref } = asked;
  const disk = new Disk(readSettings(env).home);
  try {
    const asAsked = await openWorkingTree({ ...asked, base: ref }, cwd, disk);
    const defaults = await readDefaults({ open: asAsked, target: null });
    const { options } = withDefaults(asked, defaults.options);
    const { sandbox: mode = 'auto' } = options;
    if (mode === 'required') await assertSandbox([mode], env, progress);
    // The code is the user's own, so it may run on a machine that has no sandbox.
    const lack = mode === 'auto' ? (await findSandbox(env, { progress })).problem : null;
    const sandbox = lack === null ? mode : 'off';
    const open = options.dir === asked.dir ? asAsked : await openWorkingTree({ ...options, base: ref }, cwd, disk);
    const { source } = open;
    const local = source.kind === 'repo' && source.host !== null && ref === undefined ? source.location : null;
    const [{ rubric, notes, ...place }, dirty] = await Promise.all([
      chooseRubric(options, cwd, open),
      local ? uncommittedPaths(local) : [],
    ]);
    assertNoOmissions(place.rubricLabel, rubric);
    if (rubric.schema && source.kind !== 'document')
      throw new InputError(`${place.rubricLabel} has a schema: name the file to check with --document.`);
    findCopies(source, rubric.copy, open.paths);
    const harness = await openHarness(
      { disk, env, signal },
      { ...place, source, unprotect: [], allowFailing: false, sandbox, contract: FROM_THE_BASE },
      rubric,
    );
    const changes = local ? await workingChanges(harness.base, local, dirty) : NO_CHANGES;

    const logs = new Map<string, string>();
    const log = (name: string, text: string): void => void logs.set(name, text);
    const { verdict, warnings } = await gateOfChanges(harness, changes, log);
    const { score, threshold, passed, setupFailure } = verdict;
    const failed = [
      ...(setupFailure ? [{ name: 'setup', ...setupFailure }] : []),
      ...verdict.checks.filter((one) => !one.passed),
    ];
    const untold = [...nothingTested(verdict, logs), ...(verdict.doubts ?? []).map(({ text }) => text)];
    return {
      score,
      threshold,
      gate: passed && untold.length === 0 ? 'passed' : 'failed',
      gaps: [...failed.map(({ name, problem }) => `${name}: ${problem}`), ...untold],
      checks: verdict.checks.map(({ excerpt, ...one }) => ({
        ...one,
        output: one.passed ? '' : (logs.get(`check:${one.name}`) ?? excerpt),
      })),
      setup: setupFailure && { problem: setupFailure.problem, output: logs.get('setup') ?? '' },
      sandbox: harness.confinement.sandbox?.kind ?? 'none',
      warnings: [
        ...defaults.warnings,
        ...(await filterWarning(open)),
        ...notes,
        ...rubric.warnings,
        ...warnings,
        ...(lack === null
          ? []
          : [`No sandbox: the checks ran with all your rights, and a loop would be refused. ${lack}`]),
      ],
    };
  } catch (error) {
    throw asServiceError(error);
  } finally {
    await disk.close();
  }
}

/** A check with `ifBasePasses` counts against changes that have made it fail, as it would against a draft. */
async function gateOfChanges(
  harness: Harness,
  changes: Changes,
  log: Log,
): Promise<{ verdict: GateVerdict; warnings: string[] }> {
  const run = async (checks: Check[], tree: Changes, to: Log): ReturnType<typeof gateOfChanges> => {
    const { verdicts, warnings } = await judgeDraft(
      { ...harness, rubric: { ...harness.rubric, checks } },
      { changes: tree, verdicts: {}, evidence: [] },
      { judges: ['gate'], log: to },
    );
    if (!verdicts.gate) throw new Error('The gate gave no verdict.');
    return { verdict: verdicts.gate, warnings };
  };
  const { checks, threshold } = harness.rubric;
  const among = (some: { name: string }[] = []): Check[] =>
    checks.filter((one) => some.some(({ name }) => name === one.name));

  const first = await run(checks, changes, log);
  const { uncounted } = first.verdict;
  if (!uncounted || changes.files.length === 0) return first;
  const onBase = await run(among(uncounted), NO_CHANGES, () => undefined);
  const admitted = among(onBase.verdict.checks).map((one) => ({ ...one, isAdmitted: true as const }));
  if (admitted.length === 0) return first;

  // Now with all of their time, and their retries.
  const results = [...first.verdict.checks, ...(await run(admitted, changes, log)).verdict.checks];
  const weighed = results.map((result) => ({ weight: 1, required: true, ...among([result])[0], ...result }));
  const outdated = uncounted.filter(({ name }) => admitted.some((one) => one.name === name)).map(uncountedWarning);
  return {
    verdict: {
      ...first.verdict,
      ...scoreGate(weighed, threshold),
      checks: results,
      uncounted: onBase.verdict.uncounted,
    },
    warnings: first.warnings.filter((warning) => !outdated.includes(warning)),
  };
}

/** Why a gate that passes has shown nothing. `logs` are by their names, such as `check:test`. */
export function nothingTested({ checks, setupFailure }: GateVerdict, logs: Map<string, string>): string[] {
  if (checks.length === 0) return setupFailure ? [] : [NO_CHECKS];
  const empty = checks.filter((one) => one.passed && !one.tests && foundNoTests(logs.get(`check:${one.name}`) ?? ''));
  return empty.map(({ name }) => `${name}: it found no tests`);
}

/** No loop is there to try a step again. */
export function asServiceError(error: unknown): unknown {
  return error instanceof StepError ? new ServiceError(`${error.message}\n${error.detail}`.trim()) : error;
}

/** By the totals that node:test, mocha and unittest print, or by what jest and vitest say in their place. */
function foundNoTests(output: string): boolean {
  const totals =
    /^(?:[#ℹ] tests (\d+)|\s*(\d+) passing\b|Ran (\d+) tests?|No test(?:s| files) found|\s*Tests:? +(\d+))/gm;
  const counts = [...stripVTControlCharacters(output).matchAll(totals)].map(([, ...found]) => Number(found.join('')));
  return counts.length > 0 && counts.every((count) => count === 0);
}

/** The user's own changes count in full: nothing is protected from them. */
function workingChanges(base: Base, root: string, dirty: string[]): Promise<Changes> {
  const paths = dirty.filter(
    (path) => !base.hidden.includes(path) && !base.submodules.some((folder) => isWithin(path, folder)),
  );
  return readChanges(base, root, paths, (path) => ['file', 'link'].includes(entryAt(join(root, path))?.kind ?? ''));
}
