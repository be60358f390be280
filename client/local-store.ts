import { mkdirSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { LocalMemory, type Remembered } from '../lib/agents/sessions/local.js';
import { readJson, writeJson } from '../stack/files.js';

const KEPT_MS = 7 * 24 * 3_600_000;

/** Keeps an agent's turns in a file until its work is done, so that a command which was stopped can resume. */
export class LocalStore {
  constructor(private readonly folder: string) {
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    for (const name of readdirSync(this.folder)) {
      const changedMs = statSync(join(this.folder, name), { throwIfNoEntry: false })?.mtimeMs ?? 0;
      if (changedMs < Date.now() - KEPT_MS) this.remove(name);
    }
  }

  open(key: string): LocalMemory {
    const path = join(this.folder, key);
    return new LocalMemory(readJson<Remembered>(path) ?? undefined, (pages) => writeJson(path, pages));
  }

  remove(key: string): void {
    rmSync(join(this.folder, key), { force: true });
  }
}
