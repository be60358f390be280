import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fromMarkdown } from 'mdast-util-from-markdown';
import { packagePath } from '../../lib/common/package.js';
import { shellQuote } from '../../lib/common/text.js';
import { folder } from './files.js';
import { CLI } from './stack.js';

/** The blocks of code in this language on a page of the manual. */
export function samplesOf(page: string, language: string): string[] {
  const { children } = fromMarkdown(readFileSync(packagePath(`docs/${page}`), 'utf8'));
  return children.flatMap((node) => (node.type === 'code' && node.lang === language ? [node.value] : []));
}

export const sampleOf = (page: string, language: string): string => samplesOf(page, language)[0];

/** A folder for PATH that holds `countersign`. */
export function countersignBin(): string {
  const bin = folder({ countersign: `#!/bin/sh\nexec ${shellQuote(process.execPath)} ${shellQuote(CLI)} "$@"\n` });
  chmodSync(join(bin, 'countersign'), 0o755);
  return bin;
}
