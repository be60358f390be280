import { stripVTControlCharacters, styleText } from 'node:util';
import type { Countersign } from '../client/api.js';
import type { Connection } from '../client/connection.js';
import { printable } from '../lib/common/text.js';

export type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan';

/** Colour is given beside the text and never in it, so that all text can be made harmless on its way out. */
export type Line = string | (string | [Style, string])[];

/** All that a command prints, and its way to the library. */
export class Terminal {
  /** Where progress goes. */
  private readonly stream: NodeJS.WriteStream;
  private opened: Connection | undefined;
  private liveRows = 0;
  private liveLines: Line[] = [];

  constructor(readonly json: boolean) {
    this.stream = json ? process.stderr : process.stdout;
  }

  /** Whether lines can be redrawn. */
  get isLive(): boolean {
    return this.stream.isTTY && process.env.TERM !== 'dumb';
  }

  get canAsk(): boolean {
    return !this.json && this.isLive && process.stdin.isTTY && !process.env.CI;
  }

  get rows(): number {
    return this.stream.rows || 24;
  }

  async connection(): Promise<Connection> {
    const { Connection } = await import('../client/connection.js');
    return (this.opened ??= new Connection({ onProgress: (text) => this.warn(text) }));
  }

  async library(): Promise<Countersign> {
    return (await import('../client/library.js')).libraryOf(await this.connection());
  }

  /** The command's one result: `value` under `--json`, else the lines. */
  result(value: unknown, lines: Line[]): void {
    this.live([]);
    // JSON leaves these two ranges as they are, and a terminal would obey them.
    const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
    if (this.json)
      process.stdout.write(`${JSON.stringify(value).replace(/[\u007F-\u009F\u202A-\u202E\u2066-\u2069]/g, escape)}\n`);
    else this.write(process.stdout, lines);
  }

  progress(...lines: Line[]): void {
    this.write(this.stream, lines);
  }

  warn(text: string): void {
    this.write(process.stderr, [[['dim', text]]]);
  }

  /** Replaces the lines that stand below all others. Without a terminal there are none. */
  live(lines: Line[]): void {
    if (!this.isLive) return;
    const erase = this.liveRows > 0 ? `\u001B[${this.liveRows}F\u001B[J` : '';
    const rows = lines.map((line) => `${paint(line, this.stream).replaceAll('\n', ' ')}\n`).join('');
    // With wrapping off, each line takes one row however wide it is.
    this.stream.write(lines.length > 0 ? `${erase}\u001B[?7l${rows}\u001B[?7h` : erase);
    [this.liveRows, this.liveLines] = [lines.length, lines];
  }

  async close(): Promise<void> {
    this.live([]);
    await this.opened?.close();
  }

  private write(stream: NodeJS.WriteStream, lines: Line[]): void {
    const below = this.liveLines;
    this.live([]);
    stream.write(lines.map((line) => `${paint(line, stream)}\n`).join(''));
    this.live(below);
  }
}

function paint(line: Line, stream: NodeJS.WriteStream): string {
  const colours = stream.isTTY && stream.hasColors();
  const plain = (text: string): string => printable(stripVTControlCharacters(text));
  const parts = typeof line === 'string' ? [line] : line;
  return parts
    .map((part) =>
      typeof part === 'string'
        ? plain(part)
        : colours
          ? styleText(part[0], plain(part[1]), { validateStream: false })
          : plain(part[1]),
    )
    .join('');
}
