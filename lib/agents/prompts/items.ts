import type { Item } from '../../types/rubric.js';
import { frame } from './prompt.js';

export function itemList(items: Item[]): string {
  const entries = items.map(({ id, heading, nit, text }) => {
    const notes = [heading === null ? '' : `, under the heading ${JSON.stringify(heading)}`, nit ? ', a nit' : ''];
    return `[id ${id}${notes.join('')}]\n${text}`;
  });
  return frame('items', entries.join('\n\n'));
}

export function askForEach(items: Item[]): string {
  return `Answer with the JSON alone. Give exactly one verdict for each of these ids: ${items.map(({ id }) => id).join(', ')}`;
}
