import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { createInterface } from 'node:readline';
import { onTestFinished } from 'vitest';
import { type ModelServerOptions, type Reply, type Script, startModelServer } from '../../examples/model/server.js';
import type {
  AgentCommand,
  Journal,
  ReviewRequest,
  Session,
  WorkspaceTools,
  WriteRequest,
} from '../../lib/agents/agent.js';
import { createAgent } from '../../lib/agents/index.js';
import type { Call } from '../../lib/agents/registry.js';
import { StepError } from '../../lib/common/errors.js';
import type { CommandResult } from '../../lib/workspace/sandbox/command.js';

export const KEY = 'sk-ant-dummy-for-agents';
export const PNG = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==',
  'base64',
);

export class MemoryJournal implements Journal {
  entries: string[] = [];
  calls: Call[] = [];
  text = '';
  actions: string[] = [];
  warnings: string[] = [];
  /** The folder of the latest attempt, and its files at the latest checkpoint. */
  root = '';
  checkpoint: Record<string, Buffer> | null = null;
  private estimatedUsd = 0;

  constructor(public budgetUsd = 10) {}

  get spentUsd(): number {
    return this.calls.reduce((sum, call) => sum + (call.costUsd ?? 0), this.estimatedUsd);
  }

  async load(): Promise<unknown[]> {
    return this.entries.map((entry) => JSON.parse(entry));
  }

  async beforeCall(): Promise<number> {
    if (this.spentUsd >= this.budgetUsd) throw new StepError({ kind: 'budget' }, 'The budget is spent.');
    return this.budgetUsd - this.spentUsd;
  }

  async estimate(call: Call): Promise<void> {
    this.estimatedUsd = call.costUsd ?? 0;
  }

  async warn(text: string): Promise<void> {
    if (!this.warnings.includes(text)) this.warnings.push(text);
  }

  announce(action: string): void {
    this.actions.push(action);
  }

  async save({ call, entry, checkpoint }: Parameters<Journal['save']>[0]): Promise<void> {
    if (checkpoint) this.checkpoint = filesIn(this.root);
    if (call) this.estimatedUsd = 0;
    if (call) this.calls.push(call);
    if (entry !== undefined) this.entries.push(JSON.stringify(entry));
  }

  async log(text: string): Promise<void> {
    this.text += `${text}\n`;
  }
}

function filesIn(root: string): Record<string, Buffer> {
  const entries = readdirSync(root, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = entries.map((entry) => join(entry.parentPath, entry.name));
  return Object.fromEntries(paths.map((path) => [relative(root, path), readFileSync(path)]));
}

export function folderWith(files: Record<string, string | Buffer> = {}): string {
  const root = mkdtempSync(join(tmpdir(), 'countersign-agent-'));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
  return root;
}

export type TestSession = Session & { journal: MemoryJournal; read(path: string): string };

/** One attempt, in a fresh folder, with a real shell. With a journal, it begins at that one's checkpoint. */
export function sessionWith(files: Record<string, string | Buffer> = {}, more: Partial<TestSession> = {}): TestSession {
  const session: TestSession = {
    loopId: 'loop-1',
    round: 1,
    root: folderWith(more.journal?.checkpoint ?? files),
    signal: new AbortController().signal,
    timeoutMs: 60_000,
    effort: null,
    journal: new MemoryJournal(),
    run: (command) => runShell(command, session),
    withScratch: (use) => use(folderWith()),
    read: (path) => readFileSync(join(session.root, path), 'utf8'),
    ...more,
  };
  session.journal.root = session.root;
  return session;
}

async function runShell(
  { shell, input, env, programAccess, stop, onLine, onAnyLine }: AgentCommand,
  session: Session,
): Promise<CommandResult> {
  const cwd = programAccess?.workspace === 'none' ? folderWith() : session.root;
  const options = { cwd, env: { ...process.env, ...env }, detached: true };
  const child = spawn('/bin/bash', ['--norc', '-c', shell], options);
  const result = { timedOut: false, output: '', stdout: '', durationMs: 0 };
  const kill = (): void => void process.kill(-child.pid!, 'SIGKILL');
  const timer = setTimeout(() => {
    result.timedOut = true;
    kill();
  }, session.timeoutMs);
  for (const signal of [session.signal, stop]) signal?.addEventListener('abort', kill);
  child.stdin.on('error', () => {}).end(input);
  child.stdout.on('data', (chunk) => (result.stdout += chunk));
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (result.output += chunk));
  if (onLine) createInterface(child.stdout).on('line', onLine);
  for (const stream of [child.stdout, child.stderr]) if (onAnyLine) createInterface(stream).on('line', onAnyLine);
  const [exitCode] = await once(child, 'close');
  clearTimeout(timer);
  for (const signal of [session.signal, stop]) signal?.removeEventListener('abort', kill);
  session.signal.throwIfAborted();
  return { ...result, exitCode };
}

export async function serve(script: Script, options?: ModelServerOptions) {
  const server = await startModelServer(script, options);
  onTestFinished(() => server.close());
  return server;
}

export async function claudeWith(script: Script, env: NodeJS.ProcessEnv = {}, model: string | null = null) {
  const server = await serve(script, { key: KEY });
  const agent = createAgent(
    { kind: 'claude', model },
    { ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: server.url, ...env },
  );
  return { agent, ...server };
}

/** One step for each request; the last one repeats. */
export function inOrder(...steps: (Reply | Script)[]): Script {
  let count = 0;
  return (request) => {
    const step = steps[Math.min(count++, steps.length - 1)]!;
    return typeof step === 'function' ? step(request) : step;
  };
}

export function calling(name: string, input: object): Reply {
  return { tools: [{ name, input }] };
}

export async function failureOf(step: Promise<unknown>): Promise<StepError> {
  const error = await step.then(
    (value) => new Error(`The step did not fail: ${JSON.stringify(value)}`),
    (thrown: unknown) => thrown,
  );
  if (error instanceof StepError) return error;
  throw error;
}

const SUBJECT = { task: 'Make the greeting polite.', document: null, dir: '', changedFiles: [], checks: [] };

export function workspaceToolsWith(more: Partial<WorkspaceTools> = {}): WorkspaceTools {
  return { run: null, check: null, hasNetwork: false, editedPaths: async () => [], ...more };
}

export function writeRequest(more: Partial<WriteRequest> = {}): WriteRequest {
  const nothing = { schema: null, findings: [], regression: null, dropped: [], note: null, refusal: () => null };
  const firstWrite = { diff: '', lastSummary: null, exchanges: [], isResumed: false };
  const project = { conventions: [], files: [], workspaceTools: workspaceToolsWith(), canAsk: false };
  return {
    ...SUBJECT,
    round: 1,
    maxRounds: 3,
    rubricBody: '1. It says please.',
    ...nothing,
    ...firstWrite,
    ...project,
    ...more,
  };
}

export function reviewRequest(more: Partial<ReviewRequest> = {}, count = 2): ReviewRequest {
  const items = Array.from({ length: count }, (_, i) => ({
    id: `${i + 1}`,
    text: `Bar ${i + 1}`,
    nit: false,
    heading: null,
  }));
  const places = { workPath: '.review/draft.diff', evidenceDir: '.review/evidence' };
  return {
    ...SUBJECT,
    role: 'reviewer',
    context: 'The bar.',
    items,
    work: '+please\n',
    evidence: [],
    ...places,
    ...more,
  };
}

export const SPLIT_REQUEST = { ...SUBJECT, findings: ['It is still rude.'] };
