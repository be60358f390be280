import pLimit from 'p-limit';
import { groupedBy } from '../../common/lists.js';
import { draftsNamedIn } from '../../views/commit.js';
import type { GitOptions } from '../../workspace/git/git.js';
import { isCopyOf, isLinear, type Logged, subjectOf } from './commits.js';
import { type Edit, filesOf, netLinesOf, type Patch, patchesOf } from './diffs.js';
import { Graph } from './graph.js';
import { pickMissing } from './pick.js';
import { missingFrom, type Result } from './presence.js';
import { hashesNamedIn, SAYS_REVERT, subjectNamedIn } from './reverts.js';

// Which of many results a branch has. A trial merge takes a dozen git processes, so it is kept for the few results that
// one read of the history leaves in doubt.

export type Presence = 'landed' | 'lacking' | 'reverted';

export interface Sought extends Result {
  /** The loop that made it, which a copy's trailers name. */
  id: string;
  /** The commits with which landings have taken it in. */
  landedAs: string[];
}

/** What is known of one result so far. */
interface Case extends Sought {
  own: Logged[];
  paths: string[];
  /** The commits of the branch that bring it, or a part of it. */
  copies: Set<Logged>;
  /** Whether the branch has had all of it. Null while that is open. */
  wasTaken: boolean | null;
}

/** The branch's commits by the files that they change, and by the drafts that they name. */
interface Branch {
  graph: Graph;
  files: Map<Logged, { isDeleted: boolean }[]>;
  byPath: Map<string, Logged[]>;
  byDraft: Map<string, Logged[]>;
  /** These may have been renamed, and changed under the new name. */
  deleted: Set<string>;
  replaced: Set<string>;
  reverts: { commit: Logged; named: Logged[]; paths: Set<string> }[];
}

const MERGES_AT_ONCE = 4;

/** In the order of `results`. Null where git cannot tell, as of a commit that is gone. */
export async function survey(history: GitOptions, head: string, results: Sought[]): Promise<(Presence | null)[]> {
  const graph = await Graph.read(history, head, results);
  const cases = results.map((result) => caseOf(graph, result));
  const known = cases.filter((one) => one !== null);
  const branch = await compareFiles(history, graph, known);
  await comparePatches(
    history,
    branch,
    known.filter(({ wasTaken }) => wasTaken === null),
  );

  return pLimit(MERGES_AT_ONCE).map(cases, (one) => one && settle(history, head, branch, one).catch(() => null));
}

function caseOf(graph: Graph, sought: Sought): Case | null {
  const result = graph.get(sought.commit) && graph.get(sought.base) ? sought : standInFor(graph, sought);
  if (!result) return null;
  const there = [result.commit, ...sought.landedAs].filter((hash) => graph.isOnBranch(hash));
  const copies = new Set(there.flatMap((hash) => graph.get(hash) ?? []));
  return { ...sought, ...result, own: graph.commitsOf(result), paths: [], copies, wasTaken: copies.size > 0 || null };
}

/** Git drops the commit of a deleted branch in time. Then its copy has to speak for it. */
function standInFor(graph: Graph, { id }: Sought): Result | null {
  const copy = graph.branch.findLast(({ message }) => message.includes(`\nCountersign-Loop: ${id}\n`));
  return copy ? changeIn(copy) : null;
}

function changeIn({ hash, parents: [base = ''] }: Logged): Result {
  return { base, commit: hash };
}

/** Settles the results whose files the branch has had as they are, or has never touched. */
async function compareFiles(history: GitOptions, graph: Graph, cases: Case[]): Promise<Branch> {
  const commits = [...new Set([...graph.branch, ...cases.flatMap(({ own }) => own)])];
  const all = await filesOf(history, [...cases, ...commits.map(changeIn)]);
  const files = new Map(commits.map((commit, i) => [commit, all[cases.length + i] ?? []]));
  const pathsOf = (commit: Logged): string[] => (files.get(commit) ?? []).map(({ path }) => path);
  const branch: Branch = {
    graph,
    files,
    byPath: indexOf(graph.branch, pathsOf),
    byDraft: indexOf(graph.branch, ({ message }) => draftsNamedIn(message)),
    deleted: new Set(graph.branch.flatMap((one) => files.get(one) ?? []).flatMap((f) => (f.isDeleted ? f.path : []))),
    replaced: new Set(graph.branch.flatMap(({ message }) => draftsNamedIn(message, 'Replaces'))),
    reverts: graph.branch
      .filter(({ message }) => SAYS_REVERT.test(message))
      .map((commit) => ({
        commit,
        named: hashesNamedIn(commit).flatMap((hash) => graph.get(hash) ?? []),
        paths: new Set(pathsOf(commit)),
      })),
  };

  const alike = finderOf(graph.branch, files);
  for (const [i, one] of cases.entries()) {
    one.paths = [...new Set(one.own.flatMap(pathsOf))];
    noteCopies(branch, one, alike);
    if (all[i]?.some(({ path }) => !branch.byPath.has(path))) noteAbsence(branch, one);
  }
  return branch;
}

