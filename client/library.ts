import type { Countersign, LoopHandle } from './api.js';
import type { Connection } from './connection.js';
import { eventsOf, list, readLoop, waitFor } from './loops.js';

/** Parts are loaded as they are used, so that a command which only reads a loop starts quickly. */
export function libraryOf(connection: Connection): Countersign {
  const acts = (): Promise<typeof import('./acts.js')> => import('./acts.js');
  const rubrics = (): Promise<typeof import('./rubrics.js')> => import('./rubrics.js');
  const get = (id: string): LoopHandle => ({
    id,
    status: () => readLoop(connection, id),
    wait: () => waitFor(connection, id),
    events: () => eventsOf(connection, id),
    diff: async (options = {}) =>
      (await (await import('./content.js')).diffOf(connection, id, options)).patch.toString(),
    async *log({ round, follow } = {}) {
      const { followLog, logOf } = await import('./log.js');
      yield* follow ? followLog(connection, id, round) : await logOf(connection, id, round);
    },
    ship: async (options = {}) => (await acts()).ship(connection, id, options),
    allow: async (options = {}) => (await acts()).allow(connection, id, options),
    revise: async (options) => (await acts()).revise(connection, id, options),
    retry: async (options = {}) => (await acts()).retry(connection, id, options),
    continue: async (options = {}) => get(await (await import('./continue.js')).continueLoop(connection, id, options)),
    cancel: async () => (await acts()).cancel(connection, id),
  });
  return {
    get,
    start: async (options) => get(await (await import('./start.js')).start(connection, options)),
    review: async (options = {}) => get(await (await import('./start.js')).review(connection, options)),
    batch: async (file) => (await (await import('./batch.js')).startBatch(connection, file)).map(get),
    list: (options = {}) => list(connection, options),
    rubric: (file) => ({
      status: async () => (await rubrics()).rubricStatus(connection, { file }),
      propose: async () => (await rubrics()).propose(connection, file),
      approve: async (options = {}) => (await rubrics()).decideOnEdit(connection, { file }, 'approve', options),
      reject: async (options = {}) => (await rubrics()).decideOnEdit(connection, { file }, 'reject', options),
    }),
    doctor: async (options = {}) => (await import('./doctor.js')).doctor(connection, options),
    close: () => connection.close(),
  };
}
