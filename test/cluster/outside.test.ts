import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import type { Connection } from '@temporalio/client';
import { describe, expect, inject, test, type TestContext } from 'vitest';
import { answerRepository, folder, SOLVE, writerOf } from '../support/files.js';
import { CLI, unique, until, useStack } from '../support/stack.js';
import { certificates, type Demands, SERVER_NAME, startTlsProxy } from './tls-proxy.js';

const stack = useStack();
const file = certificates();
const TRUST = { TEMPORAL_TLS_SERVER_CA_CERT_PATH: file('ca.crt'), TEMPORAL_TLS_SERVER_NAME: SERVER_NAME };

const run = (env: NodeJS.ProcessEnv, ...more: string[]) =>
  stack.cli(['run', 'Make the answer 42', '--writer', writerOf(SOLVE), '--json', ...more], answerRepository(), env);

/** `countersign worker`, until the test ends. Gives what it has logged so far. */
async function startWorker({ onTestFinished }: TestContext, env: NodeJS.ProcessEnv, ...args: string[]) {
  const worker = spawn(process.execPath, [CLI, 'worker', ...args], {
    env: { ...stack.env, COUNTERSIGN_HOME: folder(), ...env },
  });
  onTestFinished(() => stack.killWorker('SIGKILL', worker));
  let log = '';
  worker.stderr.on('data', (chunk) => (log += chunk));
  await until(() => log.includes('The worker is running') || worker.exitCode !== null);
  if (worker.exitCode !== null) throw new Error(`The worker did not start: ${log}`);
  return { worker, log: () => log };
}

/** A loopback port on which nothing but this listens, and that hangs up on every caller. */
async function deadEnd() {
  const server = createServer((socket) => socket.resetAndDestroy());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { address: `127.0.0.1:${(server.address() as AddressInfo).port}`, close: () => void server.close() };
}

async function behindTls({ onTestFinished }: TestContext, demands: Demands) {
  const proxy = await startTlsProxy(inject('servers').temporal, file, demands);
  onTestFinished(() => proxy.close());
  return { COUNTERSIGN_TEMPORAL_ADDRESS: proxy.address, COUNTERSIGN_TASK_QUEUE: unique('queue') };
}

// One at a time: each starts several processes, and a client gives a server only seconds to answer.
describe('an outside Temporal', () => {
  test('is reached over TLS with an API key, which is never logged', async (context) => {
    const apiKey = unique('dummy-key');
    const env = { ...(await behindTls(context, { apiKey })), ...TRUST, TEMPORAL_API_KEY: apiKey };
    const { log } = await startWorker(context, { ...env, COUNTERSIGN_LOG_LEVEL: 'trace' });
    expect((await run(env)).json).toMatchObject({ status: 'approved' });
    expect(log()).not.toContain(apiKey);
    expect(await run({ ...env, TEMPORAL_API_KEY: 'another' })).toMatchObject({
      code: 4,
      stderr: expect.stringContaining(env.COUNTERSIGN_TEMPORAL_ADDRESS),
    });
  });

  test('is reached over mutual TLS, and not without the certificate or without trust in its own', async (context) => {
    const place = await behindTls(context, { clientCertificate: true });
    const pair = {
      TEMPORAL_TLS_CLIENT_CERT_PATH: file('client.crt'),
      TEMPORAL_TLS_CLIENT_KEY_PATH: file('client.key'),
    };
    const env = { ...place, ...TRUST, ...pair };
    await startWorker(context, env);
    const [whole, anonymous, untrusted] = await Promise.all([
      run(env),
      run({ ...place, ...TRUST }),
      run({ ...env, TEMPORAL_TLS_SERVER_CA_CERT_PATH: '' }),
    ]);
    expect(whole.json).toMatchObject({ status: 'approved' });
    expect([anonymous.code, untrusted.code]).toEqual([4, 4]);
  });

  test('runs a loop in a namespace that lacks our search attributes, and lets nobody add them', async (context) => {
    const namespace = unique('bare');
    const { workflowService, operatorService } = stack.temporal.connection as Connection;
    await workflowService.registerNamespace({
      namespace,
      workflowExecutionRetentionPeriod: { seconds: 86_400 as any },
    });
    await until(() => workflowService.countWorkflowExecutions({ namespace }).catch(() => null));
    // A ledger belongs to one namespace.
    const database = namespace.replace('-', '_');
    await stack.sql(`CREATE DATABASE ${database}`);
    const ledger = Object.assign(new URL(inject('servers').postgres), { pathname: database }).href;
    const env = {
      ...(await behindTls(context, {})),
      ...TRUST,
      TEMPORAL_NAMESPACE: namespace,
      COUNTERSIGN_DATABASE_URL: ledger,
    };

    await startWorker(context, env);
    expect((await run(env, '--ship-it', 'required')).json).toMatchObject({ status: 'waiting', reason: 'ship' });
    expect((await operatorService.listSearchAttributes({ namespace })).customAttributes).toEqual({});
  });

  test.for([
    ['Temporal', (address: string) => ({ COUNTERSIGN_TEMPORAL_ADDRESS: address })],
    ['Postgres', (address: string) => ({ COUNTERSIGN_DATABASE_URL: `postgres://me:hunter2@${address}/ledger` })],
  ] as const)(
    'or its ledger out of reach makes `run`, `worker` and `doctor` exit 4: %s',
    async ([service, at], context) => {
      const { address, close } = await deadEnd();
      context.onTestFinished(close);
      const id = unique('never');
      for (const { code, stdout, stderr } of await Promise.all([
        run(at(address), '--id', id),
        stack.cli(['worker'], '/', at(address)),
        stack.cli(['doctor'], '/', at(address)),
      ])) {
        expect(stdout + stderr).toContain(`${service} cannot be reached`);
        expect(stdout + stderr).not.toContain('hunter2');
        expect(code).toBe(4);
      }
      expect(await stack.sql('SELECT 1 FROM loops WHERE id = $1', [id])).toEqual([]);
    },
  );
});

