import { posix } from 'node:path';
import {
  type PathRules,
  subjectOf,
  type WorkspaceTools,
  type WriteRequest,
  type WriteResult,
} from '../lib/agents/agent.js';
import { runAgent } from '../lib/agents/sessions/run-agent.js';
import { startOfWrite } from '../lib/agents/sessions/unfinished.js';
import { Checkpoints } from '../lib/agents/writing/checkpoints.js';
import { withWorkingCopy, type WorkingCopy } from '../lib/agents/writing/working-copy.js';
import { type Preview, workspaceToolsOf } from '../lib/agents/writing/workspace-tools.js';
import { StepError } from '../lib/common/errors.js';
import { LIMITS } from '../lib/common/limits.js';
import { clip } from '../lib/common/text.js';
import { earlierProofs } from '../lib/judging/close-findings.js';
import type { Harness } from '../lib/judging/gate/harness.js';
import { negative, positive } from '../lib/judging/paths/globs.js';
import { sortWrite } from '../lib/judging/sort-write.js';
import { type Finding, findingsOf } from '../lib/judging/verdicts/findings.js';
import { durationOf } from '../lib/judging/verdicts/verdict.js';
import {
  boundOf,
  exchangesOf,
  findWrite,
  ignoredIn,
  saveWrite,
  withContent,
  type Write,
} from '../lib/ledger/drafts.js';
import { dismissalsOf } from '../lib/ledger/dismissals.js';
import { warn } from '../lib/ledger/events.js';
import { checkpointOf, forgetCheckpoint } from '../lib/ledger/journal.js';
import { idsOf } from '../lib/ledger/ledger.js';
import { notesOf, unaskedFor, wishesOf } from '../lib/ledger/notes.js';
import { permissionsOf, requestsOf, type StoredRequest } from '../lib/ledger/requests.js';
import { judgedDrafts, reviewsUpTo } from '../lib/ledger/state.js';
import { baselinesOf } from '../lib/ledger/verdicts.js';
import { visibleChecks } from '../lib/rubric/rubric.js';
import { type JudgedDraft, openFindings, regressionOf } from '../lib/views/rounds.js';
import { assertRoom } from '../lib/workspace/disk/room.js';
import { areSameChanges, type Changes } from '../lib/workspace/draft.js';
import { leakedKey } from '../lib/workspace/drafts/leaked-key.js';
import { conventionsOf, otherConventions } from '../lib/workspace/drafts/conventions.js';
import { readableDiff } from '../lib/workspace/git/diff.js';
import { treeOf } from '../lib/workspace/git/tree.js';
import type { Transition } from '../workflows/loop/state.js';
import { attempt, type Attempt, type StepInput } from './attempt.js';
import { storeDraft } from './check.js';
import { EarlyGate } from './early-gate.js';
import { storePreview } from './early-review.js';
import type { Services } from './services.js';

/** The writer edits the last round's draft. What it leaves is stored raw: the gate sorts it by kind of path. */
export function write(services: Services, input: StepInput): Promise<Transition> {
  const { ledger } = services;
  return attempt(services, 'write', input, async (current) => {
    const { loop, round } = current;
    const stored = await findWrite(ledger, loop.id, round);
    if (stored && stored.answer === null) return written(round, stored);

    const harness = await current.harness();
    const requests = await requestsOf(ledger, loop.id);
    const earlier = (await judgedDrafts(ledger, loop)).slice(0, round);
    const last = startOfWrite(round, null, earlier.at(-1), requests);
    const start = await withContent(ledger, loop.id, startOfWrite(round, stored, earlier.at(-1), requests));
    const n = stored ? stored.n + 1 : 0;
    // Counted before the prompt is made, so that a note which comes in between is not taken for one that it had.
    const notesHad = unaskedFor(await notesOf(ledger, loop.id)).length;
    const ofLastRound = await findWrite(ledger, loop.id, round - 1);
    const lastWrite = stored ?? ofLastRound;
    const job = { harness, n, notesHad, start, lastWrite, ofLastRound, earlier, requests };
    const earlyGate = new EarlyGate(current, harness);
    try {
      const made = await runWriter(current, job, earlyGate);
      // No gate follows, so the files are made a draft here, for people to see.
      if (made.ending === 'gave-up' && !areSameChanges(made.changes.files, last)) {
        const { kept, dropped } = sortWrite(harness, made.changes, permissionsOf(loop.spec, requests));
        await storeDraft(current, harness, kept, dropped, null);
      }
      await storeWrite(current, n, made);
      if (!made.preview || made.ending !== 'done') return written(round, made);
      const isPreviewed = await storePreview(current, harness, made.preview, made);
      earlyGate.handOver(made);
      return { ...written(round, made), ...(isPreviewed && { isPreviewed }) };
    } finally {
      await earlyGate.stop();
    }
  });
}

