import { posix } from 'node:path';

/** The files through which these commands may run others. */
export function recipesOf(commands: string[], dir: string): string[] {
  const uses = (program: RegExp): boolean => commands.some((run) => program.test(run));
  return [
    ...(uses(/\b(npm|pnpm|yarn)\b/) ? ['package.json'] : []),
    ...(uses(/\bmake\b/) ? ['Makefile', 'makefile', 'GNUmakefile'] : []),
  ].map((name) => posix.join(dir, name));
}

/** Every word of the commands and of their recipes, read as a path from `dir`. */
export function namedPaths(
  commands: string[],
  recipes: (readonly [path: string, text: string])[],
  dir: string,
): string[] {
  const indirect = recipes.map(([path, text]) => (path.endsWith('.json') ? scriptsIn(text) : text));
  const words = [...commands, ...indirect].flatMap((run) => run.split(/[\s'"\\;&|()<>=]+/));
  return [...new Set(words.map((word) => posix.join(dir, word.replace(/^@/, ''))))];
}

/** The text of a package.json's `scripts`, which are all the commands that it has. */
export function scriptsIn(packageJson: string): string {
  return /"scripts"\s*:\s*\{[^]*?"\s*\}/.exec(packageJson)?.[0] ?? '';
}
