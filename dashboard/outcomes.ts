import { InputError, messageOf } from '../lib/common/errors.js';
import type { Outcome } from './queries/views.js';

/** What an act has come to so far. A queued one says how to look again. */
export type Progress = Outcome & { again?: () => Promise<Progress> };

/**
 * What became of each act, by a key that the page chose. So a page can learn it where a reply was lost, and twenty acts
 * do not queue for a browser's six connections while a worker rules on the first.
 */
export class Outcomes {
  private readonly all = new Map<string, Progress>();

  /** Begins the act, unless its key is known: a browser repeats a request whose connection broke. */
  start(key: string, act: () => Promise<Progress>): void {
    if (this.all.has(key)) return;
    this.all.set(key, { state: 'sending' });
    act().then(
      (progress) => this.all.set(key, progress),
      (error: unknown) =>
        this.all.set(key, { state: error instanceof InputError ? 'invalid' : 'failed', text: messageOf(error) }),
    );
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
