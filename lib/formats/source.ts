import { InputError } from '../common/errors.js';
import type { Fault, Path } from './fields.js';

export interface Problem {
  line: number;
  text: string;
}

/** Something valid that may not be what its author meant. `isOmission` marks one that could let a bad draft pass. */
export interface Doubt extends Problem {
  isOmission?: boolean;
}

const MAX_PROBLEMS = 100;

/** One error for all of a file's problems, in the order of its lines. */
export function refusal(label: string, problems: Problem[]): InputError {
  const sorted = problems.toSorted((a, b) => a.line - b.line);
  const lines = [...new Set(sorted.map(({ line, text }) => `${label}:${line}: ${text}`))];
  const rest = lines.length > MAX_PROBLEMS ? [`${label}: and ${lines.length - MAX_PROBLEMS} more problems`] : [];
  return new InputError([...lines.slice(0, MAX_PROBLEMS), ...rest].join('\n'));
}

/** As `refusal`, for faults at keys. `lineOf` finds a key's line. */
export function refusalAtKeys(label: string, faults: Fault[], lineOf: (path: Path) => number): InputError {
  const problems = faults.map(({ path, text }) => ({ line: lineOf(path), text }));
  return refusal(label, problems);
}

/** UTF-8 as text, with LF line endings and no byte-order mark. */
export function decodeText(label: string, bytes: Uint8Array): string {
  let text: string;
  try {
    text = new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new InputError(`${label}: this is not UTF-8 text. Save the file as UTF-8.`);
  }
  if (text.includes('\0')) throw new InputError(`${label}: this holds a NUL byte. Save the file as UTF-8 text.`);
  return text.replace(/\r\n?/g, '\n');
}
