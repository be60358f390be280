import { readSettings } from '../stack/settings.js';
import { stopStack } from '../stack/stack.js';

/** Stops the local stack, and says whether any of it ran. Open loops go on when it is next started. */
export function down(env: NodeJS.ProcessEnv): Promise<boolean> {
  return stopStack(readSettings(env));
}
