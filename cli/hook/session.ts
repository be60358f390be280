import { mkdirSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { sha256 } from '../../lib/common/hash.js';
import { LIMITS } from '../../lib/common/limits.js';
import { clip } from '../../lib/common/text.js';
import { prepareHome, readJson, writeJson } from '../../stack/files.js';
import { tryLock } from '../../stack/processes.js';
import type { Snapshot } from './snapshot.js';
import type { Unapproved } from './unapproved.js';

// What the hook remembers of one conversation, from one event to the next.

export interface Session {
  /** The person's messages, oldest first. */
  prompts: string[];
  /** How often the agent has been sent back since the last of them. */
  sentBack: number;
  /** Set from a prompt until a stop has dealt with it. A turn that is interrupted has no stop, and so joins the next. */
  turn: Turn | null;
  /** The turn that goes on from the last stop, where no message of the person's comes first. */
  lastStop?: Turn;
  /** By their roots. */
  checkouts: Record<string, Checkout>;
  /** By the repository's git folder, which its worktrees share. */
  repositories: Record<string, Known>;
  /** A review that has begun, and that the person has heard nothing of. */
  review: { loop: string | null } | null;
  /** Folders that the person knows to be in no repository. */
  unreviewable: string[];
}

export interface Known {
  /** The default branch when the session first saw the repository. */
  target?: string;
  /** Where the person began the conversation, from the root. */
  folder?: string;
  unapproved: Unapproved[];
  /** Its branches and worktrees, as the turn found them. */
  tips: Record<string, string>;
  worktrees: string[];
}

export interface Turn {
  /** The checkouts that it has been in. */
  roots: string[];
  beganAtMs: number;
  /** Where it begins in the transcript. Null where that does not show all that it did. */
  transcriptAt: number | null;
}

export interface Checkout {
  /** As the turn found it, or as it was last reviewed. */
  seen: Snapshot;
  /** Why what was last reviewed is not approved. */
  standing: string | null;
}

const KEPT_MS = 30 * 86_400_000;
const LOCK_POLL_MS = 50;

/** One event of a session at a time. The session is stored after `use`, and whenever that calls `save`. */
export async function withSession<T>(
  home: string,
  id: string,
  use: (session: Session, save: () => void) => Promise<T>,
): Promise<T> {
  prepareHome(home);
  const all = join(home, 'sessions');
  const folder = join(all, sha256(id));
  if (mkdirSync(join(folder, 'lock'), { recursive: true, mode: 0o700 })) removeOld(all);
  let lock;
  while (!(lock = tryLock(join(folder, 'lock')))) await sleep(LOCK_POLL_MS);

  const file = join(folder, 'session.json');
  const fresh: Session = {
    prompts: [],
    sentBack: 0,
    turn: null,
    checkouts: {},
    repositories: {},
    review: null,
    unreviewable: [],
  };
  const session = { ...fresh, ...readJson<Session>(file) };
  const save = (): void => writeJson(file, session);
  try {
    return await use(session, save);
  } finally {
    save();
    lock.release();
  }
}

function removeOld(all: string): void {
  for (const folder of readdirSync(all).map((name) => join(all, name))) {
    const usedAtMs = statSync(folder, { throwIfNoEntry: false })?.mtimeMs ?? Infinity;
    if (usedAtMs < Date.now() - KEPT_MS) rmSync(folder, { recursive: true, force: true });
  }
}

/** A character is at most three bytes, so the messages fit in a task. */
const PROMPTS_CHARS = Math.floor(LIMITS.taskBytes / 4);
const MAX_PROMPTS = 100;

/** Keeps the latest messages that fit. */
export function withPrompt(prompts: string[], prompt: string): string[] {
  const latest = clip(prompt.replaceAll('\0', '').trim(), PROMPTS_CHARS / 2);
  if (latest === '' || latest === prompts.at(-1)) return prompts;
  const kept = [...prompts, latest].slice(-MAX_PROMPTS);
  while (kept.join('').length > PROMPTS_CHARS) kept.shift();
  return kept;
}

/** The latest message comes first, and so gives the loop its title. */
export function taskOf({ prompts }: Session): string | undefined {
  if (prompts.length < 2) return prompts[0];
  const lead =
    'That is the latest message of a conversation. The earlier ones follow, oldest first. ' +
    'Some may ask for no change, or for one that the base has already. Where they disagree, the later one counts.';
  return [prompts.at(-1), lead, ...prompts.slice(0, -1).map((prompt, i) => `${i + 1}. ${prompt}`)].join('\n\n');
}
