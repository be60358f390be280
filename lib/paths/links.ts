import { readlinkSync } from 'node:fs';
import { join, posix } from 'node:path';
import { isWithin } from '../common/paths.js';
import type { Base } from '../git/base.js';
import { TEST_FOLDER } from './test-names.js';

/** Gives, for a path, the link of the base that leads to it, among the links that `counts`. */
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
      // `tests` may be a link to the real folder. A link from within the tests often leads to the code under test.
      const isTestFolder = TEST_FOLDER.test(posix.basename(link));
      return path === target || (isTestFolder && isWithin(path, target));
    });
    return found?.link ?? null;
  };
}

/** Whether a link's target lies outside the files that are delivered, so that it may work in a check alone. */
export function leadsOutside(link: string, target: string): boolean {
  if (posix.isAbsolute(target)) return true;
  // After any other step, `..` may be climbing out of a link.
  const steps = target.replace(/^(\.\.?(\/+|$))*/, '').split('/');
  if (steps.includes('..')) return true;
  return /^\.\.(\/|$)|(^|\/)\.(git|rubric|countersign)(\/|$)/i.test(posix.join(link, '..', target));
}
