import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { isWithin, overlaps } from '../../common/paths.js';
import { some } from '../../common/text.js';
import { commandEnvironment } from '../../workspace/commands/environment.js';
import { type Base, linkInBase } from '../../workspace/git/base.js';
import { git, splitNul } from '../../workspace/git/git.js';
import { isCheckout } from '../../workspace/git/store.js';
import type { GateVerdict } from '../verdicts/verdict.js';
import type { Harness } from './harness.js';
import type { Prepared } from './prepare.js';

// Suggests why checks that pass in the user's checkout fail on the base.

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

const READS_HISTORY = /No names found|git (describe|tag|log)|setuptools[-_]scm|unknown revision|\bno tags?\b/i;

const READS_REMOTE = /\bremote [`'"]?origin\b|no such remote|git remote|'origin' does not appear/i;

/** How a workspace differs from a checkout, besides its files, where that may be why the checks fail on the base. */
export function differencesOf({ base, rubric, confinement }: Harness, verdict: GateVerdict): string[] {
  const failed = rubric.checks.filter(({ name }) => verdict.checks.some((one) => one.name === name && !one.passed));
  const texts = verdict.checks.filter(({ passed }) => !passed).map(({ excerpt }) => excerpt);
  const output = [...texts, ...failed.map(({ run }) => run)].join('\n');

  const names = failed.flatMap((check) => check.env);
  const given = commandEnvironment(confinement.env, { purpose: 'check', sandboxed: false, names });
  const named = [...new Set(output.match(/\b[A-Z][A-Z\d]*_[A-Z\d_]+\b/g))];
  const variables = named.filter((name) => confinement.env[name] && !(name in given) && !isOurs(name));
  const links = linksThatLeave(base);
  const hasFiles = (folder: string): boolean => [...base.files.keys()].some((path) => path.startsWith(`${folder}/`));
  const empty = base.submodules.filter((folder) => !hasFiles(folder));
  return [
    READS_HISTORY.test(output) && "The checks may need git's history or tags. A workspace has one commit and no tag.",
    READS_REMOTE.test(output) &&
      'The checks may need a git remote. A workspace has none, so add one in the check: `git remote add origin URL`.',
    variables.length > 0 && `The checks did not get ${some(variables)}. If they need one, list it under their \`env\`.`,
    links.length > 0 && `These links lead out of the repository, which the checks do not see: ${some(links)}.`,
    empty.length > 0 && `These submodules could not be fetched, so the checks found them empty: ${some(empty)}.`,
  ].filter((text) => text !== false);
}

function isOurs(name: string): boolean {
  return /^(COUNTERSIGN|TEMPORAL|ANTHROPIC|CLAUDE)_/.test(name);
}

function linksThatLeave(base: Base): string[] {
  const links = [...base.files].filter(([, { mode }]) => mode === '120000').map(([path]) => path);
  return links.filter((path) => {
    const target = linkInBase(base, path);
    return posix.isAbsolute(target) || /^\.\.(\/|$)/.test(posix.join(path, '..', target));
  });
}
