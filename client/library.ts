import { ticketOf } from '../lib/ledger/acts.js';
import type { Countersign, LandingHandle, LoopHandle } from './api.js';
import type { Connection } from './connection.js';
import { eventsOf, list, readLoop, waitFor } from './loops.js';

/** Parts are loaded as they are used, so that a command which only reads a loop starts quickly. */
export function libraryOf(connection: Connection): Countersign {
  const acts = (): Promise<typeof import('./acts.js')> => import('./acts.js');
  const rubrics = (): Promise<typeof import('./rubrics.js')> => import('./rubrics.js');
  const landings = (): Promise<typeof import('./landings.js')> => import('./landings.js');
  const prOf =
    (id: string): LoopHandle['pr'] =>
    async (options = {}) =>
      (await import('./pull-requests.js')).pullRequest(connection, id, options);
  const landing = (id: string): LandingHandle => ({
    id,
    status: async () => (await landings()).readLanding(connection, id),
    wait: async () => (await landings()).waitForLanding(connection, id),
    cancel: async () => (await landings()).cancelLanding(connection, id),
    pr: prOf(id),
  });
  const get = (id: string): LoopHandle => ({
    id,
    async status() {
      const loop = await readLoop(connection, id);
      const whole =
        loop.status === 'running' ? loop : await (await import('./results.js')).withTarget(connection, loop);
      return { ...whole, ticket: await ticketOf(await connection.ledger(), id) };
    },
    pr: prOf(id),
    wait: () => waitFor(connection, id),
    events: () => eventsOf(connection, id),
    async diff(options = {}) {
      const { diffOf } = await import('./content.js');
      const { patch } = await diffOf(connection, id, options);
      return patch.toString();
    },
    async *log({ round, follow } = {}) {
      const { followLog, logOf } = await import('./log.js');
      yield* follow ? followLog(connection, id, round) : await logOf(connection, id, round);
    },
    ship: async (options = {}) => (await acts()).ship(connection, id, options),
    allow: async (options = {}) => (await acts()).allow(connection, id, options),
    revise: async (options) => (await acts()).revise(connection, id, options),
    dismiss: async (finding, options) => (await acts()).dismiss(connection, id, finding, options),
    retry: async (options = {}) => (await acts()).retry(connection, id, options),
    continue: async (options = {}) => get(await (await import('./continue.js')).continueLoop(connection, id, options)),
    cancel: async (options = {}) => (await import('./acts.js')).cancel(connection, id, options),
  });
  return {
    get,
    prepare: async (options) => (await import('./start.js')).prepare(connection, options),
    start: async (options) => get(await (await import('./start.js')).start(connection, options)),
    review: async (options = {}) => get(await (await import('./start.js')).review(connection, options)),
    async batch(file, options = {}) {
      const { startBatch } = await import('./batch.js');
      const ids = await startBatch(connection, file, options);
      return ids.map(get);
    },
    plan: async (options) => (await import('./propose-plan.js')).proposePlan(connection, options),
    landing,
    async land(ids, options = {}) {
      const handle = landing(await (await import('./land.js')).startLanding(connection, ids, options));
      return options.detach ? handle.status() : handle.wait();
    },
    list: (options = {}) => list(connection, options),
    rubric: (file) => ({
      status: async () => (await rubrics()).rubricStatus(connection, { file }),
      test: async (options = {}) =>
        (await import('./rubric-test/test-rubric.js')).testRubric(connection, file, options),
      propose: async () => (await rubrics()).propose(connection, file),
      approve: async (options = {}) => (await rubrics()).decideOnEdit(connection, { file }, 'approve', options),
      reject: async (options = {}) => (await rubrics()).decideOnEdit(connection, { file }, 'reject', options),
    }),
    key: async () => (await import('./receipts.js')).key(connection),
    verify: async (options) => (await import('./receipts.js')).verify(connection, options),
    doctor: async (options = {}) => (await import('./doctor.js')).doctor(connection, options),
    close: () => connection.close(),
  };
}
