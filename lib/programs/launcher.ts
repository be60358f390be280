import { type ChildProcess, fork, type ForkOptions } from 'node:child_process';
import { packagePath } from '../package.js';
import { type Exit, type Program, type Running, spawnProgram } from './spawn.js';

/** With no program, it stops the one of that id. */
export interface Order {
  id: number;
  program?: Program;
}

export type Report = { id: number } & ({ exit: Exit } | { error: { message: string; code: string | undefined } });

const STAY_SMALL = ['--max-semi-space-size=1', '--no-opt', '--single-threaded-gc'];

/**
 * A small process that starts programs for a large one. Node starts a program by copying its own memory map, which
 * from a worker costs several times as much as a run of git does.
 */
class Launcher {
  private child: ChildProcess | null = null;
  private readonly waiting = new Map<number, (report: Report) => void>();
  private lastId = 0;

  start(program: Program): Running {
    const child = (this.child ??= this.open());
    const id = ++this.lastId;
    // Where it has gone, `lost` fails all that waits.
    const send = (order: Order): void => {
      if (child.connected) child.send(order, () => undefined);
    };
    const exit = new Promise<Exit>((resolve, reject) => {
      this.waiting.set(id, (report) => {
        if ('exit' in report) resolve(report.exit);
        else reject(Object.assign(new Error(report.error.message), { code: report.error.code }));
      });
    });
    this.stayAliveWhileWaiting();
    send({ id, program });
    return { exit, stop: () => send({ id }) };
  }

  private open(): ChildProcess {
    const options = {
      execArgv: STAY_SMALL,
      env: { ...process.env, NODE_OPTIONS: '' },
      serialization: 'advanced',
      stdio: 'ignore',
    } satisfies ForkOptions;
    const child = fork(packagePath('dist/lib/programs/launcher-main.js'), options);
    const lost = (): void => {
      if (this.child !== child) return;
      this.child = null;
      const error = { message: 'The process that starts programs was killed.', code: undefined };
      for (const id of this.waiting.keys()) this.settle({ id, error });
    };
    return child
      .on('message', (report: Report) => this.settle(report))
      .on('disconnect', lost)
      .on('error', lost);
  }

  private settle(report: Report): void {
    this.waiting.get(report.id)?.(report);
    this.waiting.delete(report.id);
    this.stayAliveWhileWaiting();
  }

  private stayAliveWhileWaiting(): void {
    this.child?.unref();
    if (this.waiting.size > 0) this.child?.channel?.ref();
    else this.child?.channel?.unref();
  }
}

let launcher: Launcher | undefined;

/** For a process that is large, and lives long. */
export function useLauncher(): void {
  launcher ??= new Launcher();
}

export function startProgram(program: Program): Running {
  return launcher ? launcher.start(program) : spawnProgram(program);
}
