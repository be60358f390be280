import { codeOf, StepError } from '../../common/errors.js';
import { LIMITS, MIB } from '../../common/limits.js';
import { packagePath } from '../../common/package.js';
import { formatDuration } from '../../common/text.js';
import type * as readers from './readers.js';

type Readers = typeof readers;

const SUBJECTS = { readReport: "A check's report", lastMatch: "A check's output, under its `metric` pattern," };

/**
 * Reads on a thread of its own, since all loops of a worker share one event loop. Its check slots bound the threads.
 * Past a limit the loop waits for a person: what was not read is neither a pass nor a failure.
 */
export async function readAside<Name extends keyof Readers>(
  name: Name,
  input: Parameters<Readers[Name]>[0],
  signal?: AbortSignal,
  timeoutMs: number = LIMITS.readMs,
): Promise<ReturnType<Readers[Name]>> {
  const { Tinypool } = await import('tinypool');
  signal?.throwIfAborted();
  const filename = packagePath('dist/lib/judging/gate/readers.js');
  const resourceLimits = { maxOldGenerationSizeMb: LIMITS.readBytes / MIB };
  const thread = new Tinypool({ filename, minThreads: 0, maxThreads: 1, resourceLimits });
  const timeout = AbortSignal.timeout(timeoutMs);
  try {
    const stop = AbortSignal.any(signal ? [signal, timeout] : [timeout]);
    return (await thread.run(input, { name, signal: stop })) as ReturnType<Readers[Name]>;
  } catch (error) {
    signal?.throwIfAborted();
    if (!timeout.aborted && codeOf(error) !== 'ERR_WORKER_OUT_OF_MEMORY') throw error;
    const limit = timeout.aborted ? formatDuration(timeoutMs) : `${LIMITS.readBytes / MIB} MiB of memory`;
    throw new StepError({ kind: 'person' }, `${SUBJECTS[name]} takes more than ${limit} to read.`);
  } finally {
    await thread.destroy();
  }
}
