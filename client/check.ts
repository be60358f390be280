import { join } from 'node:path';
import { type Changes, isWithin, NO_CHANGES } from '../lib/core/draft.js';
import { InputError, ServiceError, StepError } from '../lib/core/errors.js';
import type { SandboxMode } from '../lib/core/options.js';
import type { CheckResult } from '../lib/core/verdict.js';
import { prepare, runGate } from '../lib/gate/gate.js';
import { openSite } from '../lib/gate/site.js';
import { readSettings } from '../lib/stack/settings.js';
import type { Base } from '../lib/workspace/base.js';
import { Disk } from '../lib/workspace/disk.js';
import { uncommittedPaths } from '../lib/workspace/repository.js';
import { NO_SANDBOX_WARNING, SANDBOX_MISSING, sandboxWorks } from '../lib/workspace/sandbox.js';
import { entryAt } from '../lib/workspace/scan.js';
import { readChanges } from '../lib/workspace/snapshot.js';
import { chooseRubric, type RubricOptions } from './choose-rubric.js';
import { openWorkingTree, type SourceOptions } from './source.js';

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
  sandbox: 'bubblewrap' | 'none';
  warnings: string[];
}

/** Runs the gate once, as a loop would, on a copy. It needs no stack and no model. */
export async function check(
  options: CheckOptions,
  { env, cwd, signal }: { env: NodeJS.ProcessEnv; cwd: string; signal: AbortSignal },
): Promise<CheckReport> {
  const { sandbox = 'auto', ref } = options;
  if (sandbox === 'required' && !(await sandboxWorks())) throw new InputError(SANDBOX_MISSING);
  const disk = new Disk(readSettings(env).home);
  try {
    const open = await openWorkingTree({ ...options, base: ref }, cwd, disk);
    const { source } = open;
    const local = source.kind === 'repo' && source.host !== null && ref === undefined ? source.location : null;
    const [{ rubric, notes, ...place }, dirty] = await Promise.all([
      chooseRubric(options, cwd, open),
      local ? uncommittedPaths(local) : [],
    ]);
    if (rubric.schema && source.kind !== 'document')
      throw new InputError(`${place.rubricLabel} has a schema: name the file to check with --document.`);
    const site = await openSite({ disk, env, signal }, { ...place, source, unprotect: [], sandbox }, rubric);
    const changes = local ? await workingChanges(site.base, local, dirty) : NO_CHANGES;

    const logs = new Map<string, string>();
    const log = (name: string, text: string): void => void logs.set(name, text);
    const { verdict } = await runGate(site, await prepare(site, changes, log), { ranOnBase: {}, log });
    const { score, threshold, passed, setupFailure } = verdict;
    const failed = [
      ...(setupFailure ? [{ name: 'setup', ...setupFailure }] : []),
      ...verdict.checks.filter((one) => !one.passed),
    ];
    return {
      score,
      threshold,
      gate: passed ? 'passed' : 'failed',
      gaps: failed.map(({ name, problem }) => `${name}: ${problem}`),
      checks: verdict.checks.map(({ excerpt, ...one }) => ({
        ...one,
        output: one.passed ? '' : (logs.get(`check:${one.name}`) ?? excerpt),
      })),
      setup: setupFailure && { problem: setupFailure.problem, output: logs.get('setup') ?? '' },
      sandbox: site.confinement.sandboxed ? 'bubblewrap' : 'none',
      warnings: [
        ...notes,
        ...rubric.warnings,
        ...(sandbox === 'auto' && !site.confinement.sandboxed ? [NO_SANDBOX_WARNING] : []),
        ...(verdict.checks.length === 0 && !setupFailure ? ['The rubric has no checks, so nothing was run.'] : []),
      ],
    };
  } catch (error) {
    throw error instanceof StepError ? new ServiceError(`${error.message}\n${error.detail}`.trim()) : error;
  } finally {
    await disk.close();
  }
}

/** The user's own changes count in full: nothing is protected from them. */
function workingChanges(base: Base, root: string, dirty: string[]): Promise<Changes> {
  const paths = dirty.filter(
    (path) => !base.hidden.includes(path) && !base.submodules.some((folder) => isWithin(path, folder)),
  );
  return readChanges(base, root, paths, (path) => ['file', 'link'].includes(entryAt(join(root, path))?.kind ?? ''));
}
