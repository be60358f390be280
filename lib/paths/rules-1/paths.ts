import type { Base } from '../../git/base.js';
import type { Rubric } from '../../types/rubric.js';
import { withCollisions } from '../contents.js';
import { FREE, type PathKind, type Paths, rememberedFor } from '../kinds.js';
import { linkedPaths } from '../links.js';
import { type PathSpec, settingsOf } from '../locks.js';
import { isConfiguration, isSource } from '../names.js';
import { replacesPythonModule } from '../python-modules.js';
import { judgingScripts } from '../scripts.js';
import { disguises } from './disguises.js';
import { isTest } from './test-names.js';

/** For loops that release 0.1.0 began. A path is locked or free: existing tests and all configuration are locked. */
export function pathsUnderFirstRules(base: Base, rubric: Rubric, spec: PathSpec): Paths {
  const dir = spec.source.kind === 'repo' ? spec.source.dir : '';
  const settingOf = settingsOf(base, rubric, spec);
  const scripts = judgingScripts(base, rubric, dir);
  const existing = new Set([...base.files.keys()].map((path) => path.toLowerCase()));
  const isOpened = (path: string): boolean => settingOf(path)?.kind === 'opened';
  const locked = (reason: string): PathKind => ({ kind: 'locked', reason, canBeOpened: true });

  const whyProtected = (path: string): string | null => {
    if (isConfiguration(path) && !isSource(base, dir, path))
      return 'it configures a test runner, a build, CI or an agent';
    if (replacesPythonModule(base.files, dir, path)) return 'Python would import it in place of a module of that name';
    if (existing.has(path.toLowerCase()) && isTest(path)) return 'it is an existing test';
    return scripts.has(path.toLowerCase()) ? 'a check runs it' : null;
  };
  const linkTo = linkedPaths(base, (link) => !isOpened(link) && (settingOf(link) ?? whyProtected(link)) !== null);

  const kindOf = (path: string): PathKind => {
    const setting = settingOf(path);
    if (setting) return setting.kind === 'locked' ? setting : FREE;
    const isLinked = base.files.has(path) && linkTo(path) !== null;
    const reason = whyProtected(path) ?? (isLinked ? 'a protected link points to it' : null);
    return reason === null ? FREE : locked(reason);
  };

  return {
    kindOf,
    isOpened,
    isReadOnly: rememberedFor(base, (path) => kindOf(path).kind === 'locked'),
    kindsOf(write) {
      const whyDisguised = disguises(base, write, dir);
      const kinds = new Map<string, PathKind>();
      for (const change of write.files) {
        const kind = kindOf(change.path);
        const reason = kind.kind === 'free' && !isOpened(change.path) ? whyDisguised(change) : null;
        kinds.set(change.path, reason === null ? kind : locked(reason));
      }
      return withCollisions(write, kinds);
    },
  };
}
