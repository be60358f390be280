import {
  areSameChanges,
  type Changes,
  contentOf,
  type FileChange,
  isSameChange,
  merge,
  NO_CHANGES,
  only,
  pathsThatDiffer,
} from '../../workspace/draft.js';
import { type Base, textInBase, withChanges } from '../../workspace/git/base.js';
import { blobHash } from '../../workspace/git/store.js';
import type { AcceptedDraft } from '../bar.js';
import { testFilesAmong } from '../paths/kinds.js';
import { declaresTests, isCode, isTestSetup } from '../paths/names.js';
import { type Side, withSide } from './conflicts.js';
import type { Harness } from './harness.js';

// Puts the tests of the accepted drafts below a draft onto that draft.

/** Accepted drafts whose tests can be run together. */
export interface Kept {
  drafts: AcceptedDraft[];
  /** The draft with their tests in place of its own. One of these has to pass. Empty where it has just those tests. */
  forms: Changes[];
  /** Their test files. */
  tests: Changes;
  /** Where some of those conflict: the draft with them as merged, and with the base's side of each conflict. */
  withBasesSide: Changes | null;
}

/** Oldest first. */
export function keptFor(harness: Harness, draft: Changes): Kept[] {
  const groups = groupsOf(harness);
  return groups.map(({ drafts, tree }) => {
    const isTest = testPathsOn(harness, tree, draft);
    const testsIn = (changes: Changes): Changes => only(changes, ({ path }) => isTest(path));
    const source = only(draft, ({ path }) => !isTest(path));
    const tests = testsIn(tree);
    const beforeMerge = testsIn({ files: drafts.flatMap((one) => one.beforeMerge ?? []), blobs: harness.bar.blobs });
    const hasConflict = beforeMerge.files.length > 0;
    // The target's other edits to a file may need lines of its side, and may just as well change an older test.
    const versions = [tests, ...(hasConflict ? [withoutNoOps(harness.base, merge(tests, beforeMerge))] : [])];
    const distinct = versions.filter((one, i) => i === 0 || !areSameChanges(one.files, tests.files));
    const isDraftsOwn = distinct.some((one) => areSameChanges(one.files, testsIn(draft).files));
    const merged = only(tests, ({ path }) => !beforeMerge.files.some((one) => one.path === path));
    const basesSide = withoutNoOps(harness.base, merge(merged, testsIn(sideOf(harness, 'target'))));
    const withBasesSide = hasConflict ? merge(source, basesSide) : null;
    return { drafts, tests, withBasesSide, forms: isDraftsOwn ? [] : distinct.map((one) => merge(source, one)) };
  });
}

interface Group {
  drafts: AcceptedDraft[];
  /** The last of them, as changes to the base. */
  tree: Changes;
}

/** A draft joins those before it if it leaves their tests as they were. So fifty results need not mean fifty runs. */
function groupsOf(harness: Harness): Group[] {
  const groups: Group[] = [];
  for (const draft of harness.bar.accepted) {
    const last = groups.at(-1);
    const below = draft.isOnTop && last ? last.tree : NO_CHANGES;
    const tree = withoutNoOps(harness.base, merge(below, withoutConflicts(harness, draft)));
    if (last && leavesTestsAlone(harness, last.tree, tree))
      groups[groups.length - 1] = { drafts: [...last.drafts, draft], tree };
    else groups.push({ drafts: [draft], tree });
  }
  return groups;
}

/** Another file of tests cannot change what these assert. A helper, a fixture or a set-up file can. */
function leavesTestsAlone(harness: Harness, earlier: Changes, later: Changes): boolean {
  const isTest = testPathsOn(harness, earlier, later);
  const own = new Set(earlier.files.map(({ path }) => path));
  const holdsTests = (path: string): boolean => {
    const file = later.files.find((one) => one.path === path)?.file;
    const before = harness.base.files.has(path) ? [textInBase(harness.base, path)] : [];
    const after = file ? [Buffer.from(contentOf(later, file.blob)).toString()] : [];
    return isCode(path) && !isTestSetup(path) && [...before, ...after].every(declaresTests);
  };
  return pathsThatDiffer(earlier.files, later.files).every(
    (path) => !isTest(path) || (!own.has(path) && holdsTests(path)),
  );
}

/** A path is a test's where the base says so, or the accepted tree does: a new fixture is known by its readers. */
function testPathsOn({ paths, base }: Harness, accepted: Changes, draft: Changes): (path: string) => boolean {
  const known = new Set([accepted, draft].flatMap((changes) => testFilesAmong(paths.kindsOf(changes))));
  const onAccepted = paths.on(withChanges(base, accepted));
  return (path) => known.has(path) || onAccepted.kindOf(path).kind === 'test';
}

/** Each conflict is settled for the accepted draft. The base's side has a run of its own. */
function withoutConflicts(harness: Harness, { changes, beforeMerge = [] }: AcceptedDraft): Changes {
  const settled = only(sideOf(harness, 'incoming'), ({ path }) =>
    harness.bar.conflicts.some(
      ({ change }) => change?.path === path && changes.some((one) => isSameChange(one, change)),
    ),
  );
  return merge(merge({ files: changes, blobs: harness.bar.blobs }, { ...NO_CHANGES, files: beforeMerge }), settled);
}

/** The files in which git has marked conflicts, with one side of each. */
function sideOf({ bar, base }: Harness, side: Side): Changes {
  const blobs: Changes['blobs'] = new Map();
  const files = bar.conflicts.flatMap(({ path, change }): FileChange[] => {
    const merged = change?.file && bar.blobs.get(change.file.blob);
    const content = merged && withSide(merged, side);
    if (!change?.file || !content) return [];
    const blob = blobHash(base.store, content);
    blobs.set(blob, content);
    return [{ path, file: { ...change.file, blob } }];
  });
  return { files, blobs };
}

function withoutNoOps({ files }: Base, changes: Changes): Changes {
  return only(
    changes,
    ({ path, file }) => file?.blob !== files.get(path)?.blob || file?.mode !== files.get(path)?.mode,
  );
}
