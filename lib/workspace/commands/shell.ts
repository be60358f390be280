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

/** Each part can match in one way only, or a comment such as `#####…` would take for ever. */
const READS_STATUSES = /^[\s;]*(?![\s;])(#[^\n]*\n\s*(?!\s))*(#[^\n]*|[^;\n]*)PIPESTATUS/;

/** A block of several lines stops at the first that fails, as in GitHub Actions. Its line numbers stay the same. */
export function stoppingAtFailure(shell: string): string {
  const start = shell.trim().includes('\n') ? 'set -e; ' : '';
  const script = parse(shell);
  // What cannot be parsed is left for bash to complain of.
  if (script.errors?.length || (start === '' && !/\bset\s+-\w*e/.test(shell))) return start + shell;
  // Only the very next command can read a pipeline's statuses, so nothing may come between them.
  const isLeftAlone = (node: SyntaxNode): boolean =>
    node.type === 'Pipeline' && READS_STATUSES.test(shell.slice(node.end));
  const wraps = [...nodesOf(script)].flatMap(([node, above]) =>
    isLeftAlone(node) || isCondition([...above, node]) ? [] : wrapsOf(node, above.at(-1)),
  );
  const insertions = wraps.flatMap(({ pos, end, before, after }) => [
    { at: pos, text: `{ ${before}`, order: -end },
    { at: end, text: `${after}; }`, order: -pos },
  ]);
  const inOrder = insertions.toSorted((a, b) => b.at - a.at || b.order - a.order);
  const tails = inOrder.map(({ at, text }, i) => text + shell.slice(at, inOrder[i - 1]?.at));
  return start + shell.slice(0, inOrder.at(-1)?.at) + tails.toReversed().join('');
}

/** Whether the last node of a path is tested, so that `set -e` does not apply to it. */
function isCondition(path: SyntaxNode[]): boolean {
  return path.slice(0, -1).some((node, i) => {
    const inner = path[i + 1];
    return 'clause' in node ? node.clause === inner : node.type === 'AndOr' && node.commands.at(-1) !== inner;
  });
}

/**
 * Under `set -e`, bash 3.2 stops only at a simple command, and no bash stops at one that `!` negates. So each other kind
 * is joined to a simple command that has the same status.
 */
function wrapsOf(
  node: SyntaxNode,
  parent: SyntaxNode | undefined,
): { pos: number; end: number; before: string; after: string }[] {
  const { pos, end } = node;
  const followedBy = (command: string): ReturnType<typeof wrapsOf> => [{ pos, end, before: '', after: `; ${command}` }];
  const isNegated = node.type === 'Pipeline' && node.prefixes.some(({ type }) => type === 'Negation');
  if (isNegated || node.type === 'TestCommand' || node.type === 'ArithmeticCommand') return followedBy('[ $? = 0 ]');
  const endsInCompound = node.type === 'Pipeline' && node.commands.at(-1)?.type !== 'Command';
  if (endsInCompound || node.type === 'Subshell') return followedBy('eval "(exit $?)"');
  if (node.type !== 'Redirected' || parent?.type === 'Function') return [];
  // Where a redirection fails, the command is never entered. Otherwise its status is kept, and stops nothing.
  const after = '; _status=$?; [ -n "$_entered" ]; (exit $_status) && :';
  return [
    { pos, end, before: '_entered=; ', after },
    { pos, end: node.command.end, before: '_entered=1; ', after: '' },
  ];
}
