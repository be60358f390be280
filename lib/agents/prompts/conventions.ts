import { clip } from '../../common/text.js';
import type { Convention } from '../agent.js';
import { frame, paragraphs, section } from './prompt.js';

const FILE_CHARS = 40_000;

/** `use` says what the reader is to do with them. */
export function conventionsSection(conventions: Convention[], use: string): string | null {
  if (conventions.length === 0) return null;
  const files = conventions.map(({ path, text }) =>
    paragraphs(`${JSON.stringify(path)}:`, frame('conventions', clip(text, FILE_CHARS))),
  );
  return section("The project's conventions", `These are as the base has them. ${use}`, ...files);
}
