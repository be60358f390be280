import { deflateRawSync, inflateRawSync } from 'node:zlib';
import * as z from 'zod';
import { MIB } from '../../common/limits.js';
import type { JudgedItem, ReviewVerdict } from '../../judging/verdicts/verdict.js';
import type { Voice } from './comments.js';

// The findings that a pull request has been told of. Its summary holds them, since a CI job's ledger ends with the job.

const POSTED = z.object({
  id: z.string(),
  kind: z.string(),
  text: z.string(),
  file: z.string().nullable(),
  line: z.number().nullable(),
  /** Of a reviewer's finding: its title, and its item's text. */
  title: z.string().nullable(),
  item: z.string().nullable(),
  /** Where it was last found. */
  draft: z.string(),
  state: z.enum(['stands', 'unjudged', 'mended', 'withdrawn']),
});
export type Posted = z.infer<typeof POSTED>;

export const REVIEW_BLOCK = 'review';
/** A comment has 65,536 characters in all. */
const STORED_CHARS = 20_000;

/** The last are left out where there is no room. */
export function stored(findings: Posted[]): string {
  for (let count = findings.length; ; count = Math.floor(count * 0.8)) {
    const packed = deflateRawSync(JSON.stringify(findings.slice(0, count))).toString('base64');
    if (packed.length <= STORED_CHARS) return `<!-- findings ${packed} -->`;
  }
}

export function postedBy(voice: Voice): Posted[] {
  const packed = /<!-- findings ([\w+/=]+) -->$/.exec(voice.blockOfSummary(REVIEW_BLOCK) ?? '')?.[1] ?? '';
  try {
    const json = inflateRawSync(Buffer.from(packed, 'base64'), { maxOutputLength: 4 * MIB }).toString();
    return z.array(POSTED).parse(JSON.parse(json));
  } catch {
    // There is none yet, or somebody has edited it. The next review starts afresh.
    return [];
  }
}

/** The reviewer's open findings, for the next review to close one by one. So a defect keeps its id in other words. */
export function asEarlierReview(posted: Posted[]): ReviewVerdict {
  const items = new Map<string, JudgedItem>();
  for (const { id, text: reason, title, file, line, item: text, state } of posted) {
    if (text === null || state === 'mended' || state === 'withdrawn') continue;
    const item = items.get(text) ?? { id: '', text, nit: false, status: 'FAIL', reason, evidence: [] };
    items.set(text, {
      ...item,
      findings: [...(item.findings ?? []), { id, reason, title: title ?? undefined, file, line }],
    });
  }
  return { items: [...items.values()], nits: [], rating: null, unseen: null };
}
