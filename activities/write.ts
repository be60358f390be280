import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { subjectOf, type WriteRequest } from '../lib/agents/agent.js';
import { redactor } from '../lib/commands/secrets.js';
import { StepError } from '../lib/common/errors.js';
import { leakedKey } from '../lib/drafts/leaked-key.js';
import { snapshot } from '../lib/drafts/snapshot.js';
import type { Testbed } from '../lib/gate/testbed.js';
import { revisionNotes } from '../lib/ledger/acts.js';
import { findWrite, saveWrite, withContent, type Write } from '../lib/ledger/drafts.js';
import { warn } from '../lib/ledger/events.js';
import { judgedDrafts } from '../lib/ledger/view.js';
import type { Transition } from '../lib/loop/state.js';
import { runAgent } from '../lib/sessions/run-agent.js';
import { type Changes, only } from '../lib/types/draft.js';
import { findingsOf } from '../lib/verdicts/findings.js';
import { type JudgedDraft, openFindings, regressionOf } from '../lib/views/rounds.js';
import { attempt, type Attempt, type StepInput } from './attempt.js';
import { assertRoom } from './failure.js';
import type { Services } from './services.js';

/** The writer edits the last round's draft. What it leaves is stored raw: the gate drops what is protected. */
export function write(services: Services, input: StepInput): Promise<Transition> {
  const { ledger, disk, env } = services;
  return attempt(services, 'write', input, async (current) => {
    const { loop, round } = current;
    const stored = await findWrite(ledger, loop.id, round);
    if (stored) return written(round, stored.ending);

    const testbed = await current.testbed();
    const earlier = (await judgedDrafts(ledger, loop)).slice(0, round);
    const request = await requestFor(current, testbed, earlier);
    const start = await withContent(ledger, loop.id, earlier.at(-1)?.changes ?? []);
    const { result, changes, ignored } = await disk.withWorkspace(testbed.base.template, async (workspace) => {
      await workspace.apply(only(start, ({ fromSetup }) => !fromSetup));
      const assignment = {
        spec: loop.spec.writer,
        role: 'writer' as const,
        conversation: `writer/${round}/${input.version}`,
        testbed,
        workspace,
      };
      const ended = await runAgent(current, assignment, (agent, session) => agent.write(request, session)).catch(
        (error: unknown) => {
          // Edits that were paid for are kept.
          if (error instanceof StepError && error.recovery.kind === 'budget')
            return { ending: 'budget' as const, error };
          throw error;
        },
      );
      // What a writer leaves on a full disk may be cut short, and must not cost a round.
      await assertRoom(disk.home);
      return { result: ended, ...(await snapshot(testbed.base, workspace, reportsOf(testbed))) };
    });
    const before = start.files.filter(({ fromSetup }) => !fromSetup);
    if (result.ending === 'budget' && isDeepStrictEqual(changes.files, before)) throw result.error;
    assertNoKeys(testbed, changes, env);

    const { ending } = result;
    const reason = ending === 'gave-up' ? redactor(env)(result.reason) : null;
    const leftOut = worthTelling(ignored);
    await current.save(async (db) => {
      await saveWrite(db, loop.id, round, changes, { ending, reason, ignored: leftOut });
      if (leftOut.length > 0)
        await warn(
          db,
          loop.id,
          `The writer made files that the base's .gitignore excludes, and no draft holds them: ${leftOut.join(', ')}.`,
        );
      const bound = BOUNDS[ending];
      if (bound)
        await warn(db, loop.id, `In round ${round} the writer reached ${bound}, so its work so far was judged.`);
    });
    return written(round, ending);
  });
}

const BOUNDS: Partial<Record<Write['ending'], string>> = {
  timeout: 'the step timeout',
  'turn-limit': 'its turn limit',
  budget: 'the budget',
};

function written(round: number, ending: Write['ending']): Transition {
  return {
    kind: 'written',
    round,
    gaveUp: ending === 'gave-up',
    ...(ending === 'budget' ? { outOfBudget: true } : {}),
  };
}

/** All that the writer learns. Of findings it gets `forWriter` alone, which holds nothing hidden. */
async function requestFor(
  { loop, round, rubric, services }: Attempt,
  testbed: Testbed,
  earlier: JudgedDraft[],
): Promise<WriteRequest> {
  const [before, last] = [earlier.at(-2), earlier.at(-1)];
  const findings = round === 1 ? findingsOf(last?.verdicts ?? {}) : openFindings(earlier.slice(1));
  const told = new Map(
    findings.flatMap(({ forWriter, blocking }) => (forWriter === null ? [] : [[forWriter, blocking] as const])),
  );
  const lastWrite = round > 1 ? await findWrite(services.ledger, loop.id, round - 1) : null;
  const ignored = (lastWrite?.ignored ?? []).map((path) => ({ path, reason: "the base's .gitignore excludes it" }));
  const notes = round > 1 ? await revisionNotes(services.ledger, loop.id) : [];
  return {
    ...subjectOf(loop.spec.task, loop.spec.source),
    round,
    maxRounds: loop.spec.maxRounds,
    rubricBody: rubric.items.length > 0 ? rubric.body : '',
    checks: rubric.checks.filter(({ hidden }) => !hidden).map(({ name, run }) => ({ name, run })),
    schema: rubric.schema?.text ?? null,
    findings: [...told].map(([text, blocking]) => ({ text, blocking })),
    regression: last ? regressionOf(before, last) : null,
    changedFiles: (last?.changes ?? []).filter(({ fromSetup }) => !fromSetup).map(({ path }) => path),
    dropped: [...(last?.dropped ?? []).slice(0, 50), ...ignored],
    note: notes.join('\n\n') || null,
    refusal: testbed.protection,
  };
}

/** Where the checks leave their reports, as does a writer that tries them. */
function reportsOf({ rubric, confinement }: Testbed): string[] {
  return rubric.checks.flatMap(({ junit }) => (junit ? [posix.join(confinement.dir, junit)] : []));
}

/** A source file under an ignored folder is a surprise; a package manager's or a tool's folder is not. */
function worthTelling(ignored: string[]): string[] {
  const routine = /(^|\/)(node_modules|\.venv|\.tox|__pycache__|\.(pytest|ruff|mypy)_cache)\//;
  return ignored.filter((path) => !routine.test(path)).slice(0, 10);
}

/** A command agent holds the worker's keys, and a draft goes into the ledger and onto a branch. */
function assertNoKeys({ base }: Testbed, changes: Changes, env: NodeJS.ProcessEnv): void {
  const leak = leakedKey(base, changes, env);
  if (leak)
    throw new StepError(
      { kind: 'retry' },
      `The writer put one of the worker's keys, ${leak.name}, into its draft, which was not kept.`,
      leak.path,
    );
}
