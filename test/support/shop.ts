import { type Files, repository, rubric } from './files.js';

/** Each line of a file in uses/ has to be a line of names.txt, so two changes can merge cleanly and break each other. */
const CHECK = {
  name: 'test',
  run: 'if grep -rvxFf names.txt uses; then echo "a name is unknown"; exit 1; fi',
};

/** A green project whose check is quick. */
export function shop(frontMatter: object = {}, items: string[] = [], files: Files = {}): string {
  const bar = rubric({ checks: [CHECK], ...frontMatter }, items);
  return repository({
    'rubrics/default.md': bar,
    'names.txt': 'price\n',
    'uses/cart': 'price\n',
    'title.txt': 'Shop\n',
    ...files,
  });
}

export const RENAME = 'command:sed -i s/price/cost/ names.txt uses/*';
export const USE_OLD_NAME = 'command:echo price > uses/invoice';
export const titled = (title: string) => `command:echo ${title} > title.txt`;
/** Keeps both sides of a conflict in the title, and follows the rename. */
export const MEND = String.raw`sed -i '/^[<=>]\{7\}/d' title.txt; if grep -q cost names.txt; then sed -i s/price/cost/ uses/*; fi`;
