import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ActivityNotFoundError, type Client } from '@temporalio/client';
import { ApplicationFailure } from '@temporalio/common';
import type { ActivityInterceptorsFactory } from '@temporalio/worker';
import type { Logger } from 'pino';
import type { Disk } from '../lib/workspace/disk/disk.js';

// Temporal learns of a dead worker only when heartbeats stay away. The next worker on the same disk knows at once.
// All of this only saves time, so none of it may fail a step or a worker's start.

const SUFFIX = '.step';

/** Keeps the token of each activity in flight on the disk. A token names one attempt, and never its retry. */
export function noteStepsInFlight(disk: Disk): ActivityInterceptorsFactory {
  return ({ info }) => ({
    inbound: {
      async execute(input, next) {
        const file = disk.scratchPath() + SUFFIX;
        ifDiskAllows(() => {
          mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
          writeFileSync(file, info.taskToken);
        });
        try {
          return await next(input);
        } finally {
          ifDiskAllows(() => rmSync(file));
        }
      },
    },
  });
}

/** Has Temporal retry the activities that this machine's dead workers had in flight. */
export async function retryLostSteps(client: Client, disk: Disk, log: Logger): Promise<void> {
  const failure = ApplicationFailure.create({ message: 'Its worker died.', type: 'WorkerDied', nextRetryDelay: 1 });
  const retry = async (token: Uint8Array): Promise<void> => {
    try {
      await client.activity.fail(token, failure);
    } catch (error) {
      if (!(error instanceof ActivityNotFoundError)) log.warn({ error }, 'Could not hand a lost step back');
    }
  };
  await Promise.all((await disk.abandonedFolders()).flatMap(tokensIn).map(retry));
}

function tokensIn(folder: string): Uint8Array[] {
  const names = ifDiskAllows(() => readdirSync(folder)) ?? [];
  const files = names.filter((name) => name.endsWith(SUFFIX)).map((name) => join(folder, name));
  return files.map((file) => ifDiskAllows(() => readFileSync(file))).filter((token) => token !== null);
}

function ifDiskAllows<T>(work: () => T): T | null {
  try {
    return work();
  } catch {
    return null;
  }
}
