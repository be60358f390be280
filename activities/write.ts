import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { WriteResult } from '../lib/agents/agent.js';
import { redactor } from '../lib/commands/secrets.js';
import { StepError } from '../lib/common/errors.js';
import { LIMITS } from '../lib/common/limits.js';
import { clip } from '../lib/common/text.js';
import { leakedKey } from '../lib/drafts/leaked-key.js';
import { snapshot } from '../lib/drafts/snapshot.js';
import type { Testbed } from '../lib/gate/testbed.js';
import { findWrite, saveWrite, withContent, type Write } from '../lib/ledger/drafts.js';
import { warn } from '../lib/ledger/events.js';
import { guardedChangesOf, requestsOf, type StoredRequest } from '../lib/ledger/requests.js';
import { judgedDrafts } from '../lib/ledger/view.js';
import type { Transition } from '../lib/loop/state.js';
import { runAgent } from '../lib/sessions/run-agent.js';
import { type Changes, type FileChange, only } from '../lib/types/draft.js';
import { attempt, type StepInput } from './attempt.js';
import { assertRoom } from './failure.js';
import type { Services } from './services.js';
import { writeRequestOf } from './write-request.js';

/** The writer edits the last round's draft. What it leaves is stored raw: the gate sorts it by kind of path. */
export function write(services: Services, input: StepInput): Promise<Transition> {
  const { ledger, disk, env } = services;
  return attempt(services, 'write', input, async (current) => {
    const { loop, round } = current;
    const stored = await findWrite(ledger, loop.id, round);
    const requests = await requestsOf(ledger, loop.id);
    const refusal = requests.find(
      ({ answer, ...of }) => answer === 'refused' && of.round === round && of.n === stored?.n,
    );
    if (stored && !refusal) return written(round, stored.ending);
    const n = stored ? stored.n + 1 : 0;

    const testbed = await current.testbed();
    const earlier = (await judgedDrafts(ledger, loop)).slice(0, round);
    const request = await writeRequestOf(current, testbed, earlier, requests);
    const last = earlier.at(-1)?.changes ?? [];
    const start = await withContent(ledger, loop.id, refusal ? withoutRefused(refusal, requests) : last);
    const { result, changes, ignored } = await disk.withWorkspace(testbed.base.template, async (workspace) => {
      await workspace.apply(only(start, ({ fromSetup }) => !fromSetup));
      const assignment = {
        spec: loop.spec.writer,
        role: 'writer' as const,
        conversation: `writer/${round}/${input.version}${n > 0 ? `/${n}` : ''}`,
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
    const reason = clip(redactor(env)(wordsOf(result)).trim(), LIMITS.noteChars) || null;
    const leftOut = worthTelling(ignored);
    await current.save(async (db) => {
      await saveWrite(db, loop.id, round, changes, { n, ending, reason, ignored: leftOut });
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

/** A refused write with its guarded paths put back: to what a person last allowed, or else to the base. */
function withoutRefused(refusal: StoredRequest, requests: StoredRequest[]): FileChange[] {
  const refused = new Set(refusal.guarded.map(({ path }) => path));
  const allowed = requests.filter(({ answer }) => answer === 'allowed').flatMap(guardedChangesOf);
  const restored = new Map(allowed.filter(({ path }) => refused.has(path)).map((change) => [change.path, change]));
  return [...refusal.changes.filter(({ path }) => !refused.has(path)), ...restored.values()];
}

function wordsOf(result: WriteResult | { ending: 'budget' }): string {
  if (result.ending === 'gave-up') return result.reason;
  return result.ending === 'done' ? (result.said ?? '') : '';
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
