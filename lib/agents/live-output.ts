import { LIMITS } from '../common/limits.js';
import { BoundedOutput } from '../sandbox/output.js';
import type { Journal } from './agent.js';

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
