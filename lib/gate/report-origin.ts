import { realpathSync } from 'node:fs';
import { join, posix } from 'node:path';
import { WORKSPACE } from '../commands/confine.js';
import { ancestors } from '../common/paths.js';
import { entryAt } from '../disk/scan.js';
import type { ReportOrigin } from '../formats/test-cases.js';

/** Ties the paths in a report to the workspace. `dir`, where the check runs, and `report` are relative to `root`. */
export function originOf(root: string, dir: string, report: string): ReportOrigin {
  const realRoot = realpathSync(root);
  // A runner's paths start at its own project, which is where it left the report or some folder above.
  const projects = [...ancestors(report), ''].toSorted((a, b) => b.length - a.length);
  const known = new Map<string, string | undefined>();

  function placesOf(path: string): string[] {
    if (!posix.isAbsolute(path)) return projects.map((project) => posix.join(project, path));
    return [realRoot, WORKSPACE].map((start) => posix.relative(start, path));
  }

  function isFile(place: string): boolean {
    return !place.startsWith('../') && entryAt(join(realRoot, place))?.kind === 'file';
  }

  return {
    findFile(paths) {
      const key = paths.join('\0');
      if (!known.has(key)) {
        const place = paths.flatMap(placesOf).find(isFile);
        known.set(key, place && posix.relative(`/${dir}`, `/${place}`));
      }
      return known.get(key);
    },
    withFixedRoot: (text) => text.replaceAll(realRoot, WORKSPACE),
  };
}
