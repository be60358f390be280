import { isUtf8 } from 'node:buffer';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { imageSize } from 'image-size';
import { tempPath } from '../commands/confine.js';
import { LIMITS, MIB } from '../common/limits.js';
import { readPlainFile, scan } from '../disk/scan.js';
import type { RubricCommand } from '../types/rubric.js';
import { type EvidenceFile, IMAGE_TYPES } from '../verdicts/verdict.js';
import type { Failure } from './outcome.js';
import { readOnlyFiles, runRubricCommand, type Tree, withTree } from './run.js';
import type { Harness } from './testbed.js';

export interface Capture {
  files: EvidenceFile[];
  failure: Failure | null;
  log: string;
  /** Files that are neither an image nor text. */
  skipped: string[];
}

const FOLDER = 'evidence';

export function capture(harness: Harness, tree: Tree, command: RubricCommand, rewrites: string[]): Promise<Capture> {
  return withTree(harness, tree, async (workspace) => {
    await mkdir(join(workspace.tmp, FOLDER));
    const env = { COUNTERSIGN_EVIDENCE: join(tempPath(workspace, harness.confinement), FOLDER) };
    const readOnly = readOnlyFiles(harness, tree.changes).filter((path) => !rewrites.includes(path));
    const run = await runRubricCommand(harness, workspace, command, { readOnly, env });
    const found = run.fault ?? run.badExit ?? (await collect(workspace.tmp, harness.confinement.redact));
    if (typeof found !== 'string') return { ...found, failure: null, log: run.log };
    return { files: [], skipped: [], failure: { problem: found, excerpt: run.excerpt }, log: run.log };
  });
}

/**
 * Returns the captured files, or a description of the problem. Links are skipped: they could lead anywhere on the
 * worker.
 */
async function collect(
  tmp: string,
  redact: (text: string) => string,
): Promise<Pick<Capture, 'files' | 'skipped'> | string> {
  const entries = [...(await scan(tmp, [FOLDER]))];
  const paths = entries.filter(([path, { kind }]) => kind === 'file' && path !== FOLDER).map(([path]) => path);
  if (paths.length > LIMITS.evidenceFiles) return `it wrote over ${LIMITS.evidenceFiles} files`;
  const files: EvidenceFile[] = [];
  const skipped: string[] = [];
  let room: number = LIMITS.evidenceBytes;
  for (const path of paths.toSorted((a, b) => a.localeCompare(b, 'en', { numeric: true }))) {
    const name = path.slice(FOLDER.length + 1);
    const content = (await readPlainFile(join(tmp, path), room + 1)) ?? Buffer.alloc(0);
    room -= content.length;
    if (room < 0) return `it wrote over ${LIMITS.evidenceBytes / MIB} MiB`;
    const image = imageOf(content);
    if (image && (image.pixels > LIMITS.evidenceImagePixels || content.length > LIMITS.evidenceImageBytes)) {
      return `${name} is over ${LIMITS.evidenceImagePixels} pixels a side or ${LIMITS.evidenceImageBytes / MIB} MiB`;
    }
    if (image) files.push({ name, mediaType: image.mediaType, content });
    else if (!isUtf8(content) || content.includes(0)) skipped.push(name);
    else if (content.length > LIMITS.evidenceTextBytes) return `${name} is over ${LIMITS.evidenceTextBytes / 1024} KiB`;
    else files.push({ name, mediaType: 'text/plain', content: Buffer.from(redact(content.toString())) });
  }
  const images = files.filter((file) => file.mediaType !== 'text/plain');
  if (images.length > LIMITS.evidenceImages) return `it wrote over ${LIMITS.evidenceImages} images`;
  return files.length > 0 ? { files, skipped } : 'it wrote no image or text into $COUNTERSIGN_EVIDENCE';
}

function imageOf(content: Uint8Array): { mediaType: string; pixels: number } | null {
  try {
    const { type = '', width, height } = imageSize(content);
    const mediaType = IMAGE_TYPES[type];
    return mediaType ? { mediaType, pixels: Math.max(width, height) } : null;
  } catch {
    return null;
  }
}
