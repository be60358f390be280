import type { ToolCall } from '../../examples/model/types.js';
import { installProgram } from './install-program.js';

/** Keeps Claude Code from calling anything but the model's URL. */
export const QUIET = {
  DISABLE_TELEMETRY: '1',
  DISABLE_ERROR_REPORTING: '1',
  DISABLE_AUTOUPDATER: '1',
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
};

export const installClaudeCode = () => installProgram('@anthropic-ai/claude-code', '2.1.358', 'claude');

/** A call of one of the tools that Claude Code is lent. */
export const lent = ({ name, input }: ToolCall): ToolCall => ({ name: `mcp__countersign__${name}`, input });
