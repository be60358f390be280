import type { ConnectOptions, Countersign } from './api.js';
import { Connection } from './connection.js';
import { libraryOf } from './library.js';

export { InputError, ServiceError } from '../lib/common/errors.js';
export type { LoopResult } from '../workflows/loop/terms.js';
export type { LoopEvent } from '../lib/views/loop.js';
export type { Landing } from '../lib/views/landing.js';
export type { Act, Loop, LoopSummary, Round } from '../lib/views/loop.js';
export type { ContinueOptions, LandOptions, ReviewOptions, StartOptions } from '../lib/spec/spec.js';
export type { ActOptions, ConnectOptions, Countersign, ListOptions, LoopHandle, RubricHandle } from './api.js';

/** Reads the settings. The local stack is started by the first call that needs it. */
export async function connect(options: ConnectOptions = {}): Promise<Countersign> {
  return libraryOf(new Connection(options));
}
