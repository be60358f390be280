import { codeOf, StepError } from '../../common/errors.js';
import { LIMITS, MIB } from '../../common/limits.js';
import { formatDuration } from '../../common/text.js';
import { onThread } from '../../common/thread.js';
import type * as readers from './readers.js';

type Readers = typeof readers;

const SUBJECTS = { readReport: "A check's report", lastMatch: "A check's output, under its `metric` pattern," };

/**
 * Reads on a thread of its own. A worker's check slots bound those threads.
 * Past a limit the loop waits for a person: what was not read is neither a pass nor a failure.
 */
export async function readAside<Name extends keyof Readers>(
  name: Name,
  input: Parameters<Readers[Name]>[0],
  signal?: AbortSignal,
  timeoutMs: number = LIMITS.readMs,
): Promise<ReturnType<Readers[Name]>> {
  const timeout = AbortSignal.timeout(timeoutMs);
  try {
    return await onThread(
      'lib/judging/gate/readers.js',
      name,
      input,
      AbortSignal.any(signal ? [signal, timeout] : [timeout]),
    );
  } catch (error) {
    signal?.throwIfAborted();
    if (!timeout.aborted && codeOf(error) !== 'ERR_WORKER_OUT_OF_MEMORY') throw error;
    const limit = timeout.aborted ? formatDuration(timeoutMs) : `${LIMITS.readBytes / MIB} MiB of memory`;
    throw new StepError({ kind: 'person' }, `${SUBJECTS[name]} takes more than ${limit} to read.`);
  }
}
