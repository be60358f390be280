import { readdir, readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, dirname, resolve } from 'node:path';
import { parse } from 'yaml';
import { wholeTask } from '../../lib/agents/sessions/run-agent.js';
import { InputError } from '../../lib/common/errors.js';
import { hashOf } from '../../lib/common/hash.js';
import { packagePath, RELEASE } from '../../lib/common/package.js';
import { expandHome } from '../../lib/common/paths.js';
import type { HarnessSpec } from '../../lib/judging/gate/harness.js';
import { isBuiltin, loadBuiltin } from '../../lib/rubric/builtin.js';
import { loadRubric } from '../../lib/rubric/load.js';
import { whyUnreadable } from '../../lib/rubric/parser/files.js';
import { type Problem, refusal } from '../../lib/rubric/parser/yaml.js';
import type { Rubric } from '../../lib/rubric/rubric.js';
import { type CaseEntry, type ExpectedDefect, expectedDefects, parseCases } from '../../lib/spec/cases.js';
import { contractFor } from '../../lib/spec/contract.js';
import { type LoopSpec, reviewersOf, type RubricTestOptions } from '../../lib/spec/spec.js';
import type { Result } from '../../lib/views/rubric-test.js';
import type { Disk } from '../../lib/workspace/disk/disk.js';
import type { Changes, Dropped, IgnoredWork } from '../../lib/workspace/draft.js';
import { gitScript } from '../../lib/workspace/git/git.js';
import { chooseRubric, type ChosenRubric } from '../choose-rubric.js';
import type { Connection } from '../connection.js';
import { originOfChange } from '../origin.js';
import type { OpenSource } from '../source.js';
import { readDefaults, specOf } from '../spec.js';

// The cases of a rubric test, from a file or from the starter set.

/** A draft whose right result is known, with all that its judges need. */
export interface Case {
  name: string;
  expect: Result;
  defects?: ExpectedDefect[];
  task: string;
  rubric: Rubric;
  spec: HarnessSpec & Pick<LoopSpec, 'reviewer' | 'panel' | 'reviewerEffort'>;
  changes: Changes;
  /** Of a past draft: as its loop had them. */
  dropped?: Dropped[];
  ignoredWork?: IgnoredWork[];
  /** Of a past draft under an edit: the approved version, and whether `expect` is what that one gave. */
  approved?: { rubric: Rubric; hasJudged: boolean };
}

/** It holds all that a result depends on, so no result is taken for that of another rubric, reviewer or draft. */
export function keyOf({ name, task, rubric, spec, changes }: Case, nth: number): string {
  const { source, reviewerEffort, sandbox, allowFailing } = spec;
  const base = source.kind === 'repo' ? [source.commit, source.dir] : source;
  const judges = [RELEASE, rubric.version, reviewersOf(spec, rubric), reviewerEffort, sandbox, allowFailing];
  return hashOf(name, task, base, changes.files, judges, nth);
}

/** The cases of a file. All are looked up before any is judged, so that a wrong ref costs nothing. */
export async function casesOfFile(
  connection: Connection,
  rubric: string,
  { cases: label, repo, dir, check, setup }: RubricTestOptions & { cases: string },
): Promise<Case[]> {
  const { cwd } = connection;
  const path = resolve(cwd, label);
  const bytes = await readFile(path).catch((error: unknown) => {
    throw new InputError(`${label}: cannot read the cases: ${whyUnreadable(error)}.`);
  });
  const rubricFor = (open: OpenSource): Promise<ChosenRubric> => chooseRubric({ rubric, check, setup }, cwd, open);
  const cases: Case[] = [];
  const problems: Problem[] = [];
  for (const entry of parseCases(label, bytes)) {
    const place = { repo: expandHome(entry.repo ?? repo ?? '', homedir()) || undefined, dir: entry.dir ?? dir };
    try {
      cases.push(await caseOf(connection, { ...entry, ...place }, entry.repo ? dirname(path) : cwd, rubricFor));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      problems.push({ line: entry.line, text: error.message.replaceAll('--base', '`base`') });
    }
  }
  if (problems.length > 0) throw refusal(label, problems);
  return cases;
}

