import { CST, type Document, parseDocument, Parser } from 'yaml';
import { LIMITS } from './limits.js';
import { TooDeep } from './time-limit.js';

/** Call it within `withinLimits`. Left alone, the library reports a document that is too deep as one that is not valid. */
export function parseYaml(source: string, options?: Parameters<typeof parseDocument>[1]): Document {
  for (const token of new Parser().parse(source)) if (token.type === 'document') assertShallow(token.value, 1);
  return parseDocument(source, options);
}

function assertShallow(token: CST.Token | null | undefined, depth: number): void {
  if (!CST.isCollection(token)) return;
  if (depth > LIMITS.nesting) throw new TooDeep();
  for (const { key, value } of token.items) for (const part of [key, value]) assertShallow(part, depth + 1);
}
