#!/usr/bin/env node
import { CommanderError } from '@commander-js/extra-typings';
import { InputError, messageOf, ServiceError } from '../lib/common/errors.js';
import { printable } from '../lib/common/text.js';
import { EXIT } from './exit.js';
import { createProgram } from './program.js';

// A reader such as `head` may stop early.
process.stdout.on('error', () => process.exit(process.exitCode));
try {
  await createProgram().parseAsync();
} catch (error) {
  process.exitCode = report(error);
}

/** The one place where errors are printed. */
function report(error: unknown): number {
  if (error instanceof CommanderError && error.exitCode === 0) return EXIT.ok;
  const isInput = error instanceof InputError || error instanceof CommanderError;
  const message = messageOf(error).replace(/^error: /, '');
  const isExpected = isInput || error instanceof ServiceError;
  // Commander has printed its own.
  if (!(error instanceof CommanderError)) {
    process.stderr.write(
      `error: ${printable(!isExpected && error instanceof Error ? (error.stack ?? message) : message)}\n`,
    );
  }
  if (process.argv.includes('--json')) process.stdout.write(`${JSON.stringify({ error: message })}\n`);
  return isInput ? EXIT.badInput : EXIT.failed;
}
