import { type Base, textInBase } from '../git/base.js';
import type { Rubric } from '../types/rubric.js';
import { namedPaths, recipesOf } from './named-paths.js';
import { JUDGING_SCRIPT } from './names.js';

/** Files of the base that the rubric's commands run, and whose name says that they judge. */
export function judgingScripts(base: Base, rubric: Rubric, dir: string): Set<string> {
  const commands = judgingCommands(rubric);
  const recipes = recipesOf(commands, dir).map((path) => [path, textInBase(base, path)] as const);
  const named = namedPaths(commands, recipes, dir).filter((path) => base.files.has(path));
  return new Set(named.filter((path) => JUDGING_SCRIPT.test(path)).map((path) => path.toLowerCase()));
}

/** The commands of the checks, and that of the capture. */
export function judgingCommands({ checks, evidence }: Rubric): string[] {
  return [...checks, ...(evidence ? [evidence] : [])].map(({ run }) => run);
}
