import type { AgentSpec } from '../types/options.js';

/** Who proposes a split: the writer or, where that is a command, a reviewer. Null where all are commands. */
export function plannerOf(writer: AgentSpec, reviewers: AgentSpec[]): AgentSpec | null {
  const claude = reviewers.find(({ kind }) => kind === 'claude');
  // A plain `claude` would plan with the default reviewer's model, which the user may have had to replace.
  if (writer.kind === 'claude' && writer.model === null && claude) return claude;
  return [writer, ...reviewers].find(({ kind }) => kind !== 'command') ?? null;
}