function written(
  round: number,
  { ending, notesHad }: Pick<Write, 'ending' | 'notesHad'>,
): Transition & { kind: 'written' } {
  return {
    kind: 'written',
    round,
    gaveUp: ending === 'gave-up',
    ...(notesHad > 0 ? { notesHad } : {}),
    ...(boundOf({ ending }) ? { wasStopped: true } : {}),
    ...(ending === 'budget' ? { outOfBudget: true } : {}),
  };
}

/** What a writer has left. */
interface Made extends Pick<Write, 'ending' | 'reason' | 'ignored' | 'ignoredWork' | 'notesHad'> {
  changes: Changes;
  preview?: Preview;
}

type Ended = WriteResult | { ending: 'budget'; error: StepError };

/** Has the writer work in its workspace, from its last checkpoint where there is one. */
function runWriter(current: Attempt, job: WriteJob, earlyGate: EarlyGate): Promise<Made> {
  const { loop, round, rubric, log, services } = current;
  const { ledger, disk, env } = services;
  const { harness, n, notesHad, start } = job;
  const { writer: spec, stepTimeoutMs } = loop.spec;
  const permissions = permissionsOf(loop.spec, job.requests);
  const baselines = (): ReturnType<typeof baselinesOf> => baselinesOf(ledger, current.about(harness.base.tree));

  return withWorkingCopy(
    harness,
    { start, ignoredWork: job.lastWrite?.ignoredWork ?? [], permissions, baselines, loopId: loop.id, log },
    async (workingCopy) => {
      const { workspace } = workingCopy;
      const checkpoints = await Checkpoints.restore(harness, workspace, await checkpointOf(ledger, loop.id));
      const reviews = await reviewsUpTo(ledger, loop, round);
      const dismissed = new Set(reviews.length > 0 ? idsOf(await dismissalsOf(ledger, loop.id)) : []);
      const stopped = reviews
        .flatMap((review) => (review.isUnfinished ? findingsOf({ review }) : []))
        .filter(({ id, blocking }) => blocking && !dismissed.has(id));
      let preview: Preview | undefined;
      const workspaceTools = workspaceToolsOf(harness, workingCopy, {
        proven: earlierProofs(reviews).filter(({ id }) => !dismissed.has(id)),
        checkpoints,
        permissions,
        baselines,
        stepTimeoutMs,
        beforeCommand: () => earlyGate.stop(),
        afterCheck(last) {
          preview = last;
          earlyGate.start(last);
        },
      });
      const request = await writeRequestOf(current, { ...job, stopped }, workingCopy, workspaceTools);
      // A conversation that began before a note cannot be taken up after it. The checkpoint keeps its work.
      const conversation = { role: 'writer', version: rubric.version, round, write: n, notesHad } as const;
      const assignment = { spec, conversation, harness, workspace, checkpoints };
      const ended = await runAgent(current, assignment, (agent, session) => agent.write(request, session)).catch(
        atBudget,
      );

      // What a writer leaves on a full disk may be cut short, and must not cost a round.
      await assertRoom(disk.folder);
      const { changes, ...ignored } = await workingCopy.read(await workspace.finalDifferences());
      if (ended.ending === 'budget' && areSameChanges(changes.files, start.files)) throw ended.error;
      assertNoKeys(harness, changes, env);
      const { ending, words } = endingOf(ended, request.canAsk);
      const reason = clip(harness.confinement.redact(words).trim(), LIMITS.summaryChars) || null;
      return { changes, ...ignored, ending, reason, notesHad, preview };
    },
  );
}

/** Edits that were paid for are kept. */
function atBudget(error: unknown): Ended {
  if (error instanceof StepError && error.recovery.kind === 'budget') return { ending: 'budget', error };
  throw error;
}

