import { shellQuote } from '../../common/text.js';
import type { Project } from './project.js';

// Reads the little of pyproject.toml, setup.cfg and tox.ini that detection needs.

/** The lines under a `[heading]` of a TOML or INI file. */
export function table(text: string, name: string): string | null {
  const section = text.split(/^(?=\[)/m).find((part) => part.startsWith(`[${name}]`));
  return section ?? null;
}

export function keysOf(section: string | null): string[] {
  return [...(section ?? '').matchAll(/^"?(\w[\w.-]*)"?\s*=/gm)].map(([, key = '']) => key);
}

/** What all of tox's test environments have in common. */
export interface Tox {
  /** Arguments for pip. */
  packages: string[];
  extras: string[];
  groups: string[];
  /** As in `NAME=value`, quoted for a shell. */
  variables: string[];
  commands: string[];
  /** Where the commands run, if not at the top. */
  folder: string | null;
}

export async function readTox(project: Project, pyproject: string): Promise<Tox | null> {
  const legacy = /^legacy_tox_ini\s*=\s*("""|''')([^]*?)\1/m.exec(pyproject)?.[2]?.replace(/^[ \t]+(?=\[)/gm, '');
  const text = (await project.read('tox.ini')) ?? legacy ?? (await project.read('setup.cfg')) ?? '';
  const ini = table(text, 'testenv');
  const toml =
    table(pyproject, 'tool.tox.env_run_base') ?? table((await project.read('tox.toml')) ?? '', 'env_run_base');
  if (ini === null && toml === null) return null;

  const valuesOf = (key: string): string[] =>
    (ini === null ? tomlValues(toml ?? '', key) : iniValues(ini, key)).map(filledIn);
  const namesOf = (key: string): string[] => valuesOf(key).flatMap((line) => line.split(/(?:(?<!\s)\s+)?,\s*/));
  return {
    packages: valuesOf('deps')
      .filter((line) => !line.includes('{'))
      .map((line) =>
        /^-[rce]/.test(line) ? `${line.slice(0, 2)} ${shellQuote(line.slice(2).trim())}` : shellQuote(line),
      ),
    extras: namesOf('extras'),
    groups: namesOf('dependency_groups'),
    variables: valuesOf('set_?env').flatMap((line) => {
      const [, name, value = ''] = /^(\w+)\s*=\s*([^{]*)$/.exec(line) ?? [];
      return name === undefined ? [] : [`${name}=${shellQuote(value)}`];
    }),
    commands: valuesOf('commands'),
    folder: valuesOf('change_?dir').find((folder) => folder !== '.') ?? null,
  };
}

/** A line such as `py39: mock` holds only for some environments, and is left out. */
function iniValues(section: string, key: string): string[] {
  const value = new RegExp(String.raw`^([ \t]*)${key}\s*=(.*(?:\n(?:\1[ \t].*|#.*|(?=\n)))*)`, 'm').exec(
    section.replaceAll('\r', ''),
  );
  const lines = (value?.[2] ?? '').replace(/(?:(?<!\s)\s+)?\\\n\s*/g, ' ').split('\n');
  return lines
    .map((line) => line.replace(/(^|\s)#.*/, '').trim())
    .filter((line) => line && !/^[\w!,{}.-]+:\s/.test(line));
}

/** The strings of an array. Each array within it is a command. */
function tomlValues(section: string, key: string): string[] {
  const value = new RegExp(String.raw`^${key}\s*=([^]*?)(?=^\w+\s*=|$(?![^]))`, 'm').exec(section)?.[1] ?? '';
  const stringsIn = (text: string): string[] =>
    [...text.matchAll(/"([^"]*)"|'([^']*)'/g)].map(([, a, b]) => a ?? b ?? '');
  if (key.startsWith('set'))
    return [...value.matchAll(/\b(\w+)\s*=\s*"([^"]*)"/g)].map(([, name, text]) => `${name}=${text}`);
  if (key !== 'commands') return stringsIn(value);
  const filled = value.replace(/\{\s*replace\s*=[^}]*\}/g, (one) => /default\s*=\s*\[([^\]]*)\]/.exec(one)?.[1] ?? '');
  const quoted = (word: string): string => (word.includes('{') ? word : shellQuote(word));
  return (filled.match(/\[[^[\]]*\]/g) ?? []).map((command) => stringsIn(command).map(quoted).join(' '));
}

/** Fills in tox's substitutions, as far as they mean something outside it. */
function filledIn(line: string): string {
  return line
    .replace(/\{(?:toxinidir|tox_root)\}/g, '.')
    .replace(/\{env_?python\}/g, 'python')
    .replace(/\{env_?bin_?dir\}\//g, '')
    .replace(/ --basetemp[= ]\{\w+\}/, '')
    .replace(/\{posargs(?::([^{}]*))?\}|(?<= )\[\]/g, '$1')
    .replace(/\{tty:[^:{}]*(?::([^{}]*))?\}/g, '$1')
    .trim();
}
