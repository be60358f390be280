import { AsyncLocalStorage } from 'node:async_hooks';
import { inject, type TestContext } from 'vitest';
import type { ProgramName } from './programs/list.js';

export const runningTest = new AsyncLocalStorage<TestContext>();

export function pathOf(name: ProgramName): string | null {
  return inject('programs')[name];
}

/** Ends the running test as not run, where a program could not be had. The run's closing lines then name it. */
export function need(name: ProgramName): string {
  const path = pathOf(name);
  if (path) return path;
  runningTest.getStore()?.skip(`needs ${name}`);
  throw new Error(`This needs ${name}.`);
}
