import { DEFAULT_RUBRIC } from '../../client/choose-rubric.js';
import { showRubric } from '../../client/init.js';
import { type BarLine, barOf } from '../../lib/views/bar.js';
import { EXIT } from '../exit.js';
import type { Action, Line } from '../terminal.js';

export const show: Action<[string?]> = async (terminal, [file = DEFAULT_RUBRIC]) => {
  const { source: _source, body: _body, files, ...rubric } = await showRubric(file, process.cwd());
  for (const warning of rubric.warnings) terminal.warn(`warning: ${warning}`);
  const owners = rubric.owners.map(({ name, key }) => (key ? `${name}, who signs` : name));
  terminal.result({ ...rubric, files: Object.keys(files) }, [
    ...part('Version', [rubric.version]),
    ...part('Name', rubric.name === null ? [] : [rubric.name]),
    ...part('Owners', owners),
    ...barOf(rubric).flatMap(({ title, lines }) => part(title, lines.map(textOf))),
  ]);
  return EXIT.ok;
};

function part(title: string, lines: string[]): Line[] {
  return lines.length > 0 ? [[['bold', title]], ...lines.map((line) => line.replace(/^/gm, '  '))] : [];
}

function textOf({ label, text, facts }: BarLine): string {
  return [label, text, facts && `(${facts.join(', ')})`].filter(Boolean).join(' ');
}
