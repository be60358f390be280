import { readFileSync, readlinkSync } from 'node:fs';
import { join, posix } from 'node:path';
import picomatch from 'picomatch';
import { ancestors, type Changes, contentOf, type Dropped, isWithin, only } from '../core/draft.js';
import type { LoopSpec } from '../core/options.js';
import type { Rubric } from '../core/rubric.js';
import type { Base } from './base.js';
import { CONFIGURATION, JUDGING_SCRIPT, LOCKFILES, MANIFESTS, TESTS } from './protected-defaults.js';

type Matcher = (path: string) => boolean;

/** Compiled at first use: most commands never ask. */
function matcher(globs: string[], nocase: boolean): Matcher {
  let compiled: Matcher | undefined;
  // No glob matches a line break, which must not take a path out of its protection.
  return (path) => (compiled ??= picomatch(globs, { dot: true, nocase }))(path.replace(/[\r\n\u2028\u2029]/g, '_'));
}

const isTest = matcher(TESTS, true);
const isConfiguration = matcher(CONFIGURATION, true);
export const isManifest = matcher(MANIFESTS, false);
export const isLockfile = matcher(LOCKFILES, false);

/** A user's globs: from the root or from `dir`, and a folder's name covers what is in it. */
function userMatcher(globs: string[], dir: string, nocase: boolean): Matcher {
  const plain = globs.map((glob) => glob.replace(/^\.?\/|\/$/g, '')).filter(Boolean);
  const matches = matcher([...plain, ...plain.map((glob) => `${glob}/**`)], nocase);
  return (path) => matches(path) || (dir !== '' && path.startsWith(`${dir}/`) && matches(path.slice(dir.length + 1)));
}

/** Why a path may not be changed, or null. Letter case is ignored, as some file systems ignore it. */
export type Protection = (path: string) => string | null;

export function protectionOf(base: Base, rubric: Rubric, spec: Pick<LoopSpec, 'source' | 'unprotect'>): Protection {
  const { source } = spec;
  if (source.kind === 'document') return (path) => (path === source.name ? null : `only ${source.name} is worked on`);
  const { dir } = source;
  const lower = (paths: Iterable<string>): Set<string> => new Set([...paths].map((path) => path.toLowerCase()));
  const [hidden, existing] = [lower(base.hidden), lower(base.files.keys())];
  const scripts = lower(scriptsRun(base, rubric, dir).filter((path) => JUDGING_SCRIPT.test(path)));
  const added = rubric.protect.filter((glob) => !glob.startsWith('!'));
  const lifted = rubric.protect.filter((glob) => glob.startsWith('!')).map((glob) => glob.slice(1));
  const unprotected = userMatcher(spec.unprotect, dir, false);
  const isLifted = userMatcher(lifted, dir, false);
  // As in .gitignore, a bare name counts at any depth; only where that protects more.
  const isAdded = userMatcher(
    [...added, ...added.filter((glob) => !glob.includes('/')).map((g) => `**/${g}`)],
    dir,
    true,
  );
  const isWritable = rubric.writable ? userMatcher(rubric.writable, dir, false) : () => true;

  const byName = (path: string): string | null => {
    if (isAdded(path)) return 'the rubric protects it';
    if (isConfiguration(path)) return 'it configures a test runner, a build, CI or an agent';
    if (existing.has(path.toLowerCase()) && isTest(path)) return 'it is an existing test';
    return scripts.has(path.toLowerCase()) ? 'a check runs it' : null;
  };
  const linkTargets = [...base.files].flatMap(([path, { mode }]) => {
    if (mode !== '120000' || !byName(path) || isLifted(path) || unprotected(path)) return [];
    return [posix.join(path, '..', readlinkSync(join(base.template.dir, 'work', path)))];
  });

  return (path) => {
    const folded = path.toLowerCase();
    if (/(^|\/)\.(rubric|countersign)(\/|$)/.test(folded)) return 'it belongs to the rubric';
    if ([folded, ...ancestors(folded)].some((one) => hidden.has(one))) return 'it belongs to the rubric';
    if (base.hidden.some((one) => isWithin(one.toLowerCase(), folded))) return 'it belongs to the rubric';
    if (base.submodules.some((one) => isWithin(path, one) || isWithin(one, path))) return 'it belongs to a submodule';
    if (unprotected(path)) return null;
    if (dir !== '' && !path.startsWith(`${dir}/`)) return `it is outside ${dir}`;
    if (isLifted(path)) return null;
    if (!isWritable(path)) return "it is not among the rubric's writable paths";
    return byName(path) ?? (linkTargets.includes(path) ? 'a protected link points to it' : null);
  };
}

/** Files of the base that the rubric's commands name, directly or through a script of package.json. */
export function scriptsRun(base: Base, rubric: Rubric, dir: string): string[] {
  const commands = [...rubric.checks, ...(rubric.evidence ? [rubric.evidence] : [])].map(({ run }) => run);
  const manifest = posix.join(dir, 'package.json');
  if (base.files.get(manifest)?.mode === '100644' && commands.some((run) => /\b(npm|pnpm|yarn)\b/.test(run))) {
    commands.push(
      /"scripts"\s*:\s*\{[^]*?"\s*\}/.exec(readFileSync(join(base.template.dir, 'work', manifest), 'utf8'))?.[0] ?? '',
    );
  }
  const words = commands.flatMap((run) => run.split(/[\s'"\\;&|()<>=]+/));
  return [...new Set(words.map((word) => posix.join(dir, word)))].filter((path) => base.files.has(path));
}

/** Takes out of a writer's changes all that it may not make. */
export function dropProtected(base: Base, protection: Protection, raw: Changes): { kept: Changes; dropped: Dropped[] } {
  const reasons = new Map<string, string>();
  for (const { path, file } of raw.files) {
    // It looks like a new test, but Go hands it the whole run of its package.
    const takesOver =
      file && path.endsWith('_test.go') && !base.files.has(path) && hasTestMain(contentOf(raw, file.blob));
    const reason = protection(path) ?? (takesOver ? 'a new TestMain decides how the existing tests run' : null);
    if (reason) reasons.set(path, reason);
  }
  // A file cannot take the place of a folder that keeps protected files, nor a folder that of a protected file.
  const staying = raw.files.filter(({ path, file }) => !file && reasons.has(path)).map(({ path }) => path);
  const stayingFolders = new Set(staying.flatMap(ancestors));
  for (const { path, file } of raw.files) {
    if (!file || reasons.has(path)) continue;
    const collides = stayingFolders.has(path) || ancestors(path).some((folder) => staying.includes(folder));
    if (collides) reasons.set(path, 'it would replace a protected path');
  }
  const dropped = [...reasons].map(([path, reason]) => ({ path, reason }));
  return { kept: only(raw, ({ path }) => !reasons.has(path)), dropped };
}

function hasTestMain(content: Uint8Array): boolean {
  return /\bTestMain\b/.test(Buffer.from(content).toString());
}
