import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, visit } from 'yaml';
import { InputError, messageOf } from '../../common/errors.js';
import { LIMITS } from '../../common/limits.js';
import { withinLimits } from '../../common/time-limit.js';
import { parseYaml } from '../../common/yaml.js';
import type { Fault, Path } from './fields.js';
import { type Found, pastedMarks } from './pasted.js';

// Reads a user's YAML file, and reports its problems by line.

export interface Yaml {
  value: unknown;
  /** The line of a key or list entry or, where it is not written out, of the nearest thing around it. */
  lineOf: (path: Path) => number;
  /** What is valid, yet unlikely to be what was meant. */
  doubts: Doubt[];
}

const QUOTE = 'Put the value in quotes.';

const COMMAND_KEYS = ['run', 'setup', 'checks', 'check', 'evidence'];
const JOINED_COMMANDS =
  'YAML joins these lines into one command. If each is a command, put "|" after the key. If they are one, put it on one line.';
const PATH_KEYS = ['protect', 'writable', 'copy', 'files', 'mount', 'unprotect', 'allow'];
const JOINED_PATHS = 'these lines are read as one path. If each is a path, put "- " before each.';

const COMMA_IN_PATH = 'this entry is read as one path, with its comma. Give each path a line, or else quote it.';

/** Room for each loop of the largest batch to use a few anchors, and none for an alias bomb. */
const MAX_ALIASES = 50_000;

/** Under `textKeys` a value is taken as it is spelled: `run: true` is a command, and `base: 0123456` a commit. */
export function readYaml(label: string, source: string, textKeys: string[]): Yaml {
  // A batch may be many times as long as a rubric.
  const limitMs = LIMITS.parseMs * (Math.floor(source.length / LIMITS.rubricBytes) + 1);
  return withinLimits('YAML', () => yamlOf(label, source, textKeys), pastLimit(label), limitMs);
}

function yamlOf(label: string, source: string, textKeys: string[]): Yaml {
  const lineCounter = new LineCounter();
  const document = parseYaml(source, { lineCounter, merge: true, prettyErrors: false, logLevel: 'error' });
  const lineAt = (offset: number): number => Math.max(1, lineCounter.linePos(offset).line);

  // These cause syntax errors that would not name them.
  const pasted = pastedMarks(document, source).map(({ offset, text }) => ({ line: lineAt(offset), text }));
  if (pasted.length > 0) throw refusal(label, pasted);

  // Report only the first syntax error, which causes most of the others, and all duplicate keys.
  const errors = document.errors.filter((error, i) => i === 0 || error.code === 'DUPLICATE_KEY');
  const faults = errors.map(({ code, message, pos: [offset] }) => ({
    offset,
    text: syntaxProblem(code, message, source.slice(offset, offset + 80)),
  }));
  const problems = (faults.length > 0 ? faults : traps(document)).map(({ offset, text }) => ({
    line: lineAt(offset),
    text,
  }));
  if (problems.length > 0) throw refusal(label, problems);

  keepSpelling(document, textKeys);
  try {
    const value: unknown = document.toJS({ maxAliasCount: MAX_ALIASES });
    const doubts = joinedLines(document, source).map(({ offset, text }) => ({
      line: lineAt(offset),
      text,
      isOmission: true,
    }));
    return { value, doubts, lineOf: (path) => lineAt(offsetOf(document, path)) };
  } catch (error) {
    throw refusal(label, [{ line: 1, text: `its anchors cannot be resolved: ${messageOf(error)}.` }]);
  }
}

/** Refuses a file that is too deep or too slow to read. */
export function pastLimit(label: string): (limit: string) => never {
  return (limit) => {
    throw new InputError(`${label}: ${limit}. Make it simpler.`);
  };
}

function syntaxProblem(code: string, message: string, ahead: string): string {
  if (code === 'DUPLICATE_KEY') return `the key "${/[^\s:"']+/.exec(ahead)?.[0]}" is given twice. Keep one.`;
  if (code === 'MULTIPLE_DOCS') return 'a second YAML document starts here. Remove the "---".';
  if (code === 'TAB_AS_INDENT') return 'YAML cannot be indented with tabs. Use spaces.';
  return `not valid YAML: ${message}. Check the indentation, and quote any value that holds ": " or a bracket.`;
}

/** Valid YAML that would silently lose a part of what was typed. */
function traps(document: Document): Found[] {
  const found: Found[] = [];
  const anchors = new Set<string>();
  visit(document, {
    Alias(_key, { source, range }) {
      if (anchors.has(source)) return;
      found.push({ offset: range?.[0] ?? 0, text: `YAML reads "*${source}" as an alias with no anchor. ${QUOTE}` });
    },
    Value(_key, node) {
      const offset = node.range?.[0] ?? 0;
      if (node.anchor) anchors.add(node.anchor);
      if (node.tag?.startsWith('!')) found.push({ offset, text: `YAML reads "${node.tag}" as a tag. ${QUOTE}` });
      if (isScalar(node) && node.type === 'PLAIN' && typeof node.value === 'string' && /^\d/.test(node.comment ?? '')) {
        found.push({ offset, text: `YAML reads "#${node.comment?.split(/\s/)[0]}" as a comment. ${QUOTE}` });
      }
    },
  });
  return found;
}

/** Finds commands or paths on several lines that YAML joins into one, probably by accident. */
function joinedLines(document: Document, source: string): Found[] {
  const found: Found[] = [];
  visit(document, {
    Pair(_key, { key, value }) {
      const name = isScalar(key) ? String(key.value) : '';
      for (const node of isSeq(value) ? value.items : [value]) {
        if (!isScalar(node) || !node.range) continue;
        const [offset, end] = node.range;
        const written = source.slice(offset, end).replace(/^[>|].*\n/, '');
        const isFolded = node.type !== 'BLOCK_LITERAL' && /[^\s&|;\\(][ \t]*\n\s*[\w.]/.test(written);
        if (COMMAND_KEYS.includes(name) && isFolded) found.push({ offset, text: JOINED_COMMANDS });
        if (PATH_KEYS.includes(name) && /[^\s,][ \t]*\n\s*\S/.test(written)) found.push({ offset, text: JOINED_PATHS });
        const hasComma = isSeq(value) && node.type === 'PLAIN' && /,(\s|$)(?![^{]*\})/.test(written);
        if (PATH_KEYS.includes(name) && hasComma) found.push({ offset, text: COMMA_IN_PATH });
      }
    },
  });
  return found;
}

function keepSpelling(document: Document, textKeys: string[]): void {
  visit(document, {
    Pair(_key, { key, value }) {
      if (!isScalar(key) || !textKeys.includes(String(key.value))) return;
      for (const node of isSeq(value) ? value.items : [value]) {
        if (isScalar(node) && ['boolean', 'number'].includes(typeof node.value)) node.value = node.source;
      }
    },
  });
}

function offsetOf(document: Document, path: Path): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const step of path) {
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && String(key.value) === step) : undefined;
    const start = isSeq(node) ? node.items[Number(step)] : pair?.key;
    if (!isNode(start)) break;
    offset = start.range?.[0] ?? offset;
    node = pair ? pair.value : start;
  }
  return offset;
}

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
