import { plural, some } from '../lib/common/text.js';
import { positive, userMatcher } from '../lib/judging/paths/globs.js';
import { DEFAULTS_FILE } from '../lib/spec/defaults.js';
import { isAttributesFile } from '../lib/workspace/git/converter.js';
import { type ChosenRubric, filesOfRubric } from './choose-rubric.js';
import type { OpenSource } from './source.js';

// How a loop will differ from the user's own checkout.

/** The rubric, its files and the defaults are read from the checkout, so changes to them are not left out. */
export function dirtyWarning(dirty: string[], chosen: ChosenRubric, { label }: OpenSource): string[] {
  const own = filesOfRubric(chosen);
  const left = dirty.filter((path) => !own.has(path) && path !== DEFAULTS_FILE);
  if (left.length === 0) return [];
  const named = `${left.slice(0, 3).join(', ')}${left.length > 3 ? ', …' : ''}`;
  return [
    `Uncommitted changes in ${label} are left out: ${plural(left.length, 'file')} (${named}). To start from them, add --from .`,
  ];
}

export async function filterWarning({ source, paths, read }: OpenSource): Promise<string[]> {
  if (source.kind !== 'repo') return [];
  const named = new Set<string>();
  for (const path of paths.filter(isAttributesFile)) {
    const rules = (await read(path)).toString().replace(/^\s*#.*/gm, '');
    for (const name of rules.match(/(?<=\sfilter=)\S+/g) ?? []) named.add(name);
  }
  const missing = [...named].filter((name) => !source.conversions?.filters.includes(name));
  if (missing.length === 0) return [];
  return [
    `.gitattributes names a filter that your git has no command for: ${some(missing)}. Checks get its files as they ` +
      'are stored, and a draft that writes one has to wait. Set it up, as `git lfs install` or `git-crypt unlock` does.',
  ];
}

/** A glob with a wildcard may be meant for files to come. A plain name that fits nothing is mostly a slip. */
export function protectWarning({ rubric }: ChosenRubric, { source, paths }: OpenSource): string[] {
  if (source.kind !== 'repo') return [];
  const fitsNothing = (name: string): boolean => !paths.some(userMatcher([name, `**/${name}`], source.dir, true));
  const unused = positive(rubric.protect).filter((name) => !name.includes('*') && fitsNothing(name));
  return unused.map((name) => `The rubric protects "${name}", but the base has no such file or folder.`);
}
