import { homedir } from 'node:os';
import { dirname, resolve } from 'node:path';
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { hashOf } from '../../common/hash.js';
import { expandHome } from '../../common/paths.js';
import { type Queue, queuedFor, unwatched, type Waits } from '../../common/waits.js';
import { type Rubric, variablesListedIn } from '../../rubric/rubric.js';
import type { LoopSpec } from '../../spec/spec.js';
import type { Confinement } from '../../workspace/commands/confine.js';
import { withToolchain } from '../../workspace/commands/environment.js';
import { redactor, secretsAmong } from '../../workspace/commands/secrets.js';
import { miseWithoutVariables } from '../../workspace/commands/tool-settings.js';
import type { Disk } from '../../workspace/disk/disk.js';
import type { Changes } from '../../workspace/draft.js';
import { standsInBase } from '../../workspace/drafts/leaked-key.js';
import { openBase } from '../../workspace/drafts/open-base.js';
import type { Base } from '../../workspace/git/base.js';
import { gitFolderOf } from '../../workspace/git/repository.js';
import { sandboxFor } from '../../workspace/sandbox/find.js';
import { type Bar, BASE_ONLY } from '../bar.js';
import { type Paths, pathsOf, type PathSpec, reviewerCommands } from '../paths/kinds.js';
import { type Copy, openCopies } from './copies.js';

/**
 * All that a step needs to build a tree and run commands in it, for one base and one rubric version on this machine.
 */
export interface Harness {
  disk: Disk;
  base: Base;
  rubric: Rubric;
  spec: HarnessSpec;
  bar: Bar;
  paths: Paths;
  confinement: Confinement;
  copies: Copy[];
  /** Runs a command of the gate as soon as the machine has room for one more. */
  inSlot: Queue;
  setupQueue: Queue;
  waits: Waits;
  /** Set it to get a private run of `setup`, which is cached under this name. */
  setupOwner?: string;
}

export interface HarnessSpec
  extends
    PathSpec,
    Pick<LoopSpec, 'rubricFile' | 'rubricLocation' | 'allowFailing' | 'sandbox' | 'toolchain' | 'contract'> {
  /** The files of the writes that a person has allowed, and so has seen. */
  seen?: Changes;
  bar?: Bar;
}

export interface Machine {
  disk: Disk;
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
  /** Shared by all the gates of a worker. Default: one command at a time. */
  checkQueue?: Queue;
  setupQueue?: Queue;
  waits?: Waits;
}

/** Where the output of each command goes, under a name such as `check:test`. */
export type Log = (name: string, text: string) => Promise<void> | void;

/** Cached between steps, because each `Paths` memoises what it has read of its base. */
const recentPaths = new LRUCache<string, Paths>({ max: 8 });

export async function openHarness(machine: Machine, spec: HarnessSpec, rubric: Rubric): Promise<Harness> {
  const env = withToolchain(machine.env, spec.toolchain);
  const { disk, signal, checkQueue = pLimit(1), setupQueue = pLimit(1), waits = unwatched(signal) } = machine;
  const [base, sandbox, mise] = await Promise.all([
    openBase(disk, spec, rubric, waits),
    sandboxFor(spec.sandbox, env),
    miseWithoutVariables(disk, env),
  ]);
  const { source, rubricFile, rubricLocation } = spec;
  const beside = (path: string): string =>
    resolve(dirname(rubricFile?.path ?? '/'), expandHome(path, env.HOME ?? homedir()));
  const checkout = source.kind === 'repo' ? source.location.replace(/^file:\/\//, '') : null;
  const secret = [
    disk.home,
    disk.folder,
    ...[env.COUNTERSIGN_RECEIPT_KEY ?? [], env.TEMPORAL_TLS_CLIENT_KEY_PATH ?? [], mise?.originals ?? []].flat(),
    ...(checkout === null ? [] : [checkout, gitFolderOf(checkout)]),
    ...(rubricFile ? [rubricFile.path, ...Object.keys(rubric.files).map(beside)] : []),
    // The rubric may stand in another repository, whose history holds its files too.
    ...(rubricFile && rubricLocation ? [gitFolderOf(rubricFile.path.slice(0, -rubricLocation.path.length))] : []),
  ];
  const dir = source.kind === 'repo' ? source.dir : '';
  const hasSetup = rubric.setup !== null;
  const { copies, secrets } = await openCopies(source, rubric.copy, base.files.keys());
  const listed = secretsAmong(env, variablesListedIn(rubric));
  const redact = redactor(env, [...secrets, ...listed], (word) => standsInBase(base, word));
  const readable = rubric.mount.map(beside);
  const confinement = { sandbox, env, dir, readable, secret, mise, hasSetup, redact, signal };
  const key = hashOf(
    base.template.dir,
    rubric,
    base.hidden,
    dir,
    spec.unprotect,
    spec.allow,
    reviewerCommands(rubric, spec),
  );
  const paths = recentPaths.get(key) ?? pathsOf(base, rubric, spec);
  recentPaths.set(key, paths);
  const inSlot: Queue = (work) => queuedFor(waits, 'slot', checkQueue, work);
  return {
    disk,
    base,
    rubric,
    spec,
    bar: spec.bar ?? BASE_ONLY,
    paths,
    confinement,
    copies,
    inSlot,
    setupQueue,
    waits,
  };
}
