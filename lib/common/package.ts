import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

const root = dirname(createRequire(import.meta.url).resolve('countersign/package.json'));

/** A file that ships with the package, found alike from the sources, from `dist/` and from an installed copy. */
export function packagePath(...parts: string[]): string {
  return join(root, ...parts);
}

/** The version of this program, such as `0.2.0`. */
export const RELEASE = (JSON.parse(readFileSync(packagePath('package.json'), 'utf8')) as { version: string }).version;
