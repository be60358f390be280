import type { Connection } from '../../client/connection.js';
import { withLanded } from '../../client/landed.js';
import { InputError } from '../../lib/common/errors.js';
import { countLoops } from '../../lib/ledger/list-loops.js';
import { openWatchOf } from '../../lib/ledger/watches.js';
import { STATUSES } from '../../workflows/loop/status.js';
import { pageOfLoops } from './loops.js';
import { rubricsOf } from './rubrics.js';
import type { Inbox } from './views.js';

/** `page` counts from 0. */
export async function inboxOf(
  connection: Connection,
  { filter = 'all', search, page = 0 }: { filter?: string; search?: string; page?: number },
): Promise<Inbox> {
  const status = STATUSES.find((one) => one === filter);
  const isForPerson = filter === 'needs-person';
  if (!status && !isForPerson && filter !== 'all') throw new InputError(`There is no filter "${filter}".`);
  const ledger = await connection.ledger();
  const [found, groups, rubrics] = await Promise.all([
    pageOfLoops(ledger, { status, isForPerson, search, isFolded: true, inboxOrder: true }, page),
    countLoops(ledger, { search, isFolded: true }),
    rubricsOf(connection),
  ]);
  const counts: Inbox['counts'] = {};
  for (const group of groups) {
    for (const key of ['all', group.status, ...(group.isForPerson ? (['needs-person'] as const) : [])] as const)
      counts[key] = (counts[key] ?? 0) + group.count;
  }
  const pulls = [...new Set(found.loops.flatMap(({ pr }) => pr ?? []))];
  const watches = await Promise.all(pulls.map((url) => openWatchOf(ledger, url)));
  const watched = watches.flatMap((watch) => watch?.url ?? []);
  return {
    ...found,
    loops: await withLanded(connection, found.loops),
    counts,
    watched,
    edits: rubrics.filter(({ isEdited }) => isEdited),
  };
}
