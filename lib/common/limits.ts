import { InputError } from './errors.js';

const KIB = 1024;
export const MIB = 1024 * KIB;

/** Every size that Countersign refuses or cuts at. docs/limits.md lists them. */
export const LIMITS = {
  rounds: 20,
  /** How often one loop asks a person for permission. */
  requests: 3,
  taskBytes: 256 * KIB,
  /** It can hold a log. A bare signal's is shorter, since it stands in a workflow's history. */
  noteChars: 256 * KIB,
  signalNoteChars: 4000,
  /** Of a writer's last words, and of a commit's message. */
  summaryChars: 4000,
  rubricBytes: 256 * KIB,
  rubricFilesBytes: 20 * MIB,
  rubricItems: 200,
  rubricChecks: 100,
  batchLoops: 5000,
  batchBytes: 20 * MIB,
  documentBytes: 5 * MIB,
  draftBytes: 100 * MIB,
  draftFiles: 10_000,
  /** Above either limit, a checkpoint keeps only the files that a draft could hold. */
  checkpointFiles: 2000,
  checkpointBytes: 20 * MIB,
  /** Of one command's output: its start and its end are kept. */
  logBytes: 1 * MIB,
  setupMs: 30 * 60_000,
  reportBytes: 50 * MIB,
  /** Of all the reports of one run of a check. */
  reportTests: 500_000,
  testNameChars: 4000,
  /** For a report or a `metric` pattern, on a thread of its own. */
  readMs: 10 * 60_000,
  readBytes: 2048 * MIB,
  answerBytes: 8 * MIB,
  /** Of Markdown and of YAML. */
  nesting: 50,
  /** Of the processor's time, for one text in Markdown or YAML. */
  parseMs: 5000,
  /** Of one failing command's output, in the writer's prompt. */
  feedbackChars: 6000,
  /** Failing tests that become findings of their own, for one check. */
  testFindings: 50,
  /** Of a diff or a document, in one prompt. A longer one is reviewed in parts. */
  diffChars: 200_000,
  reviewParts: 30,
  testCases: 1000,
  testRepeats: 20,
  panel: 8,
  /** Of one item, in one reviewer's answer. */
  itemFindings: 50,
  reasonChars: 20_000,
  titleChars: 120,
  proofChars: 20_000,
  proofMs: 5 * 60_000,
  evidenceFiles: 100,
  evidenceImages: 20,
  evidenceImageBytes: 3.75 * MIB,
  evidenceImagePixels: 2000,
  evidenceTextBytes: 200 * KIB,
  evidenceBytes: 20 * MIB,
} as const;

export function assertNoteFits({ length }: string): void {
  if (length <= LIMITS.noteChars) return;
  throw new InputError(
    `The note has ${length} characters, and the limit is ${LIMITS.noteChars}. Of a log, give the end.`,
  );
}
