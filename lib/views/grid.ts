import { identity } from '../judging/verdicts/defects.js';
import type { CheckResult, ItemStatus } from '../judging/verdicts/verdict.js';
import type { Loop, Round } from './loop.js';

// Every check, item and rule against every round. Pure: the report and the browser share it.

export interface Cell {
  status: ItemStatus;
  /** Against the last round that judged the same thing. */
  change: 'regressed' | 'repeated' | 'fixed' | null;
  reason: string | null;
  metric: CheckResult['metric'];
  tests: CheckResult['tests'];
}

export interface GridRow {
  kind: 'check' | 'item' | 'rule';
  /** A check's name, or the number that an item or rule last had. */
  id: string;
  text: string;
  hidden: boolean;
  nit: boolean;
  /** By round. Round 0 is the base. */
  cells: Map<number, Cell>;
}

type Result = Omit<GridRow, 'cells'> & { cell: Omit<Cell, 'change'> };

const KINDS: GridRow['kind'][] = ['check', 'item', 'rule'];

export function gridOf({ base, rounds }: Pick<Loop, 'base' | 'rounds'>): GridRow[] {
  const rows = new Map<string, GridRow>();
  for (const round of [{ n: 0, checks: base.checks, items: [], policy: null }, ...rounds]) {
    const seen: string[] = [];
    for (const { cell, ...row } of resultsOf(round)) {
      // By text, so that an item keeps its row when an edit renumbers it; two items may share a text.
      const name = `${row.kind}:${identity(row.text)}`;
      const key = `${name}:${seen.filter((one) => one === name).length}`;
      seen.push(name);
      const cells = rows.get(key)?.cells ?? new Map<number, Cell>();
      cells.set(round.n, { ...cell, change: changeOf([...cells].at(-1), cell.status) });
      rows.set(key, { ...row, cells });
    }
  }
  return [...rows.values()].toSorted((a, b) => KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind));
}

function resultsOf({ checks, items, policy }: Pick<Round, 'checks' | 'items' | 'policy'>): Result[] {
  const judged = (kind: GridRow['kind'], some: Round['items']): Result[] =>
    some.map(({ id, text, nit, status, reason }) => ({
      kind,
      id,
      text,
      nit,
      hidden: false,
      cell: { status, reason, metric: null, tests: null },
    }));
  const checked = checks.map(({ name, hidden, passed, problem, metric, tests }): Result => ({
    kind: 'check',
    id: name,
    text: name,
    nit: false,
    hidden,
    cell: { status: passed ? 'PASS' : 'FAIL', reason: problem, metric, tests },
  }));
  return [...checked, ...judged('item', items), ...judged('rule', policy?.rules ?? [])];
}

function changeOf(last: [round: number, Cell] | undefined, now: ItemStatus): Cell['change'] {
  if (!last) return null;
  const [round, { status: before }] = last;
  if (before === 'PASS') return now === 'FAIL' ? 'regressed' : null;
  if (before !== 'FAIL') return null;
  if (now === 'PASS') return 'fixed';
  // What failed on the base was no finding against a draft.
  return now === 'FAIL' && round > 0 ? 'repeated' : null;
}
