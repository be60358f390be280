import { readdir, readFile } from 'node:fs/promises';
import { basename, resolve } from 'node:path';
import { parse } from 'yaml';
import { InputError } from '../../lib/common/errors.js';
import { type Disk, hashOf } from '../../lib/disk/disk.js';
import { gitScript } from '../../lib/git/git.js';
import { packagePath } from '../../lib/package.js';
import { isBuiltin, loadBuiltin } from '../../lib/rubric/builtin.js';
import { loadRubric } from '../../lib/rubric/load.js';
import type { Rubric } from '../../lib/types/rubric.js';
import type { Result } from '../../lib/views/rubric-test.js';
import type { Connection } from '../connection.js';
import type { Case } from './case.js';
import { caseOf } from './listed-cases.js';

/** A file of rubrics/starter. In `draft`, null deletes a file. */
interface StarterCase {
  name: string;
  task: string;
  expect: Result;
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
  for (const { name, task, expect } of all) {
    const entry = { name, task, expect, repo, base: `${name}/base`, draft: `${name}/draft` };
    cases.push(await caseOf(connection, entry, cwd, async () => chosen));
  }
  return cases;
}

/** A rubric's commands and paths are those of its own project, so only what concerns its reviewer is taken. */
async function forStarter(file: string, cwd: string): Promise<Rubric> {
  const own = isBuiltin(file) ? await loadBuiltin(file, COMMANDS) : await loadRubric(resolve(cwd, file), file);
  const { version, body, items, reviewer, reviewerRuns } = own;
  if (items.length === 0) throw new InputError(`${file} has no item, so no reviewer would judge the starter cases.`);
  return { ...(await loadBuiltin('code', COMMANDS)), version, body, items, reviewer, reviewerRuns };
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
