import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, resolve } from 'node:path';
import { InputError } from '../../lib/common/errors.js';
import { expandHome } from '../../lib/common/paths.js';
import { type CaseEntry, parseCases } from '../../lib/formats/cases.js';
import { whyUnreadable } from '../../lib/formats/rubric-files.js';
import { type Problem, refusal } from '../../lib/formats/source.js';
import { contractFor } from '../../lib/types/contract.js';
import type { RubricTestOptions } from '../../lib/types/options.js';
import { chooseRubric, type ChosenRubric } from '../choose-rubric.js';
import type { Connection } from '../connection.js';
import { readDefaults } from '../defaults.js';
import { originOfChange } from '../origin.js';
import type { OpenSource } from '../source.js';
import { specOf } from '../spec.js';
import type { Case } from './case.js';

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
  { name, expect, task, repo, dir, base, draft }: Omit<CaseEntry, 'line'>,
  cwd: string,
  rubricFor: (open: OpenSource) => Promise<Pick<ChosenRubric, 'rubric' | 'rubricFile' | 'rubricLocation'>>,
): Promise<Case> {
  const { open, readDraft } = await originOfChange(connection, { repo, dir, base, from: draft }, cwd);
  const { changes, given } = await readDraft();
  const { rubric, rubricFile, rubricLocation } = await rubricFor(open);
  const { reviewer, reviewerEffort, sandbox } = (await readDefaults({ open, target: null })).options;
  const spec = { ...specOf({ reviewer, reviewerEffort, sandbox }), source: open.source, rubricFile, rubricLocation };
  return {
    name,
    expect,
    task,
    rubric,
    spec: { ...spec, seen: changes, contract: contractFor({ kind: 'write', given }) },
    changes,
  };
}
