import { isDeepStrictEqual } from 'node:util';
import type { WriteResult } from '../lib/agents/agent.js';
import { StepError } from '../lib/common/errors.js';
import { LIMITS } from '../lib/common/limits.js';
import { clip } from '../lib/common/text.js';
import { assertRoom } from '../lib/disk/room.js';
import { leakedKey } from '../lib/drafts/leaked-key.js';
import type { Harness } from '../lib/gate/testbed.js';
import type { Write } from '../lib/ledger/drafts.js';
import { checkpointOf } from '../lib/ledger/journal.js';
import { permissionsOf } from '../lib/ledger/requests.js';
import { baselinesOf } from '../lib/ledger/verdicts.js';
import { runAgent } from '../lib/sessions/run-agent.js';
import type { Changes } from '../lib/types/draft.js';
import { Checkpoints } from '../lib/writing/checkpoints.js';
import { withWorkingCopy } from '../lib/writing/desk.js';
import { notableIgnored } from '../lib/writing/ignored.js';
import { workspaceToolsOf } from '../lib/writing/workbench.js';
import type { Attempt } from './attempt.js';
import { type WriteJob, writeRequestOf } from './write-request.js';

/** What a writer has left. */
export interface Made extends Pick<Write, 'ending' | 'reason' | 'ignored' | 'notesHad'> {
  changes: Changes;
}

type Ended = WriteResult | { ending: 'budget'; error: StepError };

/** Has the writer work in its workspace, from its last checkpoint where there is one. */
export function runWriter(current: Attempt, job: WriteJob): Promise<Made> {
  const { loop, round, rubric, log, services } = current;
  const { ledger, disk, env } = services;
  const { harness, n, notesHad, start } = job;
  const { writer: spec, stepTimeoutMs } = loop.spec;
  const permissions = permissionsOf(loop.spec, job.requests);

  return withWorkingCopy(harness, { start, permissions, loopId: loop.id, log }, async (workingCopy) => {
    const { workspace } = workingCopy;
    const checkpoints = await Checkpoints.restore(harness, workspace, await checkpointOf(ledger, loop.id));
    const baselines = (): ReturnType<typeof baselinesOf> => baselinesOf(ledger, current.about(harness.base.tree));
    const workspaceTools = workspaceToolsOf(harness, workingCopy, {
      checkpoints,
      permissions,
      baselines,
      stepTimeoutMs,
    });
    const request = await writeRequestOf(current, job, workingCopy, workspaceTools);
    // A conversation that began before a note cannot be taken up after it. The checkpoint keeps its work.
    const conversation = { role: 'writer', version: rubric.version, round, write: n, notesHad } as const;
    const assignment = { spec, conversation, harness, workspace, checkpoints };
    const ended = await runAgent(current, assignment, (agent, session) => agent.write(request, session)).catch(
      atBudget,
    );

    // What a writer leaves on a full disk may be cut short, and must not cost a round.
    await assertRoom(disk.folder);
    const { changes, ignored } = await workingCopy.read(await workspace.finalDifferences());
    if (ended.ending === 'budget' && isDeepStrictEqual(changes.files, start.files)) throw ended.error;
    assertNoKeys(harness, changes, env);
    const { ending, words } = endingOf(ended, request.canAsk);
    const reason = clip(harness.confinement.redact(words).trim(), LIMITS.noteChars) || null;
    return { changes, ignored: notableIgnored(workingCopy, ignored), ending, reason, notesHad };
  });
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
