import { homedir } from 'node:os';
import { dirname, resolve } from 'node:path';
import type { Confinement } from '../commands/confine.js';
import { useSandbox } from '../commands/sandbox.js';
import { expandHome } from '../common/paths.js';
import { Recent } from '../common/recent.js';
import type { Disk } from '../disk/disk.js';
import { openBase } from '../drafts/open-base.js';
import type { Base } from '../git/base.js';
import { gitFolderOf } from '../git/git-folder.js';
import type { Guard } from '../paths/drop.js';
import { liftedBy, type Protection, protectionOf } from '../paths/protection.js';
import type { LoopSpec } from '../types/options.js';
import type { Rubric } from '../types/rubric.js';

/** One base under one rubric version on this machine: all that a step needs to build a tree and run in it. */
export interface Testbed extends Guard {
  disk: Disk;
  rubric: Rubric;
  spec: TestbedSpec;
  confinement: Confinement;
}

export type TestbedSpec = Pick<LoopSpec, 'source' | 'rubricFile' | 'rubricLocation' | 'unprotect' | 'sandbox'>;

/** Where the output of each command goes, under a name such as `check:test`. */
export type Log = (name: string, text: string) => Promise<void> | void;

const protections = new Recent<Protection>(8);

/** Every gate asks about every file of the base, and the globs are slow over 20,000 of them. */
function remembering({ files }: Base, protection: Protection): Protection {
  const known = new Map<string, string | null>();
  return (path) => {
    if (!files.has(path)) return protection(path);
    if (!known.has(path)) known.set(path, protection(path));
    return known.get(path) ?? null;
  };
}

export async function openTestbed(
  { disk, env, signal }: { disk: Disk; env: NodeJS.ProcessEnv; signal: AbortSignal },
  spec: TestbedSpec,
  rubric: Rubric,
): Promise<Testbed> {
  const [base, sandboxed] = await Promise.all([openBase(disk, spec, rubric), useSandbox(spec.sandbox)]);
  const { source, rubricFile, rubricLocation } = spec;
  const beside = (path: string): string =>
    resolve(dirname(rubricFile?.path ?? '/'), expandHome(path, env.HOME ?? homedir()));
  const checkout = source.kind === 'repo' ? source.location.replace(/^file:\/\//, '') : null;
  const secret = [
    disk.home,
    ...(checkout === null ? [] : [checkout, gitFolderOf(checkout)]),
    ...(rubricFile ? [rubricFile.path, ...Object.keys(rubric.files).map(beside)] : []),
    // The rubric may stand in another repository, whose history holds its files too.
    ...(rubricFile && rubricLocation ? [gitFolderOf(rubricFile.path.slice(0, -rubricLocation.path.length))] : []),
  ];
  const dir = source.kind === 'repo' ? source.dir : '';
  const hasSetup = rubric.setup !== null;
  const confinement = { sandboxed, env, dir, readable: rubric.mount.map(beside), secret, hasSetup, signal };
  let protection: Protection | undefined;
  const rules = JSON.stringify([base.key, rubric.version, base.hidden, dir, spec.unprotect]);
  const remembered = (): Protection =>
    protections.remember(rules, () => remembering(base, protectionOf(base, rubric, spec)));
  return {
    disk,
    base,
    rubric,
    spec,
    confinement,
    isLifted: liftedBy(rubric, spec),
    protection: (path) => (protection ??= remembered())(path),
  };
}
