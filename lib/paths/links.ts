import { readlinkSync } from 'node:fs';
import { join, posix } from 'node:path';
import { isWithin } from '../common/paths.js';
import type { Base } from '../git/base.js';
import { TEST_FOLDER } from './test-names.js';

/** Returns a function that finds the base's link to a path. Only links for which `counts` is true are considered. */
export function linkedPaths(base: Base, counts: (link: string) => boolean): (path: string) => string | null {
  let links: { link: string; target: string }[] | undefined;
  const readLinks = (): NonNullable<typeof links> =>
    [...base.files].flatMap(([link, { mode }]) => {
      if (mode !== '120000' || !counts(link)) return [];
      return [{ link, target: posix.join(link, '..', readlinkSync(join(base.template.dir, 'work', link))) }];
    });

  return (path) => {
    links ??= readLinks();
    const found = links.find(({ link, target }) => {
      // Only a link named like a test folder covers the files under its target. Other links often lead to the code
      // under test.
      const isTestFolder = TEST_FOLDER.test(posix.basename(link));
      return path === target || (isTestFolder && isWithin(path, target));
    });
    return found?.link ?? null;
  };
}

/** Whether a link's target lies outside the files that are delivered, so that it may work in a check alone. */
export function leadsOutside(link: string, target: string): boolean {
  if (posix.isAbsolute(target)) return true;
  // A `..` after a name may climb out of another link, so its destination is unknown.
  const steps = target.replace(/^(\.\.?(\/+|$))*/, '').split('/');
  if (steps.includes('..')) return true;
  return /^\.\.(\/|$)|(^|\/)\.(git|rubric|countersign)(\/|$)/i.test(posix.join(link, '..', target));
}