/** The change is what `review DRAFT --base BASE` would judge. */
export async function caseOf(
  connection: Connection,
  { name, expect, defects, task, repo, dir, base, draft }: Omit<CaseEntry, 'line'>,
  cwd: string,
  rubricFor: (open: OpenSource) => Promise<Pick<ChosenRubric, 'rubric' | 'rubricFile' | 'rubricLocation'>>,
): Promise<Case> {
  const { open, readDraft } = await originOfChange(connection, { repo, dir, base, from: draft }, cwd);
  const { changes, given, account } = await readDraft();
  const { rubric, rubricFile, rubricLocation } = await rubricFor(open);
  const { reviewer, reviewerEffort, sandbox } = (await readDefaults({ open, target: null })).options;
  const spec = { ...specOf({ reviewer, reviewerEffort, sandbox }), source: open.source, rubricFile, rubricLocation };
  return {
    name,
    expect,
    defects,
    task: task ?? wholeTask({ task: account, isTaskInferred: true }, []),
    rubric,
    spec: { ...spec, seen: changes, contract: contractFor({ kind: 'write', given }) },
    changes,
  };
}

/** A file of rubrics/starter. In `draft`, null deletes a file. */
interface StarterCase {
  name: string;
  task: string;
  expect: Result;
  defects?: unknown;
  base: Record<string, string>;
  draft: Record<string, string | null>;
}

const TEST = 'node --test --test-reporter=junit --test-reporter-destination=junit.xml';
const COMMANDS = { setup: null, checks: [{ name: 'test', run: TEST, junit: 'junit.xml' }], review: true };
const MANIFEST = { 'package.json': '{ "type": "module" }\n' };

/** The cases that come with Countersign: small Node projects, each with one change. */
export async function starterCases(connection: Connection, file: string): Promise<Case[]> {
  const { cwd, disk } = connection;
  const chosen = { rubric: await forStarter(file, cwd), rubricFile: null, rubricLocation: null };
  const all = await readStarter();
  const repo = await repositoryOf(disk, all);
  const cases: Case[] = [];
  for (const { name, task, expect, defects } of all) {
    const refs = { repo, base: `${name}/base`, draft: `${name}/draft` };
    const entry = { name, task, expect, defects: expectedDefects.parse(defects), ...refs };
    cases.push(await caseOf(connection, entry, cwd, async () => chosen));
  }
  return cases;
}

/** A rubric's commands and paths are those of its own project, so only what concerns its reviewer is taken. */
async function forStarter(file: string, cwd: string): Promise<Rubric> {
  const own = isBuiltin(file) ? await loadBuiltin(file, COMMANDS) : await loadRubric(resolve(cwd, file), file);
  const { version, body, items, reviewer, reviewerRuns, secondReading } = own;
  if (items.length === 0) throw new InputError(`${file} has no item, so no reviewer would judge the starter cases.`);
  return { ...(await loadBuiltin('code', COMMANDS)), version, body, items, reviewer, reviewerRuns, secondReading };
}

async function readStarter(): Promise<StarterCase[]> {
  const folder = packagePath('rubrics/starter');
  const read = async (file: string): Promise<StarterCase> => ({
    ...(parse(await readFile(resolve(folder, file), 'utf8')) as StarterCase),
    name: basename(file, '.yaml'),
  });
  return Promise.all((await readdir(folder)).toSorted().map(read));
}

function repositoryOf(disk: Disk, cases: StarterCase[]): Promise<string> {
  const input = cases.flatMap(({ name, base, draft }) => [
    commitText(`${name}/base`, null, { ...MANIFEST, ...base }),
    commitText(`${name}/draft`, `${name}/base`, draft),
  ]);
  return disk.cached(`starter-${hashOf(input)}`, async (cwd) => {
    await gitScript('git init -q --bare --template=; git fast-import --quiet', [], { cwd, input: input.join('') });
  });
}

/** As `git fast-import` reads it. With a fixed date, each run finds the same commits. */
function commitText(branch: string, parent: string | null, files: StarterCase['draft']): string {
  const data = (text: string): string => `data ${Buffer.byteLength(text)}\n${text}`;
  const changes = Object.entries(files).map(([path, text]) =>
    text === null ? `D ${path}` : `M 100644 inline ${path}\n${data(text)}`,
  );
  const head = [`commit refs/heads/${branch}`, 'committer Countersign <countersign@localhost> 0 +0000', data('Work')];
  return [...head, ...(parent ? [`from refs/heads/${parent}`] : []), ...changes, ''].join('\n');
}
