import { posix } from 'node:path';
import picomatch from 'picomatch';
import { isWithin } from '../../common/paths.js';

export type Matcher = (path: string) => boolean;

/** Compiled at first use: most commands never ask. */
export function matcher(globs: string[], nocase: boolean): Matcher {
  let compiled: Matcher | undefined;
  return (path) => {
    compiled ??= compile(globs, nocase);
    // Globs never match a line break, so a name with one would escape its protection.
    return compiled(path.replace(/[\r\n\u2028\u2029]/g, '_'));
  };
}

/**
 * A glob for a file name in any folder. Most globs are like this, and matching only the name is several times faster.
 */
const NAME_ANYWHERE = /^\*\*\/((?!.*\*\*)[\w.,*{}-]+)$/;

function compile(globs: string[], nocase: boolean): Matcher {
  const options = { dot: true, nocase };
  const names = globs.flatMap((glob) => NAME_ANYWHERE.exec(glob)?.[1] ?? []);
  const others = globs.filter((glob) => !NAME_ANYWHERE.test(glob));
  const [byName, byPath] = [picomatch(names, options), picomatch(others, options)];
  return (path) => byName(posix.basename(path)) || byPath(path);
}

/** A user's globs: from the root or from `dir`, and a folder's name covers what is in it. */
export function userMatcher(globs: string[], dir: string, nocase: boolean): Matcher {
  const plain = globs.map((glob) => glob.replace(/^\.?\/|\/$/g, '')).filter(Boolean);
  const asGlob = matcher([...plain, ...plain.map((glob) => `${glob}/**`)], nocase);
  // A real name such as `app/(shop)` also reads as a pattern.
  const matches: Matcher = (path) => asGlob(path) || plain.some((name) => isWithin(path, name));
  return (path) => matches(path) || (dir !== '' && path.startsWith(`${dir}/`) && matches(path.slice(dir.length + 1)));
}

export const positive = (globs: string[]): string[] => globs.filter((glob) => !glob.startsWith('!'));
export const negative = (globs: string[]): string[] =>
  globs.flatMap((glob) => (glob.startsWith('!') ? [glob.slice(1)] : []));

/** Matches the globs that open paths to the writer. `!` is handled here, since picomatch would open everything else. */
export function opener(globs: string[], dir: string): Matcher {
  const [opens, excepts] = [userMatcher(positive(globs), dir, false), userMatcher(negative(globs), dir, true)];
  return (path) => opens(path) && !excepts(path);
}
