import { LIMITS, MIB } from './limits.js';
import { packagePath } from './package.js';

/**
 * Calls an export of one of our modules on a thread of its own, since all loops of a worker share one event loop.
 * `signal` stops it wherever it is. What goes in and comes out is plain data.
 */
export async function onThread<T>(module: string, name: string, input: unknown, signal?: AbortSignal): Promise<T> {
  const { Tinypool } = await import('tinypool');
  signal?.throwIfAborted();
  const resourceLimits = { maxOldGenerationSizeMb: LIMITS.readBytes / MIB };
  const thread = new Tinypool({ filename: packagePath('dist', module), minThreads: 0, maxThreads: 1, resourceLimits });
  try {
    return (await thread.run(input, { name, signal })) as T;
  } finally {
    await thread.destroy();
  }
}
