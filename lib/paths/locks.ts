import { posix } from 'node:path';
import { hasUnreadableName, overlaps } from '../common/paths.js';
import type { Base } from '../git/base.js';
import type { LoopSpec } from '../types/options.js';
import type { Rubric } from '../types/rubric.js';
import { negative, opener, positive, userMatcher } from './globs.js';

export type PathSpec = Pick<LoopSpec, 'source' | 'unprotect'>;

/** What the rubric and a loop's options say of a path. Null where they leave it to the defaults. */
export type Setting = { kind: 'locked'; reason: string; canBeOpened: boolean } | { kind: 'opened' } | null;

/** Rules that lock a path ignore letter case, because some file systems do. Rules that open one do not. */
export function settingsOf(base: Base, rubric: Rubric, { source, unprotect }: PathSpec): (path: string) => Setting {
  const alwaysLocked = (reason: string): Setting => ({ kind: 'locked', reason, canBeOpened: false });
  const locked = (reason: string): Setting => ({ kind: 'locked', reason, canBeOpened: true });
  if (source.kind === 'document')
    return (path) => (path === source.name ? { kind: 'opened' } : alwaysLocked(`only ${source.name} is worked on`));

  const { dir } = source;
  const hidden = base.hidden.map((path) => path.toLowerCase());
  const copied = rubric.copy.flatMap((path) => [path, posix.join(dir, path)]).map((path) => path.toLowerCase());
  const isOpenedForLoop = opener(unprotect, dir);
  const isOpenedInRubric = userMatcher(negative(rubric.protect), dir, false);
  const isWritable = rubric.writable ? opener(rubric.writable, dir) : () => true;
  const protect = positive(rubric.protect);
  // As in .gitignore, a bare name counts at any depth.
  const atAnyDepth = protect.filter((glob) => !glob.includes('/')).map((glob) => `**/${glob}`);
  const isProtected = userMatcher([...protect, ...atAnyDepth], dir, true);

  return (path) => {
    const folded = path.toLowerCase();
    const isOurs = /(^|\/)\.(rubric|countersign)(\/|$)/.test(folded);
    if (isOurs || hidden.some((one) => overlaps(one, folded))) return alwaysLocked('it belongs to the rubric');
    if (copied.some((one) => overlaps(one, folded))) return alwaysLocked("checks get the checkout's copy of it");
    if (base.submodules.some((one) => overlaps(one, path))) return alwaysLocked('it belongs to a submodule');
    if (hasUnreadableName(path)) return alwaysLocked('its name is not UTF-8');
    if (isOpenedForLoop(path)) return { kind: 'opened' };
    if (dir !== '' && !path.startsWith(`${dir}/`)) return locked(`it is outside ${dir}`);
    if (isOpenedInRubric(path)) return { kind: 'opened' };
    if (!isWritable(path)) return locked("it is not among the rubric's writable paths");
    return isProtected(path) ? locked('the rubric protects it') : null;
  };
}
