/** A word as the shell has to be given it, in quotes only where it needs them. */
export function shellQuote(word: string): string {
  return /^[\w@./=:-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** A block of several lines stops at the first that fails, as in GitHub Actions. Its line numbers stay the same. */
export function stoppingAtFailure(shell: string): string {
  return shell.trim().includes('\n') ? `set -e; ${shell}` : shell;
}
