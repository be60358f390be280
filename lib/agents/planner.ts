import type { AgentSpec } from '../types/options.js';

/** Who proposes a split: the writer or, where that is a command, the reviewer. Null where both are commands. */
export function plannerOf(writer: AgentSpec, reviewer: AgentSpec | null): AgentSpec | null {
  // A plain `claude` would plan with the default reviewer's model, which the user may have had to replace.
  if (writer.kind === 'claude' && writer.model === null && reviewer?.kind === 'claude') return reviewer;
  return [writer, reviewer].find((agent) => agent !== null && agent.kind !== 'command') ?? null;
}
