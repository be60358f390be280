import type { IncomingHttpHeaders } from 'node:http';
import type Anthropic from '@anthropic-ai/sdk';

export type Body = Anthropic.MessageCreateParams;

export interface ModelRequest {
  role: 'writer' | 'reviewer' | 'policy' | 'split' | 'plan';
  model: string;
  /** How many assistant turns the conversation has so far. */
  turn: number;
  /** The writer's round. 0 for the other roles, which are never told. */
  round: number;
  system: string;
  /** All text of the first user message. */
  prompt: string;
  /** The items or rules that a reviewer is asked about. */
  itemIds: string[];
  /** The first user message's images, each with the name in its label. */
  images: { name: string; mediaType: string; content: Buffer }[];
  /** Names of the tools on offer. */
  tools: string[];
  /** What the tool calls of the last turn gave. */
  results: { text: string; isError: boolean }[];
  /** The input's tokens, as the simulated prompt cache divides them. */
  usage: Usage;
  raw: string;
  body: Body;
  headers: IncomingHttpHeaders;
  /** Aborted if the client hangs up. */
  signal: AbortSignal;
}

export interface Usage {
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
  /** Those of the written tokens that are kept for an hour. */
  hourTokens?: number;
}

export interface ToolCall {
  name: string;
  input: unknown;
  /** Streamed in place of `input` where the tool streams eagerly, since the API then does not check it. */
  rawInput?: string;
}

export interface Reply {
  /** It arrives blank unless the request sets `thinking.display`. */
  thinking?: string;
  text?: string;
  tools?: ToolCall[];
  /** Default: `tool_use` with tools, else `end_turn`. At `max_tokens` the last tool call loses the end of its input. */
  stopReason?: Anthropic.StopReason;
  stopDetails?: Anthropic.RefusalStopDetails;
  /** The model that answers. Default: the one that was asked for. */
  model?: string;
  /** How long the tools' input takes to write. Unless they stream eagerly, nothing is sent meanwhile. */
  writingMs?: number;
  /** In place of the simulated counts. Those left out are 0. */
  usage?: Partial<Usage>;
  /** Before the first byte of the response. */
  delayMs?: number;
  /** An HTTP error, in place of a message. */
  error?: HttpError;
  /** Midway through the stream: drop the connection, end it cleanly, send an error event, or send nothing more. */
  breaks?: 'cut' | 'end' | 'error' | 'silence';
}

export interface HttpError {
  status: number;
  message?: string;
  /** Such as `enforced_spend_limit_reached`. */
  code?: string;
  headers?: Record<string, string>;
}

export type Script = (request: ModelRequest) => Reply | Promise<Reply>;
