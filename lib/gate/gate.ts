import { isUtf8 } from 'node:buffer';
import { StepError } from '../common/errors.js';
import { isWithin } from '../common/paths.js';
import { type Changes, contentOf, type Dropped, type FileChange, merge, only } from '../types/draft.js';
import { type CheckResult, type GateVerdict, scoreGate } from '../verdicts/verdict.js';
import type { Baseline } from './baseline.js';
import { runCheck } from './check.js';
import { excerptOf, type Failure } from './outcome.js';
import { guardedFiles, type Tree } from './run.js';
import { readsAsManifest, setUp } from './setup.js';
import type { Log, Testbed } from './testbed.js';

/** For each check, its baseline. */
export type TestsRun = Record<string, Baseline>;

/** A draft with the lockfiles that `setup` made for it, and its tree unless `setup` failed. */
export type Prepared = { changes: Changes; dropped: Dropped[] } & (
  { tree: Tree; failure: null } | { tree: null; failure: Failure }
);

/** A `setup` that fails on the base's own manifests is nobody's finding: it throws. */
export async function prepare(testbed: Testbed, draft: Changes, log: Log): Promise<Prepared> {
  const setup = await setUp(testbed, draft, log);
  if (setup.ok) {
    // Where .gitignore does not cover what `setup` installs, a draft could bring a test runner of its own.
    const replaces = ({ path, file }: FileChange): boolean => {
      const folded = path.toLowerCase();
      const overlaps = (made: string): boolean => isWithin(folded, made) || isWithin(made, folded);
      return file !== null && setup.made.some((made) => overlaps(made.toLowerCase())) && !testbed.isLifted(path);
    };
    const dropped = draft.files.filter(replaces).map(({ path }) => ({ path, reason: "the rubric's setup makes it" }));
    const kept = only(draft, (change) => !replaces(change));
    // A lockfile that the draft already carries is the one that was judged.
    const changes = kept.files.some((change) => change.fromSetup) ? kept : merge(kept, setup.lockfiles);
    return { changes, dropped, tree: { template: setup.template, changes }, failure: null };
  }
  const { problem, excerpt } = setup;
  if (draft.files.some(({ path }) => readsAsManifest(testbed, path)))
    return { changes: draft, dropped: [], tree: null, failure: { problem, excerpt } };
  throw new StepError({ kind: 'person' }, `The rubric's setup fails on the base: ${problem}.`, excerpt);
}

export async function runGate(
  testbed: Testbed,
  { tree, failure }: Prepared,
  { ranOnBase, log }: { ranOnBase: TestsRun; log: Log },
): Promise<{ verdict: GateVerdict; ran: TestsRun }> {
  const { threshold, checks } = testbed.rubric;
  if (!tree) return { verdict: { passed: false, score: 0, threshold, checks: [], setupFailure: failure }, ran: {} };

  const guarded = checks.length > 0 ? guardedFiles(testbed, tree.changes) : [];
  const baseline = new Map(Object.entries(ranOnBase));
  const results: (CheckResult & { weight: number; required: boolean })[] = [];
  const ran = new Map<string, string[]>();
  const schema = await checkSchema(testbed, tree.changes);
  if (schema) results.push({ ...schema, weight: 1, required: true });
  for (const check of checks) {
    const run = await runCheck(testbed, tree, check, guarded, baseline.get(check.name) ?? null);
    await log(`check:${check.name}`, `$ ${check.run}\n${run.log}`);
    results.push({ ...run.result, weight: check.weight, required: check.required });
    ran.set(check.name, run.ran);
  }
  const plain = results.map(({ weight: _weight, required: _required, ...result }) => result);
  const verdict = { ...scoreGate(results, threshold), threshold, checks: plain, setupFailure: null };
  return { verdict, ran: Object.fromEntries(ran) };
}

/** The text of a document's draft. Null where it is missing, a link, or not UTF-8. */
export function documentText({ spec: { source } }: Pick<Testbed, 'spec'>, changes: Changes): string | null {
  if (source.kind !== 'document') return null;
  const change = changes.files.find(({ path }) => path === source.name);
  if (!change) return source.content;
  if (!change.file || change.file.mode === '120000') return null;
  const content = contentOf(changes, change.file.blob);
  return isUtf8(content) && !content.includes(0) ? Buffer.from(content).toString() : null;
}

/** A document has to be there, as text, and to satisfy the rubric's schema. */
async function checkSchema(testbed: Testbed, changes: Changes): Promise<CheckResult | null> {
  const { schema } = testbed.rubric;
  if (testbed.spec.source.kind !== 'document') {
    // An edit can add one to a rubric that a repository's loop is already under.
    if (schema) throw new StepError({ kind: 'person' }, 'The rubric has a schema, which only a document can satisfy.');
    return null;
  }
  const text = documentText(testbed, changes);
  if (text !== null && !schema) return null;
  const { schemaProblems } = await import('../formats/schema.js');
  const missing = [`${testbed.spec.source.name} is missing, or is not a UTF-8 text file`];
  const problems = text === null || !schema ? missing : await schemaProblems(schema.text, text);
  return {
    name: schema ? 'schema' : 'document',
    hidden: false,
    exitCode: null,
    durationMs: 0,
    metric: null,
    tests: null,
    passed: problems.length === 0,
    problem: problems[0] ?? null,
    failedTests: [],
    excerpt: problems.length > 1 ? excerptOf(problems.join('\n')) : '',
  };
}
