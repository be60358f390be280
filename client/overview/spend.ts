import { InputError } from '../../lib/common/errors.js';
import { spendByDay } from '../../lib/ledger/spend.js';
import type { Connection } from '../connection.js';
import type { Spend } from './views.js';

const MAX_DAYS = 366;

/** Of the last so many days, today included. */
export async function spendOver(connection: Connection, dayCount: number): Promise<Spend> {
  if (dayCount < 1 || dayCount > MAX_DAYS) throw new InputError(`A period is from 1 to ${MAX_DAYS} days.`);
  const now = new Date();
  const firstDay = now.getDate() - dayCount + 1;
  const starts = Array.from({ length: dayCount }, (_, i) => new Date(now.getFullYear(), now.getMonth(), firstDay + i));
  return { days: starts.map(localDate), rows: await spendByDay(await connection.ledger(), starts) };
}

function localDate(day: Date): string {
  return [day.getFullYear(), day.getMonth() + 1, day.getDate()].map((n) => String(n).padStart(2, '0')).join('-');
}
