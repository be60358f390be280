import { join } from 'node:path';
import { LIMITS } from '../../common/limits.js';
import type { Harness } from '../../judging/gate/harness.js';
import { prepare } from '../../judging/gate/prepare.js';
import { runRubricCommand, withTree } from '../../judging/gate/run.js';
import { type NewFile, newFilesIn } from '../../judging/paths/outputs.js';
import { runnablePart, sortWrite } from '../../judging/sort-write.js';
import type { Baselines } from '../../judging/verdicts/baseline.js';
import { visibleChecks } from '../../rubric/rubric.js';
import { readPlainFile } from '../../workspace/disk/scan.js';
import { type Changes, only, type Permissions } from '../../workspace/draft.js';

// A writer that tries the checks leaves what they make. Where .gitignore does not cover that, it is taken out here.

export interface WithoutOutputs {
  changes: Changes;
  /** Compiled files that were taken out although no check was seen to make them, so that people have to be told. */
  presumed: string[];
}

export async function withoutCheckOutputs(
  harness: Harness,
  write: Changes,
  baselines: Baselines,
  permissions: Permissions,
): Promise<WithoutOutputs> {
  const checks = visibleChecks(harness.rubric);
  const made = checks.flatMap(({ name }) => baselines[name]?.made ?? []);
  const given = new Set(harness.bar.accepted.flatMap(({ changes }) => changes.map(({ path }) => path)));
  const files = newFilesIn(harness.base, write, made).filter(
    ({ path }) => !given.has(path) && !harness.paths.isOpened(path),
  );
  const suspects = files.filter(({ looksLikeOutput, isMadeOnBase }) => looksLikeOutput || isMadeOnBase);
  if (checks.length === 0 || suspects.length === 0) return { changes: write, presumed: [] };
  const hasPassed = checks.every(({ name }) => baselines[name]?.passed);
  if (hasPassed && suspects.every(({ isCompiled, isMadeOnBase }) => isCompiled && isMadeOnBase)) {
    return { changes: without(write, suspects), presumed: [] };
  }

  const others = files.filter((one) => one.isOfNewType && !suspects.includes(one));
  const first = await tryWithout(harness, write, permissions, { absent: suspects, watched: others });
  const remade = suspects.filter((one) => first.left.has(one));
  const sure = remade.filter((one) => one.isCompiled || (one.isMadeOnBase && first.left.get(one)?.equals(one.content)));
  // A build that stopped, or that lacked a guarded change, has not made all that it would.
  const rest = suspects.filter((one) => !first.isWhole && one.isCompiled && one.hasSource && !first.left.has(one));
  const changes = without(write, [...sure, ...rest]);
  const presumed = rest.filter(({ isMadeOnBase }) => !isMadeOnBase).map(({ path }) => path);

  // Any other file is output only if the checks write it with it and without it, and write the same. A default that they
  // write where a file is missing is not, nor is a file that they format.
  const [watched, absent] = [remade.filter((one) => !sure.includes(one)), [...first.rewritten]];
  if (watched.length + absent.length === 0) return { changes, presumed };
  const second = await tryWithout(harness, changes, permissions, { absent, watched });
  const makesNoDifference = (one: NewFile): boolean => {
    const [left, again] = [first.left.get(one), second.left.get(one)];
    return left !== undefined && again !== undefined && (one.isByProduct || again.equals(left));
  };
  return { changes: without(changes, [...watched, ...absent].filter(makesNoDifference)), presumed };
}

function without(write: Changes, files: NewFile[]): Changes {
  const paths = new Set(files.map(({ path }) => path));
  return only(write, ({ path }) => !paths.has(path));
}

interface Trial {
  /** What the checks have left at each path, where they left a file. */
  left: Map<NewFile, Buffer>;
  rewritten: Set<NewFile>;
  /** Whether every check ran to its end, on all of the write. */
  isWhole: boolean;
}

/** Runs the checks on a write that lacks some files, to see which of them they make. Nothing is judged by this. */
async function tryWithout(
  harness: Harness,
  write: Changes,
  permissions: Permissions,
  { absent, watched }: { absent: NewFile[]; watched: NewFile[] },
): Promise<Trial> {
  const sorted = sortWrite(harness, without(write, absent), permissions);
  const { tree } = await prepare(harness, runnablePart(sorted), () => undefined);
  const isWhole = tree !== null && sorted.asksFirst.length === 0 && sorted.dropped.length === 0;
  const trial: Trial = { left: new Map(), rewritten: new Set(), isWhole };
  if (!tree) return trial;

  const options = { readOnly: [], watched: watched.map(({ path }) => path) };
  for (const check of visibleChecks(harness.rubric)) {
    await harness.inSlot(() =>
      withTree(harness, tree, async (workspace) => {
        const { badExit, rewrote } = await runRubricCommand(harness, workspace, check, options);
        trial.isWhole &&= badExit === null;
        for (const one of watched) if (rewrote.includes(one.path)) trial.rewritten.add(one);
        for (const one of [...absent, ...watched]) {
          const isUntouched = watched.includes(one) && !rewrote.includes(one.path);
          const content = isUntouched ? null : await readPlainFile(join(workspace.root, one.path), LIMITS.draftBytes);
          if (content) trial.left.set(one, content);
        }
      }),
    );
  }
  return trial;
}
