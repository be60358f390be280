import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { isWithin, overlaps } from '../common/paths.js';
import { some } from '../common/text.js';
import { isCheckout } from '../git/fetch.js';
import { git, splitNul } from '../git/git.js';
import type { GateVerdict } from '../verdicts/verdict.js';
import type { Prepared } from './prepare.js';
import type { Harness } from './testbed.js';

const KEPT = 20;
/** What editors, agents and runs of tests leave behind. No test needs it. */
const LITTER =
  /(^|\/)(\.(DS_Store|idea|vscode|claude|codex|cursor|git|nyc_output|tox|coverage|hypothesis|\w*_?cache|aider.*)|__pycache__|coverage|htmlcov|[^/]*\.(log|pyc|swp|orig|tsbuildinfo)|junit[^/]*\.xml|[^/]*~)$/;

/** Untracked files of the user's checkout that the checks did not get. Those that a failure names come first. */
export async function missingCheckoutFiles(
  harness: Harness,
  prepared: Prepared,
  verdict: GateVerdict,
): Promise<string[]> {
  const { base, spec, copies, waits } = harness;
  const { source } = spec;
  if (source.kind !== 'repo' || !isCheckout(source.location) || !prepared.tree) return [];
  const args = ['ls-files', '-z', '--others', '--directory', '--no-empty-directory'];
  const listing = await git(args, { cwd: source.location, asUser: true, allow: [128], signal: waits.signal });

  const given = [...base.hidden, ...[...copies, ...prepared.changes.files].map(({ path }) => path)];
  const workspace = join(prepared.tree.template.dir, 'work');
  const isNear = (path: string): boolean => source.dir === '' || isWithin(path, source.dir) || !path.includes('/');
  const isGiven = (path: string): boolean =>
    given.some((one) => overlaps(one, path)) || existsSync(join(workspace, path));
  const paths = splitNul(listing).map((path) => path.replace(/\/$/, ''));
  const missing = paths.filter((path) => isNear(path) && !LITTER.test(path) && !isGiven(path));

  const output = verdict.checks.map(({ excerpt }) => excerpt).join('\n');
  const isLikely = (path: string): boolean => /(^|\/)\.env/.test(path) || output.includes(posix.basename(path));
  return [...missing.filter(isLikely), ...missing.filter((path) => !isLikely(path))].slice(0, KEPT);
}

export function missingFilesWarning(lacks: string[]): string {
  return (
    `The checks failed without these files of your checkout, which no commit has: ${some(lacks)}. ` +
    'If they need one, list it under `copy` in the rubric, or have `setup` make it.'
  );
}
