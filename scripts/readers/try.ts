import { LIMITS } from '../../lib/common/limits.js';
import { READERS } from './readers.js';

/** Of the processor's time, so that a busy machine fails nothing. */
const CAP_MS = 2000;

/** Runs on the fuzzer's thread. Says what went wrong, or null. */
export default async function faultOf({ name, text }: { name: string; text: string }): Promise<string | null> {
  const reader = READERS.find((one) => one.name === name)!;
  const before = process.cpuUsage();
  try {
    await reader.read(text);
  } catch (error) {
    const isRefusal = error instanceof Error && ['Error', 'InputError', 'StepError'].includes(error.name);
    if (!reader.refuses || !isRefusal) return `it threw ${error instanceof Error ? error.stack : String(error)}`;
  }
  const { user, system } = process.cpuUsage(before);
  const ms = Math.round((user + system) / 1000);
  return ms > CAP_MS + (reader.isTimed ? 3 * LIMITS.parseMs : 0) ? `it took ${ms} ms` : null;
}
