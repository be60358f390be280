import { posix } from 'node:path';
import type { SyntaxNode } from 'unbash';
import { wordsOf } from '../../workspace/commands/shell.js';

// Tells the commands of a check that require something of a program's output from those that only show it.

const EXAMINERS = /^([ef]?grep|diff|cmp|jq|test|\[|sha\d*sum|md5sum|node|python[\d.]*)$/;
const FAILS = /\b(exit(?! 0)|return [1-9]|false|fail|die)|\w=1\b/;
const REVERSES = /\s(-[a-uw-z]*v[a-z]*|-z|-ne|!=?|(=|==|-eq) "?0"?)(\s|$)/;

/** A command that fails the check unless something is there. One that fails it if something is there passes on silence. */
export function isExaminer(node: SyntaxNode, above: SyntaxNode[], shell: string): boolean {
  const text = shell.slice(node.pos, node.end);
  if (node.type === 'Case') return FAILS.test(text);
  const [program = '', ...args] = node.type === 'Command' ? wordsOf(node) : [];
  const comparesWithGit = program === 'git' && args.some((word) => word === '--exit-code' || word === '--quiet');
  const isTest = node.type === 'TestCommand' || node.type === 'ArithmeticCommand';
  if (!isTest && !comparesWithGit && !EXAMINERS.test(posix.basename(program))) return false;

  const showsFailures =
    program.endsWith('grep') && args.some((word) => /fail|error|warn|not ok/i.test(word) && !/\.\w+$/.test(word));
  const onlyFormats =
    /^(node|python)/.test(program) &&
    args.some((word) => /^-[cep]$/.test(word)) &&
    !/assert|exit|throw|raise/.test(text);
  const isReversed = REVERSES.test(text.replace(/'[^']*'|"[^"]{2,}"/g, 'text'));
  return !showsFailures && !onlyFormats && neededOf([...above, node], shell) === (isReversed ? 'failure' : 'success');
}

/** How the last node of a path has to end for the text to pass. Null where it may end either way, or may not run. */
function neededOf(path: SyntaxNode[], shell: string): 'success' | 'failure' | null {
  const fails = (node: SyntaxNode | undefined): boolean => Boolean(node && FAILS.test(shell.slice(node.pos, node.end)));
  // A text that keeps an exit code for later has chosen not to stop at each failure.
  const stops = (shell.trim().includes('\n') || /\bset -\w*e/.test(shell)) && !shell.includes('=$?');
  let isNegated = false;
  let isListed = false;
  const needing = (success: boolean): 'success' | 'failure' => (success === isNegated ? 'failure' : 'success');

  for (let i = path.length - 2; i >= 0; i--) {
    const [node, inner] = [path[i], path[i + 1]];
    if (node?.type === 'Pipeline' && node.prefixes.some(({ type }) => type === 'Negation')) isNegated = !isNegated;
    if (node?.type === 'If' || node?.type === 'Elif') {
      if (inner !== node.clause) return null;
      if (fails(node.then)) return needing(false);
      return node.type === 'If' && fails(node.else) ? needing(true) : null;
    }
    if (node?.type === 'AndOr') {
      const at = node.commands.findIndex((command) => command === inner);
      const otherwise = node.operators.indexOf('||', at);
      if (node.operators[at - 1] === '||') return null;
      if (node.operators[at] === '&&' && fails(node.commands[at + 1])) return needing(false);
      if (otherwise !== -1) return fails(node.commands[otherwise + 1]) ? needing(true) : null;
      isListed ||= at < node.operators.length;
    }
    const isDiscarded =
      (node?.type === 'Script' || node?.type === 'CompoundList') &&
      node.commands.at(-1) !== inner &&
      (isListed || !stops);
    if (isDiscarded) return null;
  }
  return needing(true);
}
