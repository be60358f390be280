/** Each step stands one column to the right of the last that it comes after. */
export function layOut<Step extends { id: string; after: string[] }>(
  steps: Step[],
): (Step & { column: number; row: number })[] {
  const byId = new Map(steps.map((step) => [step.id, step]));
  const columns = new Map<string, number>();
  const columnOf = (id: string): number => {
    const column = columns.get(id) ?? Math.max(-1, ...(byId.get(id)?.after ?? []).map(columnOf)) + 1;
    columns.set(id, column);
    return column;
  };
  const rowsTaken: number[] = [];
  const placed = steps.map((step) => {
    const column = columnOf(step.id);
    const row = rowsTaken[column] ?? 0;
    rowsTaken[column] = row + 1;
    return { ...step, column, row };
  });
  return placed.toSorted((a, b) => a.column - b.column);
}
