import { isUtf8 } from 'node:buffer';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { imageSize } from 'image-size';
import { StepError } from '../common/errors.js';
import { LIMITS, MIB } from '../common/limits.js';
import type { RubricCommand } from '../rubric/rubric.js';
import { tempPath } from '../workspace/commands/confine.js';
import { readPlainFile, scan } from '../workspace/disk/scan.js';
import { type Changes, NO_CHANGES } from '../workspace/draft.js';
import type { Harness, Log } from './gate/harness.js';
import type { Failure } from './gate/outcome.js';
import { prepareAgain } from './gate/prepare.js';
import { readOnlyFiles, runRubricCommand, type Tree, withTree } from './gate/run.js';
import type { Baselines } from './verdicts/baseline.js';
import { type EvidenceFile, type EvidenceVerdict, IMAGE_TYPES } from './verdicts/verdict.js';

// Runs the rubric's capture, and collects the files that it writes.

/** Runs the rubric's `evidence` command. Its failure is the writer's only where it works on the base. */
export async function captureDraft(
  harness: Harness,
  changes: Changes,
  base: Baselines | null,
  log: Log,
): Promise<{ verdict: EvidenceVerdict; files: EvidenceFile[]; warnings: string[] }> {
  const command = harness.rubric.evidence;
  if (!command) throw new Error('The rubric has no evidence command.');
  // A capture often builds as the checks do.
  const rewrites = Object.values(base ?? {}).flatMap((baseline) => baseline.rewrites);
  const captureOn = async (content: Changes, name: string): Promise<Capture> => {
    const tree = await prepareAgain(harness, content, log);
    const captured = await harness.inSlot(() => capture(harness, tree, command, rewrites));
    await log(name, `$ ${command.run}\n${captured.log}`);
    return captured;
  };

  const { files, failure, skipped } = await captureOn(changes, 'evidence');
  const isBase = changes.files.length === 0;
  if (failure && (isBase || (await captureOn(NO_CHANGES, 'evidence on the base')).failure)) {
    const message = 'The capture fails on the base too, so the draft is not at fault. Mend the capture, or retry.';
    throw new StepError({ kind: 'person' }, message, `${failure.problem}\n${failure.excerpt}`);
  }
  const listed = files.map(({ name, mediaType, content }) => ({ name, mediaType, bytes: content.length }));
  const warnings =
    skipped.length > 0 ? [`Evidence that is neither image nor text was left out: ${skipped.join(', ')}`] : [];
  return { verdict: { failure, files: listed }, files, warnings };
}

interface Capture {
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
