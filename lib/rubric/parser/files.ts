import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import { codeOf, type InputError, messageOf } from '../../common/errors.js';
import { LIMITS, MIB } from '../../common/limits.js';
import type { Path } from './fields.js';
import type { Settings } from './settings.js';

export type ReadFile = (relativePath: string) => Promise<Uint8Array>;

/** Reads every file that belongs to a rubric's version, by its normalised path. */
export async function readRubricFiles(
  settings: Settings,
  readFile: ReadFile,
  refuse: (path: Path, text: string) => InputError,
): Promise<Map<string, Buffer>> {
  const files = new Map<string, Buffer>();
  let totalBytes = 0;
  for (const { file, path } of namedFiles(settings)) {
    if (files.has(file)) continue;
    const bytes = await readFile(file).catch((error: unknown) => {
      throw refuse(path, `cannot read ${file}: ${whyUnreadable(error)}. Paths are relative to the rubric.`);
    });
    totalBytes += bytes.length;
    if (totalBytes > LIMITS.rubricFilesBytes) {
      throw refuse(
        path,
        `with ${file}, the rubric's files are over the limit of ${LIMITS.rubricFilesBytes / MIB} MiB.`,
      );
    }
    files.set(file, normalize(bytes));
  }
  return files;
}

export function whyUnreadable(error: unknown): string {
  const code = codeOf(error);
  if (code === 'ENOENT' || code === 'ENOTDIR') return 'there is no such file';
  if (code === 'EISDIR') return 'it is a folder, not a file';
  return code === 'EACCES' || code === 'EPERM' ? 'permission is denied' : messageOf(error);
}

export function versionOf(source: string, files: Map<string, Buffer>): string {
  const hash = createHash('sha256');
  const sorted = [...files].toSorted(([a], [b]) => (a < b ? -1 : 1));
  // Lengths keep the parts apart, so that no two rubrics give the same bytes.
  for (const part of [source, ...sorted.flat()]) hash.update(`${Buffer.byteLength(part)}\n`).update(part);
  return hash.digest('hex');
}

function namedFiles(settings: Settings): { file: string; path: Path }[] {
  const listed = (files: string[], ...path: Path): { file: string; path: Path }[] =>
    files.map((file, i) => ({ file, path: [...path, 'files', i] }));
  return [
    ...(['policy', 'schema'] as const).flatMap((key) => {
      const file = settings[key];
      return file === undefined ? [] : [{ file: posix.normalize(file), path: [key] }];
    }),
    ...settings.checks.flatMap((check, i) => listed(check.files, 'checks', i)),
    ...listed(settings.evidence?.files ?? [], 'evidence'),
  ];
}

/**
 * Normalises line endings, so that they do not change a rubric's version. As in git, a file with a NUL byte is left
 * alone.
 */
export function normalize(bytes: Uint8Array): Buffer {
  const content = Buffer.from(bytes);
  if (content.includes(0)) return content;
  const unmarked = content.toString('latin1').replace(/^\xEF\xBB\xBF/, '');
  return Buffer.from(unmarked.replaceAll('\r\n', '\n'), 'latin1');
}
