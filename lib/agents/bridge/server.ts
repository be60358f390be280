import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { createMcpHandler, McpServer, type Tool as McpTool } from '@modelcontextprotocol/server';
import { Hono } from 'hono';
import { bearerAuth } from 'hono/bearer-auth';
import type { Tool, ToolResult } from '../tools/tool.js';

export interface ToolServer {
  url: string;
  token: string;
  close(): Promise<void>;
}

type Call = (name: string, input: unknown) => Promise<ToolResult>;

/** Serves tools over MCP on loopback, to the holder of a token. */
export async function serveTools(name: string, tools: Tool[], call: Call): Promise<ToolServer> {
  const token = randomBytes(24).toString('hex');
  const handler = createMcpHandler(() => mcpServer(name, tools, call), { responseMode: 'sse' });
  const app = new Hono().all('/mcp', bearerAuth({ token }), (c) => handler.fetch(c.req.raw));
  const listener = getRequestListener(app.fetch, { overrideGlobalObjects: false });
  const server = createServer((request, response) => void listener(request, response));
  // An idle connection that closes just as the program reuses it would fail a call.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`,
    token,
    async close() {
      server.close().closeAllConnections();
      await handler.close();
    },
  };
}

/** The handlers are set directly, since each tool has its schema already and checks its own input. */
function mcpServer(name: string, tools: Tool[], call: Call): McpServer {
  const mcp = new McpServer({ name, version: '1' });
  mcp.server.registerCapabilities({ tools: {} });
  mcp.server.setRequestHandler('tools/list', () => ({ tools: tools.map(describe) }));
  mcp.server.setRequestHandler('tools/call', async ({ params }) => {
    const result = await call(params.name, params.arguments ?? {});
    return { content: [{ type: 'text', text: result.content }], isError: result.is_error ?? false };
  });
  return mcp;
}

function describe({ definition }: Tool): McpTool {
  const { name, description, input_schema } = definition;
  return { name, description, inputSchema: input_schema as McpTool['inputSchema'] };
}
