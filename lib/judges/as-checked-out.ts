import { waitingFor } from '../common/waits.js';
import type { Testbed } from '../gate/testbed.js';
import { afterRoundTrip, convertibleOf } from '../git/convert-draft.js';
import { type Changes, merge, only, type Permissions } from '../types/draft.js';
import { sortWrite } from './sort-write.js';

/** A write as a checkout of its commit would show it, so that what is judged is what people will get. */
export async function asCheckedOut(testbed: Testbed, write: Changes, permissions: Permissions): Promise<Changes> {
  const { disk, base, spec, waits } = testbed;
  const job = { disk, base, source: spec.source, signal: waits.signal };
  if (!convertibleOf(job, write)) return write;
  const { kept, unseen } = sortWrite(testbed, write, permissions);
  const seen = only(kept, ({ path }) => !unseen.some((one) => one.path === path));
  const converted = await waitingFor(waits, 'git', () => afterRoundTrip(job, kept, seen));
  return merge(
    only(write, (change) => !kept.files.includes(change)),
    converted,
  );
}
