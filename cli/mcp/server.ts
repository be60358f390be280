import { resolve as resolvePath } from 'node:path';
import { type CallToolResult, McpServer, type ServerContext } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import * as z from 'zod';
import type { Connection } from '../../client/connection.js';
import { messageOf } from '../../lib/common/errors.js';
import { LIMITS } from '../../lib/common/limits.js';
import { RELEASE } from '../../lib/common/package.js';
import { pinTarget } from '../../lib/workspace/git/compare.js';
import type { AgentLoops, Scope, Waiting } from './loops.js';

// The tools. Each takes only the options that are named here, and none of those can lower the bar.

const INSTRUCTIONS = `Countersign has work judged by the project's checks and by independent reviewers, against a bar that people own.
Call review when you have finished a change, and mend what it finds. Call run to hand a task to another agent.
Only the status "approved" is a pass. A loop that is "waiting" needs a person: tell the user its id, and do not answer for them.`;

const id = z
  .string()
  .regex(/^\w[\w.-]{0,199}$/, "must be a loop's id")
  .describe("The loop's id.");
const round = z
  .int()
  .min(1)
  .max(1000)
  .optional()
  .describe('Default: the delivered or the best round, or else the latest.');
const task = z
  .string()
  .trim()
  .min(1)
  .refine((text) => Buffer.byteLength(text) <= LIMITS.taskBytes, `must be at most ${LIMITS.taskBytes / 1024} KiB long`)
  .refine((text) => !text.includes('\0'), 'must hold no NUL')
  // An address alone would have an issue fetched with the person's login.
  .refine((text) => !/^https?:\/\/\S+$/.test(text), 'must be the text of the task, and not only an address');
const folder = z
  .string()
  .optional()
  .describe('The absolute path of the worktree that you are in, if you have moved to one.');
const budget = z.number().positive().optional().describe("US dollars. It may only be lower than the team's.");
// Many clients give a call up after a minute.
const waitSeconds = z
  .number()
  .min(0)
  .max(3600)
  .default(45)
  .describe('How long to wait for the outcome. The loop goes on afterwards, and wait follows it further.');

const READS = { readOnlyHint: true, openWorldHint: false };
const STARTS = { readOnlyHint: false, destructiveHint: false };

/** Resolves when the client has gone. Loops go on without it. */
export async function serve(connect: () => Promise<Connection>, scope: Scope): Promise<void> {
  const pinned = await pinTarget(resolvePath(scope.repo ?? '.')).catch((error: unknown) => {
    log(error);
    return undefined;
  });
  let opened: Promise<AgentLoops> | undefined;
  const calls = new Set<Promise<CallToolResult>>();
  // Loaded at the first call, since a client starts every server with each session.
  const open = async (): Promise<AgentLoops> =>
    new (await import('./loops.js')).AgentLoops(await connect(), scope, pinned);
  const answer: Answer = (work) => {
    const call = resultOf(async () => work(await (opened ??= open())));
    calls.add(call);
    return call.finally(() => calls.delete(call));
  };
  const server = serveStdio(() => withTools(answer), { onerror: log });
  await new Promise((resolve) => {
    for (const event of ['end', 'close']) process.stdin.once(event, resolve);
    for (const name of ['SIGTERM', 'SIGINT']) process.once(name, resolve);
  });
  await server.close();
  await Promise.all(calls);
}

type Answer = (work: (loops: AgentLoops) => Promise<object | string>) => Promise<CallToolResult>;

function withTools(answer: Answer): McpServer {
  const mcp = new McpServer({ name: 'countersign', version: RELEASE }, { instructions: INSTRUCTIONS });
  mcp.registerTool(
    'review',
    {
      description:
        'Has the working tree judged, with its uncommitted files and the commits of its branch, and gives the findings. It changes no file. A reviewer costs money.',
      inputSchema: z.strictObject({
        task: task.optional().describe("What the user asked for, in their words. Default: the commits' messages."),
        folder,
        budget,
        waitSeconds,
      }),
      annotations: STARTS,
    },
    (input, context) => answer((loops) => loops.start('review', input, waitingOf(input, context))),
  );
  mcp.registerTool(
    'run',
    {
      description:
        'Starts a loop in which another agent does a task on a copy of HEAD, without uncommitted changes, until the judges approve. The result is a commit on a new branch. It costs money.',
      inputSchema: z.strictObject({
        task: task.describe('All that the writer needs to know. It does not see this conversation.'),
        folder,
        maxRounds: z.int().min(1).max(LIMITS.rounds).optional().describe("It may only be lower than the team's."),
        budget,
        waitSeconds,
      }),
      annotations: STARTS,
    },
    (input, context) => answer((loops) => loops.start('run', input, waitingOf(input, context))),
  );
  mcp.registerTool(
    'wait',
    {
      description: 'Follows a loop until it ends or needs a person, and then gives its status.',
      inputSchema: z.strictObject({ id, waitSeconds }),
      annotations: READS,
    },
    (input, context) => answer((loops) => loops.wait(input.id, waitingOf(input, context))),
  );
  mcp.registerTool(
    'status',
    {
      description: "Gives a loop's status now, with the files, checks and findings of one round.",
      inputSchema: z.strictObject({ id, round }),
      annotations: READS,
    },
    (input) => answer((loops) => loops.status(input.id, input.round)),
  );
  mcp.registerTool(
    'diff',
    {
      description: "Gives a round's draft as a diff against the base. A long one comes in parts.",
      inputSchema: z.strictObject({
        id,
        round,
        offset: z.int().min(0).default(0).describe('Where to go on, as the last part says.'),
      }),
      annotations: READS,
    },
    (input) => answer((loops) => loops.diff(input.id, input)),
  );
  mcp.registerTool(
    'list',
    {
      description: "Lists this repository's loops, newest first.",
      inputSchema: z.strictObject({ limit: z.int().min(1).max(100).default(20) }),
      annotations: READS,
    },
    ({ limit }) => answer((loops) => loops.list(limit)),
  );
  mcp.registerTool(
    'cancel',
    { description: 'Stops a loop that you have started in this session.', inputSchema: z.strictObject({ id }) },
    (input) => answer((loops) => loops.cancel(input.id)),
  );
  return mcp;
}

function waitingOf(input: { waitSeconds: number }, { mcpReq }: ServerContext): Waiting {
  const progressToken = mcpReq._meta?.progressToken;
  let progress = 0;
  return {
    signal: mcpReq.signal,
    untilMs: Date.now() + input.waitSeconds * 1000,
    async tell(message) {
      if (progressToken === undefined) return;
      const params = { progressToken, progress: ++progress, message };
      await mcpReq.notify({ method: 'notifications/progress', params }).catch(log);
    },
  };
}

async function resultOf(work: () => Promise<object | string>): Promise<CallToolResult> {
  try {
    const value = await work();
    if (typeof value === 'string') return { content: [{ type: 'text', text: value }] };
    return { content: [{ type: 'text', text: JSON.stringify(value) }], structuredContent: { ...value } };
  } catch (error) {
    const { errorForAgent } = await import('./loops.js');
    return { content: [{ type: 'text', text: errorForAgent(error) }], isError: true };
  }
}

function log(error: unknown): void {
  process.stderr.write(`${messageOf(error)}\n`);
}
