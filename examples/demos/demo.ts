import type { Countersign, Loop, LoopEvent, LoopHandle } from '../../client/index.js';
import type { StartOptions } from '../../lib/types/options.js';
import type { ModelRequest, Reply } from '../model/types.js';

/** A small project, a task for it, and what a model would reply. */
export interface Demo {
  name: string;
  /** Its folder under examples/projects, where that is not its name. */
  project?: string;
  /** Said before the loop starts. */
  introduction: string[];
  /** Gets a fresh copy of the project ready. Throws where this machine lacks something. */
  prepare?(dir: string): Promise<void>;
  /** Set where the work is one file, so that the copy is no repository. */
  isDocument?: true;
  /** Adds to the history of the copy, which begins as one commit on main. */
  commit?(dir: string, git: (...args: string[]) => Promise<unknown>): Promise<void>;
  /** `countersign` works in the copy. */
  start(countersign: Countersign, options: Pick<StartOptions, 'id' | 'sandbox'>): Promise<LoopHandle>;
  reply(request: ModelRequest): Reply;
  /** What to say before an event of the scripted story. `requests` are the model calls so far. */
  narrate(event: LoopEvent, requests: ModelRequest[]): string[];
  /** Plays the rubric's owner, once, where the loop waits for what `applies` looks for. */
  rubricFix?: RubricFix;
}

export interface RubricFix {
  applies(loop: Loop): boolean;
  introduction: string[];
  owner: string;
  /** Edits a file of the rubric. */
  edit(dir: string): Promise<void>;
}

/** The line for a round, as its writer begins. */
export function asRoundBegins(event: LoopEvent, lines: string[]): string[] {
  const begins = event.kind === 'step' && event.step === 'write' && event.attempt === 1;
  return begins ? lines.slice(event.round - 1, event.round) : [];
}

/** The material that a prompt gives in frames of this name, such as `draft` or `finding`. */
export function framed({ prompt }: ModelRequest, name: string): string[] {
  return [...prompt.matchAll(new RegExp(`^<(${name}-[a-z]{8})>\\n(.*?)\\n</\\1>$`, 'gms'))].map((found) => found[2]!);
}
