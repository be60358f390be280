import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readText } from '../../lib/common/files.js';
import { isRunning } from '../../lib/common/process.js';
import { readSettings } from '../../stack/settings.js';
import { ensureStack, stopStack } from '../../stack/stack.js';

import './environment.js';
import { type Provided, providePrograms } from './programs/provide.js';

declare module 'vitest' {
  interface ProvidedContext {
    servers: { temporal: string; ui: string; postgres: string };
    scratch: string;
    /** A file that lists the ids of the workers which last until the run ends. */
    sharedWorkers: string;
    programs: Provided;
  }
}

/** One real Temporal and one real Postgres for the whole run. Each file adds a database, a queue and a worker. */
export default async function setup(project) {
  project.provide('programs', await providePrograms());
  const scratch = mkdtempSync(join(tmpdir(), 'cs-test-'));
  const settings = readSettings({ ...process.env, COUNTERSIGN_HOME: join(scratch, 'servers') });
  // The servers may be up by the time that the worker fails to start.
  const stack = await ensureStack(settings).catch((error) => stopStack(settings).then(() => Promise.reject(error)));
  project.provide('servers', { temporal: stack.temporal.address, ui: stack.ui.url, postgres: stack.postgres.url });
  project.provide('scratch', scratch);
  const sharedWorkers = join(scratch, 'shared-workers');
  project.provide('sharedWorkers', sharedWorkers);
  return async () => {
    const workers = readText(sharedWorkers).split('\n').filter(Boolean).map(Number);
    for (const pid of workers.filter(isRunning)) process.kill(pid, 'SIGKILL');
    await stopStack(settings);
    rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
  };
}
