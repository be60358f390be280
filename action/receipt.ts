import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { EXIT } from '../cli/exit.js';
import { InputError } from '../lib/common/errors.js';
import { short } from '../lib/common/text.js';
import { isBuiltin } from '../lib/rubric/builtin.js';
import { DEFAULT_RUBRIC } from '../lib/rubric/rubric.js';
import { NOTES_REF } from '../lib/shipping/receipts/notes.js';
import { DEFAULTS_FILE, parseDefaults } from '../lib/spec/defaults.js';
import { text } from '../lib/views/markdown.js';
import type { Verification } from '../lib/views/receipt.js';
import type { PullRequest } from './event.js';
import { annotate, countersign, summarize } from './runner.js';

interface Demand {
  pullRequest: PullRequest;
  target: string;
  /** A path in the target. */
  signers: string;
}

/** Demands a receipt for the head of a pull request, by the target's signers and under the target's rubric. */
export async function requireReceipt(demand: Demand, env: NodeJS.ProcessEnv): Promise<number> {
  const dir = mkdtempSync(join(env.RUNNER_TEMP ?? tmpdir(), 'target-'));
  try {
    await execa('git', ['worktree', 'add', '-q', '--detach', dir, demand.target], { env });
    const { verified, reasons } = await verify(demand, dir, env);
    // In the words of `countersign verify`, by which a watch knows that no writer can mend this job.
    if (!verified) console.log(`${short(demand.pullRequest.head)} is not verified.`);
    for (const reason of reasons) annotate('error', reason);
    const outcome = verified ? 'has a valid receipt' : 'has no valid receipt';
    summarize([`**${demand.pullRequest.head} ${outcome}.**`, ...reasons.map((reason) => `- ${text(reason, 600)}`)]);
    return verified ? EXIT.ok : EXIT.no;
  } finally {
    rmSync(dir, { recursive: true, force: true });
    await execa('git', ['worktree', 'prune']);
  }
}

/** The path of the rubric that a review in `dir` would use. */
function rubricIn(dir: string): string {
  const file = join(dir, DEFAULTS_FILE);
  const defaults = existsSync(file) ? parseDefaults(DEFAULTS_FILE, readFileSync(file)) : {};
  if (defaults.rubric !== undefined && isBuiltin(defaults.rubric))
    throw new InputError(`A receipt is demanded under a rubric file, but ${DEFAULTS_FILE} names a built-in rubric.`);
  const own = join(defaults.dir ?? '', DEFAULT_RUBRIC);
  return defaults.rubric ?? (existsSync(join(dir, own)) ? own : DEFAULT_RUBRIC);
}

/** `dir` holds the target's files. */
async function verify(
  demand: Demand,
  dir: string,
  env: NodeJS.ProcessEnv,
): Promise<Pick<Verification, 'verified' | 'reasons'>> {
  const { pullRequest, target, signers } = demand;
  const inTarget = (path: string): string => {
    if (existsSync(join(dir, path))) return join(dir, path);
    throw new InputError(`The target has no file ${path}. Commit it there first.`);
  };
  const demands = [`--base=${target}`, `--signers=${inTarget(signers)}`, `--rubric=${inTarget(rubricIn(dir))}`];

  const reasons: string[] = [];
  // Receipts are signed, so where they come from does not matter.
  for (const remote of ['origin', pullRequest.fork ?? []].flat()) {
    const fetching = [
      'fetch',
      '-q',
      '--no-tags',
      '--no-recurse-submodules',
      '--',
      remote,
      `+${NOTES_REF}:${NOTES_REF}`,
    ];
    const { failed, stderr } = await execa('git', fetching, {
      env: { ...env, GIT_TERMINAL_PROMPT: '0' },
      reject: false,
    });
    if (failed) {
      reasons.push(`No receipts could be fetched from ${remote}: ${stderr}`);
      continue;
    }
    const { result } = await countersign<Verification>(['verify', pullRequest.head, ...demands], env);
    if (result.verified) return result;
    reasons.push(...result.reasons);
  }
  return { verified: false, reasons: [...new Set(reasons)] };
}
