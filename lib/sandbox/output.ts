import type { Readable } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import { LIMITS } from '../common/limits.js';

const HALF = LIMITS.logBytes / 2;

/** Keeps the start and the end of a stream of any length. */
export class BoundedOutput {
  private readonly head: Buffer[] = [];
  private readonly tail: Buffer[] = [];
  private tailBytes = 0;
  private totalBytes = 0;

  add(chunk: Buffer): void {
    const room = Math.max(0, HALF - this.totalBytes);
    this.totalBytes += chunk.length;
    if (room > 0) this.head.push(chunk.subarray(0, room));
    if (chunk.length <= room) return;
    this.tail.push(chunk.subarray(room));
    this.tailBytes += chunk.length - room;
    this.trimTail();
  }

  /** Drops the oldest chunks for as long as the others fill the tail. */
  private trimTail(): void {
    let oldest = this.tail[0];
    while (oldest && this.tailBytes - oldest.length >= HALF) {
      this.tailBytes -= oldest.length;
      this.tail.shift();
      oldest = this.tail[0];
    }
  }

  text(): string {
    const missing = this.totalBytes - LIMITS.logBytes;
    const gap = missing > 0 ? `\n[… ${missing} bytes left out …]\n` : '';
    return Buffer.concat([...this.head, Buffer.from(gap), Buffer.concat(this.tail).subarray(-HALF)]).toString();
  }
}

const LINE_CHARS = 100_000;

/** Reports each line of a stream, and holds no more of one than its start, however long it grows. */
export function onLines(stream: Readable, report: (line: string) => void): void {
  const decoder = new StringDecoder();
  let pending = '';
  stream.on('data', (chunk: Buffer) => {
    const lines = (pending + decoder.write(chunk)).split('\n');
    pending = (lines.pop() ?? '').slice(0, LINE_CHARS);
    for (const line of lines) report(line.slice(0, LINE_CHARS));
  });
  stream.on('end', () => pending !== '' && report(pending));
}
