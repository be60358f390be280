import pLimit from 'p-limit';
import { MAX_TIMER_MS, type Session, type WriteResult } from '../agent.js';
import { refuseAllEdits } from '../tools/index.js';
import { failedResult, runTool, type Tool, type ToolContext, toolNamed, type ToolResult } from '../tools/tool.js';

/** The name under which a program knows our tools. */
export const BRIDGE_NAME = 'countersign';

const STOP_NOW = 'That has been passed on. End your turn now, and call no more tools.';
/** MCP matches a result to its call by itself. */
const CALL_ID = '';

export interface Toolset {
  tools: Tool[];
  refusal: ToolContext['refusal'];
}

/** Where a program finds our tools. */
export interface Bridge {
  url: string;
  token: string;
  /** Aborted when the program has to be stopped. */
  stop: AbortSignal;
}

export type Ended = Extract<WriteResult, { reason: string }>;

/**
 * Serves our tools to an agent's program over MCP. They run in the worker, never with the program's rights. If the
 * model calls `ask` or `give_up`, that is the result, however the program then ends.
 */
export async function withBridge<T>(
  toolset: Toolset,
  session: Session,
  use: (bridge: Bridge) => Promise<T>,
): Promise<T | Ended> {
  // Imported here because the MCP server is large, and only agents that are programs need it.
  const { serveTools } = await import('./server.js');
  const calls = new ToolCallQueue(toolset, session);
  const server = await serveTools(BRIDGE_NAME, toolset.tools, (name, input) => calls.add(name, input));
  const [outcome] = await Promise.allSettled([use({ url: server.url, token: server.token, stop: calls.stop.signal })]);
  await server.close();
  await calls.close();

  session.signal.throwIfAborted();
  if (calls.fault) throw calls.fault.error;
  if (calls.ended) return calls.ended;
  if (outcome.status === 'rejected') throw outcome.reason;
  return outcome.value;
}

/** `withBridge` for a judge or a planner, which may edit nothing. With no tools, no server is started. */
export function withJudgeTools<T>(
  tools: Tool[],
  session: Session,
  use: (bridge?: Bridge) => Promise<T>,
): Promise<T | Ended> {
  return tools.length > 0 ? withBridge({ tools, refusal: refuseAllEdits }, session, use) : use();
}

/** How long a program should wait for one call: until the step's own timeout has ended it. */
export function toolTimeoutMs({ timeoutMs }: Session): number {
  return Math.min(Math.ceil(timeoutMs) + 60_000, MAX_TIMER_MS);
}

/** Runs calls one at a time, so that no command can swap a path for a link while a file tool is using it. */
class ToolCallQueue {
  readonly stop = new AbortController();
  ended: Ended | null = null;
  /** A failure of the machine or the ledger, which fails the attempt. */
  fault: { error: unknown } | null = null;
  private readonly inOrder = pLimit(1);

  constructor(
    private readonly toolset: Toolset,
    private readonly session: Session,
  ) {}

  add(name: string, input: unknown): Promise<ToolResult> {
    return this.inOrder(async () => {
      if (this.ended) this.stop.abort();
      if (this.stop.signal.aborted) return failedResult(CALL_ID, 'Not run.');
      try {
        return await this.run(name, input);
      } catch (error) {
        this.fault = { error };
        this.stop.abort();
        return failedResult(CALL_ID, 'The tool failed.');
      }
    });
  }

  /** Waits for the call in flight. It may outlive its program, and must not change the workspace while we read it. */
  async close(): Promise<void> {
    this.stop.abort();
    await this.inOrder(() => undefined);
  }

  private async run(name: string, input: unknown): Promise<ToolResult> {
    const { tools, refusal } = this.toolset;
    const { root, signal, journal } = this.session;
    const tool = toolNamed(tools, name);
    const result = await runTool(tools, { type: 'tool_use', id: CALL_ID, name, input }, { root, signal, refusal });
    if (tool?.edits) await journal.save({ checkpoint: true });
    if (!tool?.ends || result.is_error) return result;
    this.ended = { ending: tool.ends, reason: result.content };
    // Ask the model to stop instead of killing the program, which reports its full spend only if it exits by itself.
    return { ...result, content: STOP_NOW };
  }
}
