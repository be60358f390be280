import * as z from 'zod';
import type { TestCase } from '../verdicts/verdict.js';
import {
  failureMessage,
  idOf,
  inFile,
  placeholderFor,
  type ReportedCase,
  type ReportOrigin,
  withUniqueIds,
} from './test-cases.js';

const testResult = z.object({
  ancestorTitles: z.array(z.string()),
  title: z.string(),
  status: z.string(),
  failureMessages: z.array(z.string()).nullish(),
});
const fileResult = z.object({
  name: z.string(),
  status: z.string(),
  message: z.string().nullish(),
  assertionResults: z.array(testResult),
});
const runResult = z.object({
  success: z.boolean(),
  wasInterrupted: z.boolean().optional(),
  testResults: z.array(fileResult),
});

const SKIPPED = ['pending', 'todo', 'skipped', 'disabled'];

/** The cases of the report that `jest --json --outputFile` writes. */
export function parseJestJson(text: string, origin: ReportOrigin): ReportedCase[] {
  const run = readRun(text);
  if (run.wasInterrupted) throw new Error('jest was interrupted before all of its tests had run');
  const cases = run.testResults.flatMap((result) => casesOfFile(result, origin));
  if (!run.success && !cases.some(isFailed)) {
    cases.push(placeholderFor([], 'jest says that the run failed, although no test did. See its output.'));
  }
  return withUniqueIds(cases, origin);
}

function readRun(text: string): z.output<typeof runResult> {
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch (error) {
    throw new Error('the report is cut off or not well-formed JSON', { cause: error });
  }
  const run = runResult.safeParse(json);
  if (run.success) return run.data;
  const field = run.error.issues[0]?.path.join('.');
  throw new Error(`the report is JSON, but not what \`jest --json\` writes: ${field} is missing or of another type`);
}

function casesOfFile(result: z.output<typeof fileResult>, origin: ReportOrigin): TestCase[] {
  const file = origin.findFile([result.name]);
  const name = file ?? result.name;
  const cases = result.assertionResults.map((test) => caseOfJestTest(test, name));
  // The file did not load, a `describe` body threw, or a hook failed outside any test.
  if (result.status === 'failed' && !cases.some(isFailed)) cases.push(placeholderFor([name], result.message ?? ''));
  return cases.map((test) => inFile(test, file));
}

function caseOfJestTest(test: z.output<typeof testResult>, fileName: string): TestCase {
  const id = idOf([fileName, ...test.ancestorTitles, test.title]);
  if (test.status === 'passed') return { id, status: 'passed', message: '' };
  if (SKIPPED.includes(test.status)) return { id, status: 'skipped', message: '' };
  return { id, status: 'failed', message: failureMessage(test.failureMessages?.join('\n') ?? '') };
}

function isFailed({ status }: TestCase): boolean {
  return status === 'failed';
}
