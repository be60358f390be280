import type { Defect, ItemStatus } from '../../lib/judging/verdicts/verdict.js';
import type { HttpError, ModelRequest, Reply, ToolCall } from './types.js';

/** A status, its reason, the evidence that it rests on, and the findings of a FAIL. By default it has one, of its reason. */
export type Ruling = [status: ItemStatus, reason: string, evidence?: string[], findings?: Finding[]];
type Finding = Partial<Pick<Defect, 'title' | 'reason' | 'file' | 'line' | 'proof'>>;

const isClaudeCode = ({ tools }: ModelRequest): boolean => tools.includes('Write');

/** One list of calls for each turn; after the last, the writer ends with `summary`. */
export function inTurns(request: ModelRequest, turns: ToolCall[][], summary = 'Done.'): Reply {
  const tools = turns[request.turn];
  return tools?.length ? { tools } : { text: summary };
}

/** Turn 0 writes the files, or deletes those that are null. Turn 1 ends. */
export function writeFiles(request: ModelRequest, files: Record<string, string | null>, summary?: string): Reply {
  const calls = Object.entries(files).flatMap(([path, content]): ToolCall[] => {
    if (content === null) return [{ name: 'delete', input: { path } }];
    if (!isClaudeCode(request)) return [{ name: 'write', input: { path, content } }];
    // Claude Code overwrites only what it has read.
    return [
      { name: 'Read', input: { file_path: path } },
      { name: 'Write', input: { file_path: path, content } },
    ];
  });
  return inTurns(request, [calls], summary);
}

export function giveUp(request: ModelRequest, reason: string): Reply {
  return isClaudeCode(request) ? { text: `GIVE UP: ${reason}` } : { tools: [{ name: 'give_up', input: { reason } }] };
}

/** A complete verdict, for a reviewer or a policy. Items that `rulings` leaves out pass. */
export function verdict(
  request: ModelRequest,
  rulings: Record<string, Ruling> = {},
  { nits = [], rating }: { nits?: string[]; rating?: number } = {},
): Reply {
  if (isAboutEarlier(request)) return closing(request);
  const items = request.itemIds.map((id) => {
    const [status, reason, evidence, found = status === 'FAIL' ? [{}] : []] = rulings[id] ?? [
      'PASS',
      'The draft meets this.',
    ];
    const cited = evidence ?? (/^Evidence "/m.test(request.prompt) ? [] : undefined);
    const findings = found.map((one) => ({ title: '', reason, file: null, line: null, proof: null, ...one }));
    return { id, status, reason, ...(cited && { evidence: cited }), ...(request.role === 'reviewer' && { findings }) };
  });
  if (request.role !== 'policy') return structured(request, { items, nits });
  return structured(request, { items, rating: rating ?? (items.every(({ status }) => status === 'PASS') ? 5 : 2) });
}

/** Whether a reviewer is asked about earlier findings, and not for a verdict. */
export function isAboutEarlier({ prompt }: ModelRequest): boolean {
  return prompt.includes('# Earlier findings');
}

/** The same answer about each earlier finding. By default it is that the defect is gone. */
export function closing(request: ModelRequest, said: object = {}): Reply {
  const answer = { reason: 'It is gone.', status: 'PASS', withdraws: false, sameAs: null, ...said };
  return structured(request, { items: request.itemIds.map((id) => ({ id, ...answer })) });
}

export function splitInto(request: ModelRequest, tasks: string[]): Reply {
  return structured(request, { tasks: tasks.map((task) => ({ task })) });
}

/** Any JSON as the answer. Claude Code takes it through a tool. */
export function structured({ tools }: ModelRequest, value: unknown): Reply {
  if (tools.includes('StructuredOutput')) return { tools: [{ name: 'StructuredOutput', input: value }] };
  return { text: JSON.stringify(value) };
}

export function httpError(status: number, more: Omit<HttpError, 'status'> = {}): Reply {
  return { error: { status, ...more } };
}

export function rateLimited(retryAfterSeconds?: number): Reply {
  return httpError(
    429,
    retryAfterSeconds === undefined ? {} : { headers: { 'retry-after': String(retryAfterSeconds) } },
  );
}

/** A call of the writer's shell. */
export function run(command: string, timeout?: number): ToolCall {
  return { name: 'run', input: { command, timeout } };
}

/** A FAIL with these findings. */
export function failing(reason: string, ...findings: Finding[]): Ruling {
  return ['FAIL', reason, undefined, findings];
}
