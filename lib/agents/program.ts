import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { isAbsolute } from 'node:path';
import * as z from 'zod';
import { codeOf, messageOf, StepError } from '../common/errors.js';
import { LIMITS } from '../common/limits.js';
import { clip, shellQuote } from '../common/text.js';
import type { CommandResult } from '../workspace/sandbox/command.js';
import type { WriteResult } from './agent.js';
import type { AgentEntry, Program } from './registry.js';

const EXIT_NOT_FOUND = new Set<number | null>([126, 127]);

/** The registry's entry for an agent that is a program of its own. */
type ProgramEntry = AgentEntry & { program: Program };

export function homeOf(env: NodeJS.ProcessEnv): string {
  return env.HOME ?? homedir();
}

/** The variables of `env` that decide which program runs, and as whom. */
export function variablesOf(env: NodeJS.ProcessEnv, names: RegExp): Record<string, string> {
  const named = Object.entries(env).flatMap(([name, value]) =>
    value !== undefined && names.test(name) ? [[name, value] as const] : [],
  );
  // A relative folder would be looked up in the workspace.
  const folders = (env.PATH ?? '').split(':').filter((folder) => isAbsolute(folder));
  return { ...Object.fromEntries(named), HOME: homeOf(env), PATH: folders.join(':') };
}

/** A script that starts the program. It first unsets the provider's inherited variables, except those in `given`. */
export function shellFor({ program, prefixes }: ProgramEntry, args: string[], given: Record<string, string>): string {
  return [
    `for name in ${prefixes.map((prefix) => `\${!${prefix}@}`).join(' ')}; do`,
    `  case "$name" in ${Object.keys(given).join('|')}) ;; *) unset "$name" ;; esac`,
    'done',
    `exec ${program.command} ${args.map(shellQuote).join(' ')}`,
  ].join('\n');
}

/** The part of a user's settings file that `shape` describes. A missing file sets nothing. */
export async function readSettings<T>(
  { title }: Program,
  file: string,
  parse: (text: string) => unknown,
  shape: z.ZodType<T>,
): Promise<T> {
  try {
    const text = await readFile(file, 'utf8');
    return shape.parse(text.trim() === '' ? {} : parse(text));
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return shape.parse({});
    // Keep only the start of the message. The rest quotes the file, which may hold a key.
    const [fault] = messageOf(error).split(/\n|, (?:\.\.\.)?"/);
    const detail = error instanceof z.ZodError ? z.prettifyError(error) : fault;
    throw new StepError({ kind: 'person' }, `${title}'s settings cannot be read. Mend ${file}.`, detail);
  }
}

/** Why a program ended without reporting a result. */
export function failureToRun({ title, command, version }: Program, { exitCode, output }: CommandResult): StepError {
  const detail = clip(output, LIMITS.feedbackChars);
  if (EXIT_NOT_FOUND.has(exitCode)) {
    const message = `${title} is not installed, or \`${command}\` is not on the worker's PATH.`;
    return new StepError({ kind: 'person' }, message, detail);
  }
  if (/^error: (unknown option|unexpected argument)/m.test(output)) {
    const message = `This ${title} lacks an option that is needed. Update it to ${version} or later.`;
    return new StepError({ kind: 'person' }, message, detail);
  }
  return new StepError({ kind: 'retry' }, `${title} stopped without a result.`, detail);
}

/** For a judge or a planner that stopped before it answered. */
export function failureToAnswer({ title }: Program, ending: WriteResult['ending']): StepError {
  const limit = ending === 'timeout' ? '--step-timeout' : 'its turns';
  return new StepError({ kind: 'retry' }, `${title} did not answer within ${limit}.`);
}

/** Parses one line of a program's event stream. Undefined if it does not match `shape`. */
export function eventIn<T>(line: string, shape: z.ZodType<T>): T | undefined {
  try {
    return shape.safeParse(JSON.parse(line)).data;
  } catch {
    return undefined;
  }
}
