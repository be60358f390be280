// The supervisor's process, one for each home: `HOME`. Commands start it detached, with its log as standard error.
import { messageOf } from '../lib/common/errors.js';
import { serveControl } from './control.js';
import { lockFolder, note, trimLogs } from './files.js';
import { tryLock } from './processes.js';
import { Supervisor } from './supervisor.js';

const TEND_EVERY_MS = 250;

const [home] = process.argv.slice(2);
if (!home) throw new Error('Usage: supervisor-main.js HOME');

// Nobody knows the token before the lock publishes it, so no request can come before `supervisor` is there.
const control = await serveControl((request, progress) => supervisor.answer(request, progress));
const lock = tryLock(lockFolder(home), control);
if (!lock) process.exit(0);

const supervisor: Supervisor = new Supervisor(home, lock);
let isStopping = false;
note(`supervisor started, pid ${process.pid}`);

// A full disk must not end the supervisor for want of a log line.
process.stderr.on('error', () => {});
for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => void stop(signal));
setInterval(() => {
  try {
    if (!lock.isHeld()) return void stop('the home was deleted');
    supervisor.restartDeadParts();
    trimLogs(home);
  } catch (error) {
    note(messageOf(error));
  }
}, TEND_EVERY_MS);

async function stop(reason: string): Promise<void> {
  if (isStopping) return;
  isStopping = true;
  note(`stopping: ${reason}`);
  await supervisor.stop();
  process.exit(0);
}
