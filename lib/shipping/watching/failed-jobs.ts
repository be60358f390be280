import type { FailedJob } from '../../judging/verdicts/verdict.js';
import type { Tips } from '../follow-ups/tips.js';
import type { GitHub } from '../github/api.js';
import { type Job, jobsOn } from '../github/ci.js';

// Which of a head's failed jobs a follow-up is to repair.

/** Jobs that are still at work are waited for this long, so that one follow-up has all the failures. */
const PATIENCE_MS = 30 * 60_000;
const JOBS_AT_ONCE = 10;
/** What `countersign verify` prints. No writer can mend that, and a receipt may have come since. */
const LACKS_RECEIPT = /^[\da-f]{10} is not verified\.$/m;

export interface SortedJobs {
  toRepair: FailedJob[];
  /** They failed on the target too, which has since been mended. Merging that may be all that it takes. */
  mendedOnTarget: string[];
  /** The items that a follow-up takes up with those. */
  keys: string[];
  /** The items that are passed over. */
  passedOver: string[];
  /** Why they are, in sentences. */
  reports: string[];
}

export async function sortJobs(
  github: GitHub,
  tips: Tips & { hasTargetMoved: boolean },
  taken: Set<string>,
): Promise<SortedJobs> {
  const { head, target, pr } = tips;
  const sorted: SortedJobs = { toRepair: [], mendedOnTarget: [], keys: [], passedOver: [], reports: [] };
  const keyOf = (what: string, name: string): string => `${what}:${head}:${name}`;
  const jobs = await jobsOn(github, head);
  const failed = [...new Map(jobs.filter(({ state }) => state === 'failed').map((job) => [job.name, job])).values()];
  const fresh = failed.filter(({ name }) => !taken.has(keyOf('job', name)));
  const isPatient = (job: Job): boolean => Date.now() - job.endedAtMs < PATIENCE_MS;
  if (fresh.length === 0 || (jobs.some(({ state }) => state === 'pending') && fresh.every(isPatient))) return sorted;

  const onTarget = await jobsOn(github, target);
  for (const job of fresh) {
    const { name } = job;
    const twins = onTarget.filter((one) => one.name === name);
    const passOver = (what: string, report: string): void => {
      sorted.passedOver.push(keyOf(what, name));
      sorted.reports.push(`The job "${name}" ${report}`);
    };
    if (twins.some(({ state }) => state === 'failed')) passOver('on-target', `fails on ${pr.onto} too.`);
    else if (twins.some(({ state }) => state === 'pending') && (isPatient(job) || taken.has(keyOf('on-target', name))))
      continue;
    else if (taken.has(keyOf('on-target', name)) && tips.hasTargetMoved) {
      sorted.mendedOnTarget.push(name);
      sorted.keys.push(keyOf('job', name));
    } else if (sorted.toRepair.length < JOBS_AT_ONCE) {
      const log = taken.has(keyOf('verify', name)) ? null : await job.log();
      if (log === null || LACKS_RECEIPT.test(log)) {
        passOver('verify', 'found no receipt. Run it again once this head is approved.');
        continue;
      }
      sorted.toRepair.push({ name, log });
      sorted.keys.push(keyOf('job', name));
    }
  }
  return sorted;
}
