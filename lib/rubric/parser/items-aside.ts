import { InputError } from '../../common/errors.js';
import { onThread } from '../../common/thread.js';
import { SHORT_CHARS } from '../../common/time-limit.js';
import { type Outline, parseItems } from './items.js';

type Input = Parameters<typeof parseItems>;

/** As `parseItems`, but a long text is read on a thread of its own, so that it holds up no loop. */
export async function parseItemsAside(...input: Input): Promise<Outline> {
  if (input[1].length <= SHORT_CHARS) return parseItems(...input);
  const read = await onThread<Outline | string>('lib/rubric/parser/items-aside.js', 'outlineOrRefusal', input);
  if (typeof read === 'string') throw new InputError(read);
  return read;
}

/** An error would lose its class on the way from that thread. */
export function outlineOrRefusal(input: Input): Outline | string {
  try {
    return parseItems(...input);
  } catch (error) {
    if (error instanceof InputError) return error.message;
    throw error;
  }
}
