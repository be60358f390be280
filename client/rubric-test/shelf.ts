import { mkdirSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { hashOf } from '../../lib/disk/disk.js';
import { RELEASE } from '../../lib/package.js';
import { Notebook, type Pages } from '../../lib/sessions/notebook.js';
import { readJson, writeJson } from '../../lib/stack/files.js';
import { reviewersOf } from '../../lib/types/options.js';
import type { Case } from './case.js';

const KEPT_MS = 7 * 24 * 3_600_000;

/** Keeps a notebook for each trial in a file, until its run has finished. A run that stopped goes on from those. */
export class Shelf {
  private readonly folder: string;

  constructor(home: string) {
    this.folder = join(home, 'rubric-tests');
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    for (const name of readdirSync(this.folder)) {
      const changedMs = statSync(join(this.folder, name), { throwIfNoEntry: false })?.mtimeMs ?? 0;
      if (changedMs < Date.now() - KEPT_MS) this.remove(name);
    }
  }

  open(key: string): Notebook {
    const path = join(this.folder, key);
    return new Notebook(readJson<Pages>(path) ?? undefined, (pages) => writeJson(path, pages));
  }

  remove(key: string): void {
    rmSync(join(this.folder, key), { force: true });
  }
}

/** It holds all that a result depends on, so no result is taken for that of another rubric, reviewer or draft. */
export function keyOf({ name, task, rubric, spec, changes }: Case, nth: number): string {
  const { source, reviewerEffort, sandbox, allowFailing } = spec;
  const base = source.kind === 'repo' ? [source.commit, source.dir] : source;
  const judges = [RELEASE, rubric.version, reviewersOf(spec, rubric), reviewerEffort, sandbox, allowFailing];
  return hashOf(name, task, base, changes.files, judges, nth);
}
