import { folder } from './files.js';
import { latch } from './holds.js';
import { type TestStack, until } from './stack.js';

/**
 * A kill costs a heartbeat timeout, so several tests share one. Each sets its loop up, says when the loop is where the
 * kill should find it, and goes on once another worker, with an empty disk, has started. At most five tests run at once.
 */
export function sharedKill(stack: TestStack, tests: number) {
  const done = latch();
  let ready = 0;
  return async (isReady: () => unknown) => {
    await until(isReady);
    if (++ready === tests) {
      await stack.killWorker();
      await stack.startWorker({ COUNTERSIGN_HOME: folder() });
      done.open();
    }
    await done.opened;
  };
}