function endingOf(ended: Ended, canAsk: boolean): { ending: Write['ending']; words: string } {
  if (ended.ending === 'done') return { ending: 'done', words: ended.said ?? '' };
  if (!('reason' in ended)) return { ending: ended.ending, words: '' };
  // Its work is unfinished, so it must not be judged as if it were.
  if (ended.ending === 'asked' && !canAsk)
    return { ending: 'gave-up', words: `It had a question, and nobody could be asked: ${ended.reason}` };
  return { ending: ended.ending, words: ended.reason };
}

/** A command agent holds the loop's keys, and a draft goes into the ledger and onto a branch. */
function assertNoKeys({ base }: Harness, changes: Changes, env: NodeJS.ProcessEnv): void {
  const leak = leakedKey(base, changes, env);
  if (!leak) return;
  const message = `The writer put one of the loop's keys, ${leak.name}, into its draft, which was not kept.`;
  const advice = `If that is no secret, set ${leak.name} to nothing for \`countersign retry\`.`;
  throw new StepError({ kind: 'retry' }, message, `It is in ${leak.path}. ${advice}`);
}

/** One write, and all that came before it. */
interface WriteJob {
  harness: Harness;
  /** Which write of its round. */
  n: number;
  notesHad: number;
  /** The work that it starts from. */
  start: Changes;
  /** The one that was sent back, or else that of the last round. */
  lastWrite: Write | null;
  ofLastRound: Write | null;
  /** The base, and the rounds before. */
  earlier: JudgedDraft[];
  requests: StoredRequest[];
}

/** All that the writer learns. Of findings it gets `forWriter` alone, which holds nothing hidden. */
async function writeRequestOf(
  { loop, round, rubric, services: { ledger } }: Attempt,
  { harness, n, start, lastWrite, ofLastRound, earlier, requests, stopped }: WriteJob & { stopped: Finding[] },
  workingCopy: WorkingCopy,
  workspaceTools: WorkspaceTools,
): Promise<WriteRequest> {
  const subject = subjectOf(loop.spec.task, loop.spec.source);
  const isDocument = subject.document !== null;
  const [before, last] = [earlier.at(-2), earlier.at(-1)];
  const judged = round === 1 ? findingsOf(last?.verdicts ?? {}) : openFindings(earlier.slice(1));
  const findings = [...judged, ...new Map(stopped.map((one) => [one.id, one])).values()];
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
  const changedFiles = start.files.map(({ path }) => path);
  const conventions = isDocument ? [] : await conventionsOf(harness.base, subject.dir, changedFiles);
  return {
    ...subject,
    checksMs: Math.max(...earlier.map(({ verdicts }) => durationOf(verdicts.gate))),
    round,
    maxRounds: loop.spec.maxRounds,
    conventions,
    otherConventions: isDocument ? [] : otherConventions(harness.base, conventions),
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
    changedFiles,
    diff: isDocument ? '' : await diffOf(harness, start),
    lastSummary: lastWrite?.ending === 'done' ? lastWrite.reason : null,
    dropped: [...(last?.dropped ?? []).slice(0, 50), ...ignoredIn(ofLastRound)],
    note: notes.join('\n\n') || null,
    refused: refusal?.guarded.map(({ path }) => path),
    paths: pathRulesOf(harness),
    allowFailing: loop.spec.allowFailing,
    refusal(path) {
      const kind = harness.paths.kindOf(path);
      if (kind.kind === 'locked') return kind.reason;
      if (workingCopy.isMadeBySetup(path)) return "the rubric's setup makes it";
      const isBarred = kind.kind === 'guarded' && whyNotAsk !== null && !harness.paths.isAllowed(path);
      return isBarred ? `${kind.reason}, and ${whyNotAsk}` : null;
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
    allowed: spec.allow ?? [],
    guarded: nearTop.filter((path) => paths.kindOf(path).kind === 'guarded'),
  };
}

/** `n` says which write of its round this is. */
function storeWrite(current: Attempt, n: number, { changes, ...write }: Made): Promise<void> {
  const { loop, round } = current;
  const { ignored } = write;
  const bound = boundOf(write);
  const excluded = `The writer made files that the base's .gitignore excludes, or that are compiled, and no draft holds them: ${ignored.join(', ')}.`;
  return current.save(async (db) => {
    await saveWrite(db, loop.id, round, changes, { ...write, n });
    await forgetCheckpoint(db, loop.id);
    if (ignored.length > 0) await warn(db, loop.id, excluded);
    if (bound) await warn(db, loop.id, `In round ${round} the writer reached ${bound}, so that draft is unfinished.`);
  });
}
