import { posix } from 'node:path';
import { LIMITS } from '../../common/limits.js';
import { clip } from '../../common/text.js';
import type { EvidenceFile } from '../../verdicts/verdict.js';
import type { ReviewRequest } from '../agent.js';
import { frame, paragraphs, type Part, section } from './prompt.js';

/** For all text evidence together. */
const TEXT_CHARS = 100_000;

const INTRODUCTION = `A capture command ran this draft and recorded what follows. For an item about how the work looks or behaves, what the evidence shows outranks what the code suggests. If it shows the fault, or shows the moment at which something should appear and it is not there, the item is FAIL. If the capture never reached the situation that the item is about, the item is BLOCKED.

Add "evidence": [...] to every item of your answer, with the exact names of the pieces below that its verdict rests on. Leave the list empty where it rests on none; the draft's own files do not belong in it.`;

const isImage = ({ mediaType }: EvidenceFile): boolean => mediaType.startsWith('image/');

export function evidenceParts({ evidence, evidenceDir }: ReviewRequest): Part[] {
  if (evidence.length === 0) return [];
  const shownImages = evidence.filter(isImage).slice(0, LIMITS.evidenceImages);
  const share = Math.floor(TEXT_CHARS / Math.max(1, evidence.filter((file) => !isImage(file)).length));
  const pieces = evidence.flatMap((file): Part[] => {
    const label = `Evidence ${JSON.stringify(file.name)} (in the workspace at ${JSON.stringify(posix.join(evidenceDir, file.name))})`;
    if (shownImages.includes(file)) return [`${label}, an image:`, { image: file }];
    if (isImage(file)) return [`${label} is an image for which this prompt has no room.`];
    const text = Buffer.from(file.content).toString();
    const cut = text.length > share && 'Its middle was cut. The file has all of it.';
    return [paragraphs(`${label}:`, frame('evidence', clip(text, share)), cut)];
  });
  return [section('Evidence', INTRODUCTION), ...pieces];
}
