import { posix } from 'node:path';
import { type PathRules, subjectOf, type WorkspaceTools, type WriteRequest } from '../lib/agents/agent.js';
import { conventionsOf } from '../lib/drafts/conventions.js';
import type { Harness } from '../lib/gate/testbed.js';
import { readableDiff } from '../lib/git/readable-diff.js';
import { treeOf } from '../lib/git/tree.js';
import { exchangesOf, findWrite, ignoredIn } from '../lib/ledger/drafts.js';
import { wishesOf } from '../lib/ledger/notes.js';
import { permissionsOf, type StoredRequest } from '../lib/ledger/requests.js';
import { negative, positive } from '../lib/paths/globs.js';
import type { Changes } from '../lib/types/draft.js';
import { visibleChecks } from '../lib/types/rubric.js';
import { findingsOf } from '../lib/verdicts/findings.js';
import { type JudgedDraft, openFindings, regressionOf } from '../lib/views/rounds.js';
import type { WorkingCopy } from '../lib/writing/desk.js';
import type { Attempt } from './attempt.js';

/** One write, and all that came before it. */
export interface WriteJob {
  harness: Harness;
  /** Which write of its round. */
  n: number;
  notesHad: number;
  /** The work that it starts from. */
  start: Changes;
  /** The base, and the rounds before. */
  earlier: JudgedDraft[];
  requests: StoredRequest[];
}

/** All that the writer learns. Of findings it gets `forWriter` alone, which holds nothing hidden. */
export async function writeRequestOf(
  { loop, round, rubric, services: { ledger } }: Attempt,
  { harness, n, start, earlier, requests }: WriteJob,
  workingCopy: WorkingCopy,
  workspaceTools: WorkspaceTools,
): Promise<WriteRequest> {
  const subject = subjectOf(loop.spec.task, loop.spec.source);
  const isDocument = subject.document !== null;
  const [before, last] = [earlier.at(-2), earlier.at(-1)];
  const findings = round === 1 ? findingsOf(last?.verdicts ?? {}) : openFindings(earlier.slice(1));
  const told = new Map(
    findings.flatMap(({ forWriter, blocking }) => (forWriter === null ? [] : [[forWriter, blocking] as const])),
  );
  const refusal = requests.findLast((request) => request.round === round && request.answer === 'refused');
  const { whyNotAsk } = permissionsOf(loop.spec, requests);
  const exchanges = await exchangesOf(ledger, loop.id);
  const notes = (await wishesOf(ledger, loop.id))
    .filter(({ note }) => !exchanges.some(({ answer }) => answer === note.trim()))
    .map(({ note, question }) => (question === null ? note : `To the question ${JSON.stringify(question)}: ${note}`));
  const { given } = loop.spec.contract;
  const lastWrite = await findWrite(ledger, loop.id, n > 0 ? round : round - 1);
  return {
    ...subject,
    round,
    maxRounds: loop.spec.maxRounds,
    conventions: isDocument ? [] : conventionsOf(harness.base, subject.dir),
    files: [...harness.base.files.keys()],
    workspaceTools,
    canAsk: whyNotAsk === null,
    exchanges,
    isResumed: n > 0,
    given: given ? { isRepair: given.onTopOf !== null } : undefined,
    rubricBody: rubric.items.length > 0 ? rubric.body : '',
    checks: visibleChecks(rubric).map(({ name, run }) => ({ name, run })),
    schema: rubric.schema?.text ?? null,
    findings: [...told].map(([text, blocking]) => ({ text, blocking })),
    regression: last ? regressionOf(before, last) : null,
    changedFiles: start.files.map(({ path }) => path),
    diff: isDocument ? '' : await diffOf(harness, start),
    lastSummary: lastWrite?.ending === 'done' ? lastWrite.reason : null,
    dropped: [...(last?.dropped ?? []).slice(0, 50), ...(await ignoredIn(ledger, loop.id, round - 1))],
    note: notes.join('\n\n') || null,
    refused: refusal?.guarded.map(({ path }) => path),
    paths: pathRulesOf(harness),
    allowFailing: loop.spec.allowFailing,
    refusal(path) {
      const kind = harness.paths.kindOf(path);
      if (kind.kind === 'locked') return kind.reason;
      if (workingCopy.isMadeBySetup(path)) return "the rubric's setup makes it";
      return kind.kind === 'guarded' && whyNotAsk !== null ? `${kind.reason}, and ${whyNotAsk}` : null;
    },
  };
}

async function diffOf({ disk, base }: Harness, changes: Changes): Promise<string> {
  if (changes.files.length === 0) return '';
  const tree = await treeOf(disk, base, changes);
  return (await readableDiff(base, tree)).text;
}

function pathRulesOf({ base, rubric, spec, paths, confinement }: Harness): PathRules {
  const readOnly = [...base.files.keys()].filter((path) => paths.isReadOnly(path));
  const nearTop = readOnly.filter((path) => ['.', confinement.dir].includes(posix.dirname(path)));
  return {
    locked: positive(rubric.protect),
    writable: rubric.writable,
    opened: [...spec.unprotect, ...negative(rubric.protect)],
    guarded: nearTop.filter((path) => paths.kindOf(path).kind === 'guarded'),
  };
}