describe('`countersign worker`', () => {
  test('takes the loops that waited on its task queue, logs JSON, serves metrics and stops when asked', async (context) => {
    const queue = unique('queue');
    const { stderr, json: loop } = await run({ COUNTERSIGN_TASK_QUEUE: queue }, '--detach');
    expect(stderr).toContain(`No worker is running on the task queue "${queue}"`);

    const { address, close } = await deadEnd();
    close();
    const { worker, log } = await startWorker(
      context,
      {},
      '--task-queue',
      queue,
      '--metrics',
      address,
      '--max-checks',
      '3',
    );
    expect((await stack.countersign.get(loop.id).wait()).status).toBe('approved');
    expect((await run({ COUNTERSIGN_TASK_QUEUE: queue }, '--if-failing')).stderr).not.toContain('No worker');

    const metrics = await (await fetch(`http://${address}/metrics`)).text();
    expect(metrics).toMatch(/^temporal_workflow_completed\{.*workflow_type="reviewLoop"/m);
    expect(metrics).toMatch(/^temporal_activity_execution_latency_count\{.*activity_type="write"/m);
    expect(metrics).toMatch(new RegExp(`^temporal_worker_task_slots_used\\{.*task_queue="${queue}-checks"`, 'm'));
    expect(metrics).toMatch(
      new RegExp(`^temporal_activity_schedule_to_start_latency_count\\{.*task_queue="${queue}-agents"`, 'm'),
    );

    await stack.killWorker('SIGTERM', worker);
    expect(worker.exitCode).toBe(0);
    const entries = log()
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(entries).toContainEqual(expect.objectContaining({ level: 'info', taskQueue: queue, maxChecks: 3 }));
  });

  test('refuses a metrics address that is taken or malformed, and an unknown log level', async (context) => {
    const { address, close } = await deadEnd();
    context.onTestFinished(close);
    const settings = [
      { COUNTERSIGN_METRICS_ADDRESS: address },
      { COUNTERSIGN_METRICS_ADDRESS: '9464' },
      { COUNTERSIGN_LOG_LEVEL: 'loud' },
    ];
    for (const env of settings) {
      expect(await stack.cli(['worker'], '/', env)).toMatchObject({
        code: 2,
        stderr: expect.stringContaining(Object.values(env)[0]),
      });
    }
  });
});
