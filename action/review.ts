import { join } from 'node:path';
import { EXIT } from '../cli/exit.js';
import type { Loop } from '../lib/views/loop.js';
import { describeLoop } from '../lib/views/wording.js';
import type { PullRequest } from './event.js';
import { annotate, countersign, summarize } from './runner.js';

/** `id` lets a job that is run again attach to its loop on a cluster. */
export async function review({ url, head }: PullRequest, id: string, jobEnv: NodeJS.ProcessEnv): Promise<number> {
  const { COUNTERSIGN_HOME: home, RUNNER_TEMP: temp = '' } = jobEnv;
  const env = { ...jobEnv, COUNTERSIGN_HOME: home || join(temp, 'countersign') };
  try {
    const args = ['review', url, '--post', `--id=${id}`, '--sandbox=required'];
    const { code, result: loop } = await countersign<Loop>(args, env);
    summarize([(await countersign<{ markdown: string }>(['report', loop.id], env)).result.markdown]);
    if (code !== EXIT.ok) explain(loop, code);
    if (loop.head === head) return code;
    annotate('error', `This job is for ${head}, but the pull request has moved on to ${loop.head}, which was judged.`);
    return code || EXIT.no;
  } finally {
    // A runner may outlive its job. A home that the job has named is not ours to stop.
    if (!home && !jobEnv.COUNTERSIGN_TEMPORAL_ADDRESS) await countersign(['down'], env);
  }
}

function explain(loop: Loop, code: number): void {
  for (const finding of loop.rounds.at(-1)?.findings ?? [])
    if (finding.blocking) annotate('error', finding.forPublic, finding);
  if (loop.prProblem !== null)
    annotate('error', 'The review could not be posted. The job needs the permission `pull-requests: write`.');
  else if (code !== EXIT.no)
    annotate('error', `The review is ${describeLoop(loop)}. ${(loop.reason === 'error' && loop.detail) || ''}`.trim());
}
