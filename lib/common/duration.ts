const UNIT_MS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 } as const;
const PART = /(\d+(?:\.\d+)?) ?(ms|[dhms])/g;

/** Reads `90s`, `30m` or `1h30m`. Null for anything else, zero and bare numbers included. */
export function parseDuration(text: string): number | null {
  let totalMs = 0;
  const rest = text.replace(PART, (_part, count: string, unit: keyof typeof UNIT_MS) => {
    totalMs += Number(count) * UNIT_MS[unit];
    return '';
  });
  return rest.trim() === '' && totalMs >= 1 ? Math.round(totalMs) : null;
}

/** The two largest units, as in `1h30m`. */
export function formatDuration(durationMs: number): string {
  if (durationMs < 1000) return `${Math.round(durationMs)}ms`;
  let left = durationMs;
  const parts: string[] = [];
  for (const unit of ['d', 'h', 'm', 's'] as const) {
    const count = Math.floor(left / UNIT_MS[unit]);
    left -= count * UNIT_MS[unit];
    if (count > 0 || parts.length > 0) parts.push(count > 0 ? `${count}${unit}` : '');
  }
  return parts.slice(0, 2).join('');
}
