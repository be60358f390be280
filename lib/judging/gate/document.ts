import { isUtf8 } from 'node:buffer';
import { StepError } from '../../common/errors.js';
import { type Changes, contentOf } from '../../workspace/draft.js';
import type { CheckResult } from '../verdicts/verdict.js';
import type { Harness } from './harness.js';
import { excerptOf } from './outcome.js';

/** The text of a document's draft. Null where it is missing, a link, or not UTF-8. */
export function documentText({ spec: { source } }: Pick<Harness, 'spec'>, changes: Changes): string | null {
  if (source.kind !== 'document') return null;
  const change = changes.files.find(({ path }) => path === source.name);
  if (!change) return source.content;
  if (!change.file || change.file.mode === '120000') return null;
  const content = contentOf(changes, change.file.blob);
  return isUtf8(content) && !content.includes(0) ? Buffer.from(content).toString() : null;
}

/** A document has to be there, as text, and to satisfy the rubric's schema. */
export async function checkSchema(harness: Harness, changes: Changes): Promise<CheckResult | null> {
  const { schema } = harness.rubric;
  if (harness.spec.source.kind !== 'document') {
    // An edit of the rubric can add a schema while a repository's loop is running.
    if (schema) throw new StepError({ kind: 'person' }, 'The rubric has a schema, which only a document can satisfy.');
    return null;
  }
  const text = documentText(harness, changes);
  if (text !== null && !schema) return null;
  const { schemaProblems } = await import('../../rubric/parser/schema.js');
  const missing = [`${harness.spec.source.name} is missing, or is not a UTF-8 text file`];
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
