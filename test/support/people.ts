import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { folder } from './files.js';
import { need } from './needs.js';
import type { TestStack } from './stack.js';

/** A new SSH key: its private file, and its public half as a rubric lists it. */
export function newKey(passphrase = '') {
  const file = join(folder(), 'id');
  execFileSync(need('ssh-keygen'), ['-q', '-t', 'ed25519', '-N', passphrase, '-C', 'a comment', '-f', file]);
  return { file, key: readFileSync(`${file}.pub`, 'utf8').trim() };
}

/** Signs as docs/owners.md tells users to, with no code of the product's. */
export function signByHand(keyFile: string, ...fields: (string | null)[]): string {
  const input = `${JSON.stringify(['countersign-act/1', ...fields])}\n`;
  return execFileSync('ssh-keygen', ['-q', '-Y', 'sign', '-n', 'countersign', '-f', keyFile], { input }).toString();
}

/** Sends a raw signal, as the Temporal UI would, and gives the act as the ledger then has it. */
export async function rawSignal(stack: TestStack, id: string, name: string, ...payload: unknown[]) {
  const before = (await stack.countersign.get(id).status()).acts.length;
  await stack.temporal.workflow.getHandle(id).signal(name, ...payload);
  const loop = await stack.when(id, ({ acts }) => acts.length > before && acts.at(-1)!.accepted !== null);
  return loop.acts.at(-1)!;
}

/** The same, with the loop's ticket in a payload that has fields. */
export async function signal(stack: TestStack, id: string, name: string, ...payload: any[]) {
  const { ticket } = await stack.countersign.get(id).status();
  const withTicket = payload.map((one) => (one?.constructor === Object ? { ticket, ...one } : one));
  return rawSignal(stack, id, name, ...withTicket);
}
