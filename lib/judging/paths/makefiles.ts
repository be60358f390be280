import { posix } from 'node:path';
import { groupedBy } from '../../common/lists.js';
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
const NO_PART_OF_A_RULE = /^ *((ifn?(eq|def)|else|endif)\b.*|#.*|\r)?\n/gm;
const INCLUDE = /^[-s]?include\s+(.*)/gm;
const SETTING = /^(?:[^\t\n=]*: *|export )?(\w+)\s*[:?]?=[ \t]*(.*)/gm;
const BLOCK_START = /^define (\w+)\b.*\n/gm;
const BLOCK_END = '\nendef';
const MAKES_OWN = new Map(Object.entries({ MAKE: 'make', SHELL: 'sh', CURDIR: '.', PWD: '.' }));

/** A folder's Makefile, or the one that `make`'s arguments name, with those that it includes. */
export function makefileIn(base: Base, folder: string, args: string[] = []): string {
  const named = [...args.join(' ').matchAll(/(?:^| )(?:-f ?|--(?:make)?file[= ])(\S+)/g)].flatMap(
    ([, name]) => name ?? [],
  );
  const top = (named.length > 0 ? named : MAKEFILES)
    .map((name) => textInBase(base, posix.join(folder, name)))
    .join('\n');
  const globs = includesOf(top).map((name) => posix.join(folder, name));
  const included = globs.length > 0 ? [...base.files.keys()].filter(matcher(globs, false)) : [];
  // Both sides of a condition count, and neither that nor a comment ends a recipe.
  return [top, ...included.map((path) => textInBase(base, path))].join('\n').replace(NO_PART_OF_A_RULE, '');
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
      .replace(/\$\(call (\w+),([^()]*)\)/g, (_all, name: string, given: string) =>
        (valueIn(withSettings, name) ?? '').replace(/\$\(?(\d)\)?/g, (_one, n) => given.split(',')[n - 1] ?? ''),
      )
      .replaceAll('$<', needs[0] ?? '')
      .replace(/\$\(foreach (\w+),(\$\(\w+\)|[^,]*),((?:[^()]|\([^()]*\))*)\)/g, (_all, name, list, each: string) =>
        wordsOf(filledIn(withSettings, list))
          .map((word) => each.replaceAll(`$(${name})`, word))
          .join(' '),
      );
    return filledIn(withSettings, commands)
      .replace(/^[;\t]\s*[@+-]*/gm, '')
      .replaceAll('$$', '$');
  });
}

/** What it puts on PATH and the like, as shell text. */
export function searchPathsIn(makefile: string): string[] {
  return [...makefile.matchAll(SETTING)].flatMap(([, name = '', value = '']) =>
    name.endsWith('PATH') ? `${name}=${filledIn(makefile, value.replace(/\$[({](\w*PATH|HOME)[)}]/g, '$$$1'))}` : [],
  );
}

/** The targets that these commands build, and that `make` would skip if a file had their name. */
export function fileTargetsReached(makefile: string, commands: string[]): string[] {
  const phony = new Set(rulesOf(makefile).flatMap(({ targets, needs }) => (targets.includes('.PHONY') ? needs : [])));
  return [...rulesReached(makefile, commands).keys()].filter((target) => !phony.has(target));
}

/** The rules of each target that these commands build. */
function rulesReached(makefile: string, commands: string[]): Map<string, Rule[]> {
  const rules = rulesOf(makefile);
  const byDefault = rules.flatMap(({ targets }) => targets).find((target) => !/^\.|%/.test(target));
  const wanted = new Set([...(byDefault ? [byDefault] : []), ...commands.flatMap(wordsOf)]);
  const reached = new Map<string, Rule[]>();
  const places = rules.flatMap(({ targets }, at) => targets.map((name) => ({ name, at })));
  const byName = groupedBy(places, ({ name }) => (name.includes('%') ? '%' : name));
  for (const target of wanted) {
    const mayApply = new Set([target, '%'].flatMap((name) => byName.get(name) ?? []).map(({ at }) => at));
    const own = [...mayApply].toSorted((a, b) => a - b).flatMap((at) => appliedTo(target, rules[at] as Rule) ?? []);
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

/** A variable's first value, also where it is one target's own, or a block. */
function valueIn(makefile: string, name: string): string | undefined {
  const { settings, blockStarts } = variablesOf(makefile);
  const start = blockStarts.get(name);
  const block = start === undefined ? undefined : makefile.slice(start, makefile.indexOf(BLOCK_END, start));
  const value = settings.get(name) ?? block ?? MAKES_OWN.get(name);
  // The usual way to name the Makefile's own folder.
  return value?.includes('MAKEFILE_LIST') ? './' : value;
}

interface Variables {
  makefile: string;
  settings: Map<string, string>;
  blockStarts: Map<string, number>;
}

/** Kept for the last Makefile, since each of its rules asks. */
let lastRead: Variables | undefined;

function variablesOf(makefile: string): Variables {
  if (lastRead?.makefile === makefile) return lastRead;
  // In a Map the last entry of a name counts.
  const settings = [...makefile.matchAll(SETTING)].toReversed();
  const blocks = [
    ...makefile.slice(0, Math.max(0, makefile.lastIndexOf(BLOCK_END))).matchAll(BLOCK_START),
  ].toReversed();
  lastRead = {
    makefile,
    settings: new Map(settings.map(([, name = '', value = '']) => [name, value])),
    blockStarts: new Map(blocks.map(({ 0: line, 1: name = '', index }) => [name, index + line.length])),
  };
  return lastRead;
}

/** With the Makefile's plain variables. */
function filledIn(makefile: string, text: string): string {
  return text
    .replace(/(?<!\$)\$[({](\w+)[)}]/g, (_all, name: string) => valueIn(makefile, name) ?? '')
    .replace(/\$\(wildcard ([^)]*)\)/g, '$1');
}

function wordsOf(text: string): string[] {
  return text.split(/[\s;&|()]+/).filter(Boolean);
}
