import { type Command, parse, type SyntaxNode } from 'unbash';

// Reads shell text, and makes a block of it behave alike in every bash.

/** Each node of a script's commands, with the nodes around it, outermost first. It does not enter `$(…)`. */
export function* nodesOf(node: SyntaxNode, above: SyntaxNode[] = []): Generator<[SyntaxNode, SyntaxNode[]]> {
  yield [node, above];
  for (const child of childrenOf(node)) yield* nodesOf(child, [...above, node]);
}

function childrenOf(node: SyntaxNode): readonly SyntaxNode[] {
  if ('commands' in node) return node.commands;
  if ('command' in node) return [node.command];
  if (node.type === 'If') return [node.clause, node.then, ...node.elif, ...(node.else ? [node.else] : [])];
  if (node.type === 'Elif') return [node.clause, node.then];
  if (node.type === 'While') return [node.clause, node.body];
  if (node.type === 'Case') return node.items;
  return 'body' in node && typeof node.body === 'object' ? [node.body] : [];
}

export function wordsOf({ name, args }: Command): string[] {
  return [...(name ? [name] : []), ...args].map((word) => (word.type === 'Word' ? word.value : word.text));
}

/** Under `set -e`, bash 3.2 stops only at a simple command. This one hands on the status of the command before it. */
const STATUS = '__countersign_status';
const NOT_SIMPLE = new Set(['TestCommand', 'ArithmeticCommand', 'Subshell']);

/** A block of several lines stops at the first that fails, as in GitHub Actions. Its line numbers stay the same. */
export function stoppingAtFailure(shell: string): string {
  const start = shell.trim().includes('\n') ? 'set -e; ' : '';
  const script = parse(shell);
  // What cannot be parsed is left for bash to complain of.
  const found = script.errors?.length ? [] : [...nodesOf(script)].filter(([node]) => NOT_SIMPLE.has(node.type));
  const insertions = found.flatMap(([{ pos, end }]) => [
    { at: pos, text: '{ ' },
    { at: end, text: `; ${STATUS} $?; }` },
  ]);
  if (insertions.length === 0) return start + shell;
  const edited = insertions
    .toSorted((a, b) => b.at - a.at)
    .reduce((text, one) => text.slice(0, one.at) + one.text + text.slice(one.at), shell);
  return `${STATUS}() { return "$1"; }; ${start}${edited}`;
}
