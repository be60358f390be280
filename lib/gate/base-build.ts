import { join, posix } from 'node:path';
import { LIMITS } from '../common/limits.js';
import { isWithin } from '../common/paths.js';
import { type Listing, readPlainFile } from '../disk/scan.js';
import type { Workspace } from '../disk/workspace.js';
import { filesOf } from '../drafts/snapshot.js';
import type { Base } from '../git/base.js';
import { blobHash } from '../git/store.js';
import type { Changes } from '../types/draft.js';

/** What `setup` has made of the base's own code, as opposed to its dependencies. */
export interface BaseBuild {
  /** Files and folders of the tree, such as `dist`. */
  built: string[];
  /** Python packages and modules of the repository that it installed as copies. */
  copies: { source: string; copy: string }[];
}

const DEPENDENCIES =
  /(^|\/)(node_modules|bower_components|vendor|\.tools|\.yarn|\.pnp\..*|\.pnpm-store|\.bundle|\.gradle|\.m2|\.tox|\.husky\/_|__pycache__|[^/]*\.egg-info|\.git\/.*)$/;
const INSTALLED = /^(?<site>.*\/site-packages)\/(?<name>\w+)(?<end>\/__init__\.py|\.py)$/;

export async function baseBuildIn(
  base: Base,
  workspace: Workspace,
  added: Listing,
  made: string[],
): Promise<BaseBuild> {
  const isVirtualenv = (path: string): boolean => added.has(`work/${path}/pyvenv.cfg`);
  const built = made.filter((path) => !DEPENDENCIES.test(path) && !isVirtualenv(path));
  return { built, copies: await copiesIn(base, workspace, added) };
}

/** `pip install .` without `-e` leaves these, and the tests would import them in place of the draft. */
async function copiesIn(base: Base, workspace: Workspace, added: Listing): Promise<BaseBuild['copies']> {
  const copies: BaseBuild['copies'] = [];
  let python: string[] | undefined;
  for (const path of filesOf(added)) {
    const { site, name, end } = INSTALLED.exec(path)?.groups ?? {};
    if (!site || !name || !end) continue;
    python ??= [...base.files.keys()].filter((one) => one.endsWith('.py'));
    const namesakes = python.filter((one) => `/${one}`.endsWith(`/${name}${end}`));
    if (namesakes.length === 0) continue;
    const content = await readPlainFile(join(workspace.root, path), LIMITS.draftBytes);
    const source = content && namesakes.find((one) => base.files.get(one)?.blob === blobHash(base.store, content));
    if (!source) continue;
    copies.push(end === '.py' ? { source, copy: path } : { source: posix.dirname(source), copy: `${site}/${name}` });
  }
  return copies;
}

/** A draft's changes, as they apply to the installed copies. */
export function changesToCopies({ copies }: BaseBuild, changes: Changes): Changes {
  const files = copies.flatMap(({ source, copy }) =>
    changes.files
      .filter(({ path }) => isWithin(path, source))
      .map(({ path, file }) => ({ path: copy + path.slice(source.length), file })),
  );
  return { ...changes, files };
}
