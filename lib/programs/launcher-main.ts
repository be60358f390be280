// The launcher's process. It loads nothing else, so that it stays small.
import { codeOf, messageOf } from '../common/errors.js';
import type { Order, Report } from './launcher.js';
import { type Program, type Running, spawnProgram } from './spawn.js';

const running = new Map<number, Running>();
const report = (message: Report): void => void process.send?.(message, () => undefined);

async function run(id: number, program: Program): Promise<void> {
  try {
    const started = spawnProgram(program);
    running.set(id, started);
    report({ id, exit: await started.exit });
  } catch (error) {
    report({ id, error: { message: messageOf(error), code: codeOf(error) } });
  } finally {
    running.delete(id);
  }
}

process.on('message', ({ id, program }: Order) => (program ? void run(id, program) : running.get(id)?.stop()));

// A worker that is draining still needs it, so it ends only with its parent.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => undefined);
process.on('disconnect', () => {
  for (const { stop } of running.values()) stop();
  process.exit();
});
