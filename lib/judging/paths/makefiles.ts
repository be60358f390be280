import { posix } from 'node:path';
import { type Base, textInBase } from '../../workspace/git/base.js';
import { matcher } from './globs.js';

// Reads a Makefile for its rules, and for the commands that `make` would run.

interface Rule {
  targets: string[];
  needs: string[];
  recipe: string;
}

export const MAKEFILES = ['GNUmakefile', 'makefile', 'Makefile'];
const RULE = /^([^\s:=#][^:=#\n]*)::?(?!=)([^;#\n]*)((?:[;#].*)?(?:\n\t.*)*)/gm;
const INCLUDE = /^[-s]?include\s+(.*)/gm;
const MAKES_OWN: Record<string, string> = { MAKE: 'make', SHELL: 'sh', CURDIR: '.', PWD: '.' };

/** A folder's Makefile, with those that it includes. */
export function makefileIn(base: Base, folder: string): string {
  const top = MAKEFILES.map((name) => textInBase(base, posix.join(folder, name))).join('\n');
  const globs = includesOf(top).map((name) => posix.join(folder, name));
  const included = globs.length > 0 ? [...base.files.keys()].filter(matcher(globs, false)) : [];
  return [top, ...included.map((path) => textInBase(base, path))].join('\n');
}

/** They may be globs. */
export function includesOf(makefile: string): string[] {
  return [...makefile.matchAll(INCLUDE)].flatMap(([, names = '']) => wordsOf(filledIn(makefile, names)));
}

export function rulesOf(makefile: string): Rule[] {
  return [...makefile.matchAll(RULE)].map(([, targets = '', needs = '', recipe = '']) => ({
    targets: wordsOf(filledIn(makefile, targets)),
    needs: wordsOf(filledIn(makefile, needs)),
    recipe,
  }));
}

/** As shell text. `args` are those of `make`, which may set variables. */
export function recipesRun(makefile: string, args: string[]): string[] {
  const withSettings = [...args.filter((word) => word.includes('=')), makefile].join('\n');
  return [...rulesReached(withSettings, args).values()].flat().map(({ needs, recipe }) => {
    const commands = recipe
      .replace(/^[;\t]\s*[@+-]*/gm, '')
      .replaceAll('$<', needs[0] ?? '')
      .replace(/\$\(foreach (\w+),(\$\(\w+\)|[^,]*),((?:[^()]|\([^()]*\))*)\)/g, (_all, name, list, each: string) =>
        wordsOf(filledIn(withSettings, list))
          .map((word) => each.replaceAll(`$(${name})`, word))
          .join(' '),
      );
    return filledIn(withSettings, commands).replaceAll('$$', '$');
  });
}

/** The targets that these commands build, and that `make` would skip if a file had their name. */
export function fileTargetsReached(makefile: string, commands: string[]): string[] {
  const phony = rulesOf(makefile).flatMap(({ targets, needs }) => (targets.includes('.PHONY') ? needs : []));
  return [...rulesReached(makefile, commands).keys()].filter((target) => !phony.includes(target));
}

/** The rules of each target that these commands build. */
function rulesReached(makefile: string, commands: string[]): Map<string, Rule[]> {
  const rules = rulesOf(makefile);
  const byDefault = rules.flatMap(({ targets }) => targets).find((target) => !/^\.|%/.test(target));
  const wanted = new Set([...(byDefault ? [byDefault] : []), ...commands.flatMap(wordsOf)]);
  const reached = new Map<string, Rule[]>();
  for (const target of wanted) {
    const own = rules.flatMap((rule) => appliedTo(target, rule) ?? []);
    if (own.length > 0) reached.set(target, own);
    // A pattern may make ever longer names.
    if (target.length < 200 && wanted.size < 5000)
      for (const need of own.flatMap(({ needs }) => needs)) wanted.add(need);
  }
  return reached;
}

/** A rule such as `%.ok: %.sh` gets the target's stem. One for any name at all tells nothing. */
function appliedTo(target: string, rule: Rule): Rule | null {
  if (rule.targets.includes(target)) return rule;
  for (const pattern of rule.targets.filter((one) => one.includes('%') && one !== '%')) {
    const [start = '', end = ''] = pattern.split('%');
    if (!target.startsWith(start) || !target.endsWith(end)) continue;
    const stem = target.slice(start.length, target.length - end.length);
    const needs = rule.needs.map((need) => need.replace('%', () => stem));
    return { ...rule, needs, recipe: rule.recipe.replaceAll('$*', () => stem) };
  }
  return null;
}

/** With the Makefile's plain variables. */
function filledIn(makefile: string, text: string): string {
  const valueOf = (name: string): string | undefined =>
    new RegExp(`^${name}\\s*[:?]?=[ \\t]*(.*)`, 'm').exec(makefile)?.[1];
  return text
    .replace(/(?<!\$)\$[({](\w+)[)}]/g, (_all, name: string) => valueOf(name) ?? MAKES_OWN[name] ?? '')
    .replace(/\$\(wildcard ([^)]*)\)/g, '$1');
}

function wordsOf(text: string): string[] {
  return text.split(/[\s;&|()]+/).filter(Boolean);
}
