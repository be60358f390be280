import { posix } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import type { Nodes } from 'mdast';
import { isScalar, isSeq } from 'yaml';
import { isBinary } from '../../common/binary.js';
import { hashOf } from '../../common/hash.js';
import { parseMarkdown } from '../../common/markdown.js';
import { ancestors } from '../../common/paths.js';
import { SHORT_CHARS, withinLimits } from '../../common/time-limit.js';
import { parseYaml } from '../../common/yaml.js';
import { userMatcher } from '../../judging/paths/globs.js';
import { commaList } from '../../rubric/parser/fields.js';
import { type Base, linkInBase, textInBase } from '../git/base.js';

// What a base tells agents about its project. It is read from the base alone, so a draft cannot change it.

/** A file such as AGENTS.md. */
export interface Convention {
  path: string;
  text: string;
}

/** What Claude Code, Codex, Gemini CLI and opencode load in a folder. */
const NAMES = ['AGENTS.override.md', 'AGENTS.md', 'CLAUDE.md', '.claude/CLAUDE.md', 'CLAUDE.local.md', 'GEMINI.md'];
const RULES = '.claude/rules';
/** As deep as Claude Code follows imports. It also ends a cycle of links. */
const MAX_DEPTH = 5;

/** The conventions that hold in the folder of the work, and for these files. The outermost come first. */
export async function conventionsOf(base: Base, dir: string, paths: string[] = []): Promise<Convention[]> {
  const folders = new Set(['', ...[posix.join(dir, '_'), ...paths].flatMap(ancestors)]);
  const rules = [...base.files.keys()].filter((path) => path.includes(RULES));
  const found = new Map<string, string>();
  const load = async (name: string, depth: number): Promise<void> => {
    const path = resolveLinks(base, name);
    if (found.has(path) || depth > MAX_DEPTH) return;
    const text = textInBase(base, path).trim();
    if (text === '' || isBinary(path, Buffer.from(text))) return;
    found.set(path, text);
    for (const target of await importsOf(text)) await load(importedFile(base, path, target), depth + 1);
  };
  for (const folder of folders) {
    for (const name of NAMES) await load(posix.join(folder, name), 0);
    const prefix = `${resolveLinks(base, posix.join(folder, RULES))}/`;
    const candidates = prefix.endsWith(`${RULES}/`) ? rules : [...base.files.keys()];
    for (const rule of candidates.filter((path) => path.startsWith(prefix) && path.endsWith('.md')))
      if (appliesTo(textInBase(base, resolveLinks(base, rule)), folder, paths)) await load(rule, 0);
  }
  // Many a CLAUDE.md is a copy of AGENTS.md, or only points to it.
  const texts = new Set<string>();
  return [...found]
    .filter(([, text]) => !/^@\S+$/.test(text) && !texts.has(text) && texts.add(text))
    .map(([path, text]) => ({ path, text }));
}

/** The paths of the conventions that are not among these. */
export function otherConventions(base: Base, given: Convention[]): string[] {
  const isConvention = (path: string): boolean =>
    NAMES.includes(posix.basename(path)) || (path.includes(`${RULES}/`) && path.endsWith('.md'));
  const isNew = (text: string): boolean => text !== '' && !given.some((one) => one.text === text);
  return [...base.files.keys()]
    .filter((path) => isConvention(path) && !NAMES.includes(path))
    .filter((path) => isNew(textInBase(base, resolveLinks(base, path)).trim()));
}

/** A link counts only where it leads to another file of the base. */
function resolveLinks(base: Base, path: string, depth = 0): string {
  const link = [...ancestors(path), path].find((one) => base.files.get(one)?.mode === '120000');
  if (link === undefined || depth > MAX_DEPTH) return path;
  const target = linkInBase(base, link);
  if (posix.isAbsolute(target)) return path;
  return resolveLinks(base, posix.join(link, '..', target, path.slice(link.length)).replace(/\/$/, ''), depth + 1);
}

/** A path takes the square of its length to follow, and a longer one names no file. */
const IMPORT = /(?<=^|\s)@((?:\\ |[^\s#]){1,300})/g;

/** Every step of every loop on a base reads the same files. */
const knownImports = new LRUCache<string, string[]>({ max: 1000 });

async function importsOf(text: string): Promise<string[]> {
  if (!/@[\w.]/.test(text)) return [];
  const key = hashOf(text);
  if (!knownImports.has(key)) await setImmediate();
  const imports = knownImports.get(key) ?? importsIn(text);
  knownImports.set(key, imports);
  return imports;
}

/** Each `@path` outside code and comments. */
function importsIn(text: string): string[] {
  const proseOf = (node: Nodes): string => {
    if (node.type === 'text') return node.value;
    return 'children' in node ? node.children.map(proseOf).join('\n') : '';
  };
  // Only the start is parsed, which holds up no loop. Past that, an import too many does less harm than one too few.
  const start = text.length > SHORT_CHARS ? text.slice(0, text.lastIndexOf('\n', SHORT_CHARS) + 1) : text;
  const prose = withinLimits(
    'Markdown',
    () => proseOf(parseMarkdown(start, 'plain')),
    () => start,
  );
  const paths = Array.from(`${prose}\n${text.slice(start.length)}`.matchAll(IMPORT), ([, path = '']) => path);
  return [...new Set(paths)].map((path) => path.replaceAll('\\ ', ' '));
}

/** A path may end its sentence. One outside the repository names no file of the base, so nothing is read for it. */
function importedFile(base: Base, from: string, target: string): string {
  if (posix.isAbsolute(target)) return '';
  const path = posix.join(from, '..', target);
  return base.files.has(path) ? path : path.replace(/[.,;:!?)]{1,5}$/, '');
}

/** A rule's front matter may limit it to the files that its `paths` match. One that cannot be read holds for all. */
function appliesTo(rule: string, folder: string, paths: string[]): boolean {
  const frontMatter = /^\uFEFF?---\r?\n([^]*?)\r?\n---/.exec(rule.slice(0, SHORT_CHARS))?.[1] ?? '';
  // People leave a glob such as `*.py` unquoted, which YAML would take for an alias.
  const quoted = frontMatter.replace(/(?=\*)(?<=^(?:paths:| *-) +)(\*.*?)(?<! )( +#.*|\s*)$/gm, (_, glob: string) =>
    JSON.stringify(glob),
  );
  const document = withinLimits(
    'YAML',
    () => parseYaml(quoted),
    () => null,
  );
  const node = document?.errors.length === 0 ? document.get('paths', true) : null;
  const entries = (isSeq(node) ? node.items : [node]).map((entry) => (isScalar(entry) ? entry.value : null));
  if (entries.length === 0 || !entries.every((entry): entry is string => typeof entry === 'string' && entry !== ''))
    return true;
  return paths.some(userMatcher(entries.flatMap(commaList), folder, false));
}
