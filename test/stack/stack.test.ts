import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { once } from 'node:events';
import { appendFileSync, existsSync, readFileSync, statSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { connect, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { InputError } from '../../lib/common/errors.js';
import { lockFolder } from '../../stack/files.js';
import { holderOf } from '../../stack/processes.js';
import { peekStack, type Stack, stopStack } from '../../stack/stack.js';
import { gone, isRunning, kill, pidsOf, query, TestHome, withTemporal } from './support.js';

// Starting a stack is the slow part, so these tests share two, and run in order.
const mine = new TestHome();
const other = new TestHome();
let firstAnswers: Stack[];
let otherStack: Stack;

beforeAll(async () => {
  const commands = [other, mine, mine, mine, mine, mine].map((home) => home.ensureInCommand());
  await Promise.allSettled(commands);
  [otherStack, ...firstAnswers] = (await Promise.all(commands)) as [Stack, ...Stack[]];
  const stack = firstAnswers[0]!;
  await query(stack.postgres.url, "create table kept as select 'é' as text");
  await withTemporal(stack, ({ workflow }) => workflow.start('idle', { taskQueue: 'none', workflowId: 'kept' }));
});
afterAll(() => Promise.all([mine.remove(), other.remove()]));

async function keptData(stack: Stack): Promise<unknown[]> {
  const [row] = await query(stack.postgres.url, 'select text from kept');
  const { status } = await withTemporal(stack, ({ workflow }) => workflow.getHandle('kept').describe());
  return [row.text, status.name];
}

const KEPT = ['é', 'RUNNING'];
const addressesOf = (stack: Stack) => [stack.temporal.address, stack.ui.url, stack.postgres.url];

describe('starting', () => {
  test('commands that start at once get one stack', () => {
    for (const answer of firstAnswers) expect(answer).toEqual(firstAnswers[0]);
  });

  test("a thousand requests at once are all answered, and never fill the system's backlog of connections", async () => {
    const sockets: Socket[] = [];
    let mostUnanswered = 0;
    const onSocket = (message: unknown): void => {
      sockets.push((message as { socket: Socket }).socket);
      mostUnanswered = Math.max(mostUnanswered, sockets.filter(({ bytesRead }) => !bytesRead).length);
    };
    subscribe('net.client.socket', onSocket);
    onTestFinished(() => void unsubscribe('net.client.socket', onSocket));

    const answers = await Promise.all(Array.from({ length: 1000 }, () => mine.ensure()));

    for (const answer of answers) expect(answer).toEqual(firstAnswers[0]);
    expect(mostUnanswered).toBeGreaterThan(0);
    expect(mostUnanswered).toBeLessThan(128);
  });

  test('homes that start at once get a stack each', async () => {
    expect(new Set([...addressesOf(otherStack), ...addressesOf(firstAnswers[0]!)]).size).toBe(6);
    const described = withTemporal(otherStack, ({ workflow }) => workflow.getHandle('kept').describe());
    await expect(described).rejects.toThrow(/not found/);
  });

  test('Postgres is durable, on loopback alone, and behind a password', async () => {
    const { url } = (await mine.ensure()).postgres;
    const rows = await query(url, 'select name, setting from pg_settings');
    expect(Object.fromEntries(rows.map(({ name, setting }) => [name, setting]))).toMatchObject({
      listen_addresses: '127.0.0.1',
      unix_socket_directories: '',
      server_encoding: 'UTF8',
      fsync: 'on',
      max_connections: '200',
    });
    await expect(query(url.replace(/:\w+@/, ':wrong@'), 'select 1')).rejects.toThrow(/password authentication/);
  });

  test('Temporal has its UI, our search attributes and a long retention', async () => {
    const stack = await mine.ensure();
    expect((await fetch(stack.ui.url!)).status).toBe(200);
    await withTemporal(stack, async ({ connection }) => {
      const { config } = await connection.workflowService.describeNamespace({ namespace: 'default' });
      expect(Number(config?.workflowExecutionRetentionTtl?.seconds)).toBe(90 * 86_400);
      const { customAttributes } = await connection.operatorService.listSearchAttributes({ namespace: 'default' });
      expect(Object.keys(customAttributes).sort()).toEqual(['CountersignRubric', 'CountersignStatus']);
    });
  });

  test('the home is private, and the supervisor answers nobody without its token', async () => {
    expect(statSync(mine.home).mode & 0o067).toBe(0);
    const socket = connect(holderOf(lockFolder(mine.home))!.control!.port, '127.0.0.1');
    socket.write(`${JSON.stringify({ token: '0'.repeat(64), request: { kind: 'peek' } })}\n`);
    expect(await socket.toArray()).toEqual([]);
  });

  test('a command with another database than the running worker is refused', async () => {
    await expect(mine.ensure({ COUNTERSIGN_DATABASE_URL: otherStack.postgres.url })).rejects.toThrow(InputError);
  });

  test('a log that grows too long is cut', async () => {
    const log = join(mine.home, 'logs/worker.log');
    appendFileSync(log, 'a line\n'.repeat(1_000_000));
    await vi.waitUntil(() => statSync(log).size === 0, 10_000);
    expect(existsSync(`${log}.1`)).toBe(true);
  });
});

describe('after kill -9', () => {
  test.for(['postgres', 'temporal', 'worker'] as const)('%s comes back by itself, where it was', async (part) => {
    const before = await mine.ensure();
    await kill(before[part]!.pid!);
    // On a busy machine the supervisor may answer before it has heard of the death.
    const isNew = async () => (await mine.recovered())[part]!.pid !== before[part]!.pid;
    await vi.waitUntil(isNew, { timeout: 60_000 });
    const after = await mine.recovered();
    expect(after).toEqual({ ...before, [part]: { ...before[part], pid: after[part]!.pid } });
    expect(await keptData(after)).toEqual(KEPT);
  });

  test('of the supervisor, the next one adopts the parts and looks after them', async () => {
    const before = await mine.ensure();
    await kill(mine.supervisorPid());
    expect(await peekStack(mine.settings())).toBeNull();
    expect(await Promise.all([mine.ensureInCommand(), mine.ensure(), mine.ensure()])).toEqual([before, before, before]);
    await kill(before.postgres.pid!);
    expect(await keptData(await mine.recovered())).toEqual(KEPT);
  });

  test('of everything, any command brings it back, around a port that was taken meanwhile', async () => {
    const before = await mine.ensure();
    await kill(mine.supervisorPid(), ...pidsOf(before));
    const squatter = createServer((socket) => socket.destroy());
    onTestFinished(() => void squatter.close());
    // If a stack of another test got there first, the port is taken all the same.
    await once(squatter.listen(Number(before.temporal.address.split(':')[1]), '127.0.0.1'), 'listening').catch(
      () => {},
    );

    const after = await mine.ensure();
    expect(after.temporal.address).not.toBe(before.temporal.address);
    expect(after.postgres.url).toBe(before.postgres.url);
    expect(mine.workerSaw(after).COUNTERSIGN_TEMPORAL_ADDRESS).toBe(after.temporal.address);
    expect(await keptData(after)).toEqual(KEPT);
  });
});

describe('stopping', () => {
  test('ends the orphans of a killed supervisor', async () => {
    const stack = await mine.ensure();
    await kill(mine.supervisorPid());
    expect(await stopStack(mine.settings())).toBe(true);
    expect(pidsOf(stack).filter(isRunning)).toEqual([]);
    expect(await stopStack(mine.settings())).toBe(false);
  });

  test('ends a stack on an outside Postgres, which it neither started nor wrote down', async () => {
    const { url } = otherStack.postgres;
    const stack = await mine.ensure({ COUNTERSIGN_DATABASE_URL: url });
    expect(stack.postgres).toEqual({ url, pid: null });
    expect(mine.workerSaw(stack).COUNTERSIGN_DATABASE_URL).toBe(url);
    expect(readFileSync(join(mine.home, 'stack.json'), 'utf8')).not.toContain(new URL(url).password);

    const pids = [mine.supervisorPid(), ...pidsOf(stack)];
    expect(await stopStack(mine.settings())).toBe(true);
    expect(pids.filter(isRunning)).toEqual([]);
    expect(await peekStack(other.settings())).toEqual(otherStack);
  });

  test('a stack whose home is deleted ends by itself', async () => {
    const pids = [other.supervisorPid(), ...pidsOf(otherStack)];
    // From Node 24 on, rmSync stops in silence at a file that vanishes meanwhile.
    await rm(other.home, { recursive: true, maxRetries: 5 });
    await gone(...pids);
    expect(existsSync(other.home)).toBe(false);
  });
});
