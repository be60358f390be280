import { waitingFor } from '../common/waits.js';
import type { Harness } from '../gate/testbed.js';
import { afterRoundTrip, convertibleOf } from '../git/convert-draft.js';
import { type Changes, merge, only, type Permissions } from '../types/draft.js';
import { runnablePart, sortWrite } from './sort-write.js';

/** Applies git's filters and line endings to a write, so that judges see the files that a checkout will have. */
export async function asCheckedOut(harness: Harness, write: Changes, permissions: Permissions): Promise<Changes> {
  const { disk, base, spec, waits } = harness;
  const job = { disk, base, source: spec.source, committed: spec.contract.given?.committed, signal: waits.signal };
  if (!convertibleOf(job, write)) return write;
  const sorted = sortWrite(harness, write, permissions);
  const seen = runnablePart(sorted);
  const converted = await waitingFor(waits, 'git', () => afterRoundTrip(job, sorted.kept, seen));
  const dropped = only(write, (change) => !sorted.kept.files.includes(change));
  return merge(dropped, converted);
}
