import type { Claim } from './verdict.js';

// What a proof's exit codes show.

/** The exit code that stands for a timeout, as with the program `timeout`. */
export const TIMED_OUT = 124;
/** The shell's own code for what it cannot run. It stands for a syntax error too. */
export const CANNOT_RUN = 126;
export const NOT_FOUND = 127;
/** A script that ends so on both trees has never reached the code. */
const NEVER_RAN = [TIMED_OUT, CANNOT_RUN, NOT_FOUND];

export function isProven({ proven }: Pick<Claim, 'proven'>): boolean {
  if (!proven || proven.draft === 0) return false;
  return !(proven.draft === proven.base && NEVER_RAN.includes(proven.draft));
}

/** Whether its proof was run, and did not show the fault. */
export function isUnproven(opinion: Claim): boolean {
  return opinion.proven !== undefined && !isProven(opinion);
}

/** What came of a proof, in a few words. Null where none was run. */
export function proofText({ proven }: Pick<Claim, 'proven'>): string | null {
  if (!proven) return null;
  if (!isProven({ proven })) return 'not proven: its script shows no fault';
  // A proof of new code fails on the base too, for want of that code. So that says nothing of the fault's age.
  return proven.base === 0 ? 'proven, a regression' : 'proven';
}
