import { activityInfo } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import { NativeConnection, Worker } from '@temporalio/worker';
import { afterAll, beforeAll, inject } from 'vitest';
import { createActivities } from '../../../activities/index.js';
import { packagePath } from '../../../lib/common/package.js';
import { connectTemporal } from '../../../lib/temporal/client.js';
import { taskQueues } from '../../../workflows/loop/names.js';

import '../../support/runtime.js';
import { unique } from '../../support/stack.js';

type Mocks = Record<string, (input: any) => unknown>;

/** Runs the real workflows on the real Temporal, with no ledger: each workflow has activities of the test's making. */
export function useMockedActivities() {
  const taskQueue = unique('mocked');
  const byWorkflow = new Map<string, { mocks: Mocks; calls: [string, any][] }>();
  let client: Client;
  let stop: () => Promise<unknown>;

  const mocked = (name: string) => async (input: unknown) => {
    const { mocks, calls } = byWorkflow.get(activityInfo().workflowExecution!.workflowId)!;
    calls.push([name, input]);
    return (await mocks[name]?.(input)) ?? null;
  };

  beforeAll(async () => {
    const address = inject('servers').temporal;
    client = await connectTemporal({ address, namespace: 'default' });
    const connection = await NativeConnection.connect({ address });
    const real = createActivities({} as never);
    const workers = await Promise.all(
      Object.entries(taskQueues(taskQueue)).map(([kind, queue]) =>
        Worker.create({
          connection,
          taskQueue: queue,
          activities: Object.fromEntries(Object.keys(real[kind]).map((name) => [name, mocked(name)])),
          ...(kind === 'control' && { workflowBundle: { codePath: packagePath('dist/workflow-bundle.js') } }),
        }),
      ),
    );
    const running = Promise.all(workers.map((worker) => worker.run()));
    stop = async () => {
      for (const worker of workers) worker.shutdown();
      await running;
      await Promise.all([connection.close(), client.connection.close()]);
    };
  });
  afterAll(() => stop());

  /** Gives a workflow id these activities. Any other resolves to null. */
  function prepare(mocks: Mocks) {
    const [workflowId, calls] = [unique('mocked'), [] as [string, any][]];
    byWorkflow.set(workflowId, { mocks, calls });
    const inputsOf = (name: string) => calls.filter(([one]) => one === name).map(([, input]) => input);
    return { start: { workflowId, taskQueue, args: [{}] }, names: () => calls.map(([name]) => name), inputsOf };
  }

  return {
    prepare,
    handleOf: (id: string) => client.workflow.getHandle(id),
    async start(type: string, mocks: Mocks) {
      const prepared = prepare(mocks);
      return { ...prepared, handle: await client.workflow.start(type, prepared.start) };
    },
  };
}
