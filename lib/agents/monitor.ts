import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { StepError, Superseded } from '../common/errors.js';
import { LIMITS } from '../common/limits.js';
import { clip } from '../common/text.js';
import { BoundedOutput } from '../workspace/sandbox/command.js';
import type { Journal } from './agent.js';
import type { Call } from './registry.js';
import { describeCall } from './tools/tool.js';

// While an agent's program runs: log what it does, record what it spends, and checkpoint its edits.

const ENTRY_CHARS = 2000;

/** Tells the step's log, and the live line, what an agent's program is doing. */
export class Narrator {
  private model: string | null = null;

  constructor(private readonly journal: Journal) {}

  answeredBy(model: string): void {
    if (model !== this.model) this.log(`## Answered by ${model}`);
    this.model = model;
  }

  said(text: string): void {
    this.log(text);
  }

  called(name: string, input: unknown): void {
    this.journal.announce(describeCall(name, input));
    this.log(`> ${name} ${clip(JSON.stringify(input ?? {}), ENTRY_CHARS)}`);
  }

  got(result: string, isError: boolean): void {
    this.log(`${isError ? 'Error: ' : ''}${clip(result, ENTRY_CHARS)}`);
  }

  private log(text: string): void {
    if (text.trim() !== '') void this.journal.log(text);
  }
}

const BATCH_MS = 250;

/**
 * Logs a program's lines as they come. Past half the log's limit, the rest is clipped and logged when the program ends.
 */
export class LiveOutput {
  private batch: string[] = ['## Output\n'];
  private chars = 0;
  private timer: NodeJS.Timeout | undefined;
  private readonly rest = new BoundedOutput();

  constructor(private readonly journal: Journal) {}

  readonly add = (line: string): void => {
    if (line.trim() !== '') this.journal.announce(line);
    this.chars += line.length + 1;
    if (this.chars > LIMITS.logBytes / 2) return this.rest.add(Buffer.from(`${line}\n`));
    this.batch.push(line);
    this.timer ??= setTimeout(() => void this.flush(), BATCH_MS);
  };

  async close(): Promise<void> {
    await this.flush();
    const rest = this.rest.text();
    if (rest !== '') await this.journal.log(rest);
  }

  private async flush(): Promise<void> {
    clearTimeout(this.timer);
    this.timer = undefined;
    const lines = this.batch.splice(0);
    if (lines.length > 0) await this.journal.log(lines.join('\n'));
  }
}

/** Saves what a program has spent while it runs, and stops it once the loop may spend no more. */
export class Meter {
  private readonly overdrawn = new AbortController();
  private readonly inOrder = pLimit(1);

  constructor(private readonly journal: Journal) {}

  /** Aborted, with the error to throw, when the budget is spent or the loop is cancelled. */
  get stop(): AbortSignal {
    return this.overdrawn.signal;
  }

  /** Saved in order, so that an old estimate never replaces a newer one. Failures are ignored: another will follow. */
  estimate(call: Call): void {
    void this.inOrder(() => this.journal.estimate(call)).catch(() => undefined);
  }

  /** Call it before the program's next model call. A rate limit that another loop has hit does not stop this run. */
  checkBudget(): void {
    void this.inOrder(() => this.journal.beforeCall()).catch((error: unknown) => {
      const isOver = error instanceof StepError ? error.recovery.kind === 'budget' : error instanceof Superseded;
      if (isOver) this.overdrawn.abort(error);
    });
  }

  async close(call: Call | null): Promise<void> {
    await this.inOrder(() => call && this.journal.save({ call }));
  }
}

const MIN_PAUSE_MS = 250;
/** A checkpoint looks at every file. On a large tree the pause grows, so that this takes a tenth of the time. */
const PAUSE_FACTOR = 9;

/** For a writer that is a program of its own: takes checkpoints while it works, and a last one where it fails. */
export async function keepingEdits<T>(journal: Journal, work: () => Promise<T>): Promise<T> {
  const done = new AbortController();
  const saving = saveUntil(journal, done.signal);
  try {
    return await work();
  } catch (error) {
    await checkpoint(journal);
    throw error;
  } finally {
    done.abort();
    await saving;
  }
}

async function saveUntil(journal: Journal, signal: AbortSignal): Promise<void> {
  let pauseMs = MIN_PAUSE_MS;
  while (await sleep(pauseMs, true, { signal }).catch(() => false)) {
    const startedMs = Date.now();
    await checkpoint(journal);
    pauseMs = Math.max(MIN_PAUSE_MS, (Date.now() - startedMs) * PAUSE_FACTOR);
  }
}

/** A checkpoint can fail if files vanish while they are read. The next one saves what it missed. */
function checkpoint(journal: Journal): Promise<void> {
  return journal.save({ checkpoint: true }).catch(() => undefined);
}
