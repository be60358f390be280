import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

const root = dirname(createRequire(import.meta.url).resolve('countersign/package.json'));

/** A file that ships with the package, found alike from the sources, from `dist/` and from an installed copy. */
export function packagePath(...parts: string[]): string {
  return join(root, ...parts);
}
