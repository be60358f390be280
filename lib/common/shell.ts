/** A word as the shell has to be given it, in quotes only where it needs them. */
export function shellQuote(word: string): string {
  return /^[\w@./=:-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}
