import { setTimeout as sleep } from 'node:timers/promises';
import { InputError, messageOf } from '../lib/common/errors.js';
import type { Outcome } from './queries/views.js';

/** What an act has come to so far. A queued one says how to look again. */
export type Progress = Outcome & { again?: () => Promise<Progress> };

/** A browser has six connections, which twenty acts and the page's own updates have to share. */
const REPLY_MS = 1000;

/** What became of each act, by a key that the page chose. So a page can learn it later, also where a reply was lost. */
export class Outcomes {
  private readonly all = new Map<string, Progress>();

  /** Does the act, unless its key is known: a browser repeats a request whose connection broke. */
  async start(key: string, act: () => Promise<Progress>): Promise<Outcome> {
    if (!this.all.has(key)) {
      this.all.set(key, { state: 'sending' });
      const acting = act()
        .catch((error: unknown): Progress => {
          return { state: error instanceof InputError ? 'invalid' : 'failed', text: messageOf(error) };
        })
        .then((progress) => this.all.set(key, progress));
      await Promise.race([acting, sleep(REPLY_MS, null, { ref: false })]);
    }
    return this.of(key);
  }

  async of(key: string): Promise<Outcome> {
    const known = this.all.get(key);
    // Once the page has been told that an act never came, it must not be done after all.
    if (!known) this.all.set(key, { state: 'unsent' });
    if (known?.again) this.all.set(key, await known.again());
    const { again: _again, ...outcome } = this.all.get(key) ?? { state: 'unsent' };
    return outcome;
  }
}
