import type { Db } from '../../lib/ledger/ledger.js';
import { listLoops, type LoopFilter } from '../../lib/ledger/list-loops.js';
import type { Inbox } from './views.js';

const PAGE_SIZE = 50;

/** `page` counts from 0. */
export async function pageOfLoops(db: Db, filter: LoopFilter, page = 0): Promise<Pick<Inbox, 'loops' | 'hasMore'>> {
  // One more than is shown tells whether a next page exists.
  const loops = await listLoops(db, { ...filter, limit: PAGE_SIZE + 1, offset: page * PAGE_SIZE });
  return { loops: loops.slice(0, PAGE_SIZE), hasMore: loops.length > PAGE_SIZE };
}
