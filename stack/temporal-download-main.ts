// Downloads the Temporal CLI: `VERSION FOLDER`. The SDK does so only on the way to starting a server, and loads its
// native runtime for that, so this is a process of its own.
import { mkdirSync, readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { TestWorkflowEnvironment } from '@temporalio/testing';
import { Runtime } from '@temporalio/worker';
import { messageOf } from '../lib/common/errors.js';

const [version = '', downloadDir = ''] = process.argv.slice(2);

try {
  // Its warning for each retry would bury the cause of a failure.
  Runtime.install({ telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' } } } });
  mkdirSync(downloadDir, { recursive: true });
  const environment = await TestWorkflowEnvironment.createLocal({
    server: { executable: { type: 'cached-download', version: `v${version}`, downloadDir, ttl: '3650 days' } },
  });
  await environment.teardown();
  const downloaded = readdirSync(downloadDir).find((name) => name.startsWith('temporal'));
  if (!downloaded) throw new Error(`The download left no program in ${downloadDir}.`);
  renameSync(join(downloadDir, downloaded), join(downloadDir, 'temporal'));
  process.exit(0);
} catch (error) {
  console.error(messageOf(error));
  process.exit(1);
}