/** Settles the results whose patches the branch has had, or of which it has never seen some line. */
async function comparePatches(history: GitOptions, branch: Branch, cases: Case[]): Promise<void> {
  if (cases.length === 0) return;
  const { graph, byPath } = branch;
  const paths = [...new Set(cases.flatMap((one) => one.paths))];
  const touches = new Set(paths.flatMap((path) => byPath.get(path) ?? []));
  const touching = graph.branch.filter((commit) => touches.has(commit));
  const commits = [...new Set([...touching, ...cases.flatMap(({ own }) => own)])];
  const all = await patchesOf(history, [...cases, ...commits.map(changeIn)], paths);
  const patches = new Map(commits.map((commit, i) => [commit, all[cases.length + i] ?? []]));

  const seen = new Set(touching.flatMap((commit) => patches.get(commit) ?? []).flatMap(({ lines }) => lines));
  const linesOf = (commit: Logged): string =>
    JSON.stringify((patches.get(commit) ?? []).map(({ path, lines, mark }) => [path, lines.length > 0 ? lines : mark]));
  const alike = finderOf(touching, patches);
  // A commit that names the same draft may have other lines around the change.
  const copiesOf = (own: Logged): Logged[] => [
    ...alike(own),
    ...namesakesOf(branch, own).filter((other) => isCopyOf(own, other) && linesOf(other) === linesOf(own)),
  ];
  const hasNewLine = (patch: Patch): boolean => netLinesOf(patch).some((line) => !seen.has(line));
  for (const [i, one] of cases.entries()) {
    noteCopies(branch, one, copiesOf);
    if (all[i]?.some(hasNewLine)) noteAbsence(branch, one);
  }
}

function indexOf(commits: Logged[], keysOf: (commit: Logged) => string[]): Map<string, Logged[]> {
  const pairs = commits.flatMap((commit) => keysOf(commit).map((key) => ({ key, commit })));
  return new Map([...groupedBy(pairs, ({ key }) => key)].map(([key, all]) => [key, all.map(({ commit }) => commit)]));
}

/** Gives a way to find those of `commits` that make all of another commit's edits. */
function finderOf(commits: Logged[], edits: Map<Logged, Edit[]>): (own: Logged) => Logged[] {
  const marksOf = (commit: Logged): string[] => (edits.get(commit) ?? []).map(({ mark }) => mark);
  const byMark = indexOf(commits, marksOf);
  return (own) => {
    const [first = [], ...others] = marksOf(own).map((mark) => byMark.get(mark) ?? []);
    return first.filter((commit) => others.every((having) => having.includes(commit)));
  };
}

function namesakesOf({ byDraft }: Branch, { message }: Logged): Logged[] {
  return draftsNamedIn(message).flatMap((draft) => byDraft.get(draft) ?? []);
}

/** The copies have to come in the order of the result's own commits, since one of those may take back another. */
function noteCopies({ graph, files }: Branch, one: Case, copiesOf: (own: Logged) => Logged[]): void {
  let last: string | null = one.base;
  for (const own of one.own) {
    // A commit that deletes the same files, and changes others, may only have renamed them.
    const edits = files.get(own) ?? [];
    const mayBeRename = (other: Logged): boolean =>
      edits.every(({ isDeleted }) => isDeleted) && files.get(other)?.length !== edits.length;
    const copies = copiesOf(own).filter((other) => !mayBeRename(other) && !graph.isBelow(other.hash, one.base));
    for (const copy of copies) one.copies.add(copy);
    const before: string | null = last;
    last = (before && copies.find(({ hash }) => !graph.isBelow(hash, before))?.hash) ?? null;
  }
  if (last !== null && one.own.length > 0 && isLinear(one.own)) one.wasTaken = true;
}

/** Some of the result is nowhere in the history. That says nothing where a repair or a rename may have changed it. */
function noteAbsence(branch: Branch, one: Case): void {
  const last = one.own.at(-1);
  const isNamed = last !== undefined && namesakesOf(branch, last).length > 0;
  const isRepaired = one.own.some(({ message }) => draftsNamedIn(message).some((draft) => branch.replaced.has(draft)));
  if (!isNamed && !isRepaired && !mayBeRenamed(branch, one)) one.wasTaken ??= false;
}

function mayBeRenamed({ deleted }: Branch, { paths }: Case): boolean {
  return paths.some((path) => deleted.has(path));
}

function mayBeReverted(branch: Branch, one: Case): boolean {
  const { own, copies, paths, base } = one;
  if (copies.size === 0) return false;
  return branch.reverts.some((revert) => {
    const { commit, named } = revert;
    const isOfOneCommit = own.length === 1 && named.length > 0 && isLinear(named);
    const mayBeIt = isOfOneCommit
      ? named.some((other) => copies.has(other) || own.some((mine) => isCopyOf(mine, other)))
      : paths.some((path) => revert.paths.has(path)) ||
        own.some((mine) => subjectOf(mine) === subjectNamedIn(commit)) ||
        mayBeRenamed(branch, one);
    return mayBeIt && !branch.graph.isBelow(commit.hash, base);
  });
}

/** What is still open is decided as a landing would decide it. */
async function settle(history: GitOptions, head: string, branch: Branch, one: Case): Promise<Presence> {
  if (one.wasTaken !== null && !mayBeReverted(branch, one)) return one.wasTaken ? 'landed' : 'lacking';
  const found = await missingFrom(history, head, one);
  if (found.wasReverted) return 'reverted';
  if (one.wasTaken !== null) return one.wasTaken ? 'landed' : 'lacking';
  const picked = await pickMissing(history, head, one, found);
  return 'commit' in picked && picked.commit === head ? 'landed' : 'lacking';
}
