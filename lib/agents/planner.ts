import type { AgentSpec } from '../types/options.js';

/** Who proposes a split: the writer or, where that is a command, a reviewer. Null where all are commands. */
export function plannerOf(writer: AgentSpec, reviewers: AgentSpec[]): AgentSpec | null {
  const claude = reviewers.find(({ kind }) => kind === 'claude');
  // A plain `claude` writer would plan with the default reviewer model, which this account may be unable to use. The
  // user's own reviewer is known to work.
  if (writer.kind === 'claude' && writer.model === null && claude) return claude;
  return [writer, ...reviewers].find(({ kind }) => kind !== 'command') ?? null;
}
