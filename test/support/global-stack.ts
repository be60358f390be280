import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readSettings } from '../../lib/stack/settings.js';
import { ensureStack, stopStack } from '../../lib/stack/stack.js';
import './environment.js';
import { type Provided, providePrograms } from './programs/provide.js';

declare module 'vitest' {
  interface ProvidedContext {
    servers: { temporal: string; ui: string; postgres: string };
    scratch: string;
    programs: Provided;
  }
}

/** One real Temporal and one real Postgres for the whole run. Each file adds a database, a queue and a worker. */
export default async function setup(project) {
  project.provide('programs', await providePrograms());
  const scratch = mkdtempSync(join(tmpdir(), 'cs-test-'));
  const settings = readSettings({ ...process.env, COUNTERSIGN_HOME: join(scratch, 'servers') });
  const stack = await ensureStack(settings);
  project.provide('servers', { temporal: stack.temporal.address, ui: stack.ui.url, postgres: stack.postgres.url });
  project.provide('scratch', scratch);
  return async () => {
    await stopStack(settings);
    rmSync(scratch, { recursive: true, force: true });
  };
}
