import { clip } from '../common/text.js';
import type { Journal } from './agent.js';
import { describeCall } from './tools/tool.js';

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
