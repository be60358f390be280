/** What the calls of one day, role, model and repository have cost. */
export interface SpendRow {
  /** Counts from 0. */
  day: number;
  role: string;
  model: string;
  source: string;
  usd: number;
  /** Calls whose price is not known, and which `usd` leaves out. */
  unpricedCalls: number;
}
