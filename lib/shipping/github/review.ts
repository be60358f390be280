import * as z from 'zod';
import { isDelivered } from '../../../workflows/loop/status.js';
import { clip, fingerprint, plural } from '../../common/text.js';
import { HIDDEN_CHECK_FAILED } from '../../judging/verdicts/findings.js';
import type { Loop, Round } from '../../views/loop.js';
import { text } from '../../views/markdown.js';
import { findingLine, reviewSummary } from '../../views/pull-request.js';
import { nullOn } from './api.js';
import { mark, Voice } from './comments.js';
import { type Posted, postedBy, REVIEW_BLOCK, stored } from './posted.js';
import { type OnGitHub, readPull } from './pulls.js';

// `review --post`: one review with the new findings, and one summary that is edited in place.

type Finding = Round['findings'][number];

const FINDING_CHARS = 1500;
const COMMENTS_PER_REVIEW = 50;

export interface Reviewed {
  loop: Loop;
  /** The pull request's head when the loop began. */
  head: string;
  /** Whether its result has been pushed there. */
  isPushed: boolean;
  commands: Record<string, string>;
}

/** Saying it again changes nothing. False where it says nothing, since the pull request has another head by now. */
export async function postReview(on: OnGitHub, { loop, head, isPushed, commands }: Reviewed): Promise<boolean> {
  const isResult = isDelivered(loop) && (isPushed || loop.commit === head);
  const [first] = loop.rounds;
  const round = (isResult && loop.rounds.find(({ n }) => n === loop.resultRound)) || first;
  const commit = (isResult && loop.commit) || head;
  if (![head, commit].includes((await readPull(on)).head.sha)) return false;
  const voice = await Voice.of(on);
  const now = postedOf(round);
  const before = [...postedBy(voice), ...(round === first ? [] : postedOf(first))];
  const gone = [...new Map(before.map((one) => [one.id, one])).values()]
    .filter(({ id }) => !now.some((one) => one.id === id))
    .map((one) => ({ ...one, state: stateNow(one, round) }));
  const all = [...now, ...gone.toSorted((a, b) => Number(b.state === 'unjudged') - Number(a.state === 'unjudged'))];

  const fresh = (round?.findings ?? []).filter((one) => isWorthAComment(one) && !voice.hasSaid(markOf(one)));
  if (fresh.length > 0) await review(on, commit, fresh.slice(0, COMMENTS_PER_REVIEW));
  await voice.summarize(
    REVIEW_BLOCK,
    `${reviewSummary({ loop, round, commit, isResult, commands, gone })}\n\n${stored(all)}`,
  );
  return true;
}

function isWorthAComment({ blocking, kind }: Finding): boolean {
  return blocking || kind === 'item';
}

/** The id of a hidden check's finding names that check, and a rule's is made from its words. */
function publicIdOf({ id, kind, forPublic }: Finding): string {
  const isOpen = kind === 'item' || kind === 'test' || (kind === 'check' && forPublic !== HIDDEN_CHECK_FAILED);
  return kind === 'item' ? id : `${kind}-${fingerprint(isOpen ? id : forPublic)}`;
}

function markOf(finding: Finding): string {
  return `finding ${publicIdOf(finding)}`;
}

function postedOf(round: Round | undefined): Posted[] {
  return (round?.findings ?? [])
    .filter(({ blocking }) => blocking)
    .map((finding) => ({ ...finding, id: publicIdOf(finding) }))
    .map(({ id, kind, forPublic, file, line, title, item }) => ({
      id,
      kind,
      text: clip(forPublic, FINDING_CHARS),
      file,
      line,
      title,
      item: round?.items.find((one) => one.id === item)?.text ?? null,
      draft: round?.draft ?? '',
      state: 'stands',
    }));
}

/** A finding is mended only where its judge has seen other files, and has not found it. */
function stateNow(old: Posted, round: Round | undefined): Posted['state'] {
  if (old.state === 'mended' || old.state === 'withdrawn') return old.state;
  const hasSpoken: Record<string, boolean | undefined> = {
    item: round && round.items.length > 0,
    rule: round && round.policy !== null,
    capture: round && round.evidence.length > 0,
    test: round?.checks.some(({ tests }) => tests !== null),
  };
  if (!(hasSpoken[old.kind] ?? (round && round.gate !== null))) return 'unjudged';
  const isTakenBack = [...(round?.dismissed ?? []), ...(round?.withdrawn ?? [])].some(({ id }) => id === old.id);
  return isTakenBack || old.draft === round?.draft ? 'withdrawn' : 'mended';
}

async function review(on: OnGitHub, commit: string, findings: Finding[]): Promise<void> {
  const { github, number } = on;
  const lines = await commentableLines(on);
  const send = (placed: Finding[]): Promise<object> => {
    const others = findings.filter((one) => !placed.includes(one));
    const body = [
      mark('review'),
      `Countersign has ${plural(findings.length, 'new finding')} on ${commit}.`,
      ...others.map((one) => `${findingLine(one)}\n${mark(markOf(one))}`),
    ].join('\n\n');
    const comments = placed.map((one) => ({
      path: one.file,
      line: one.line,
      side: 'RIGHT',
      body: `${mark(markOf(one))}\n\n${one.blocking ? '' : 'Nit: '}${text(one.forPublic, FINDING_CHARS)}`,
    }));
    return github.send(
      'POST',
      `pulls/${number}/reviews`,
      { commit_id: commit, event: 'COMMENT', body, comments },
      z.object({}),
    );
  };
  const placed = findings.filter(({ file, line }) =>
    lines.get(file ?? '')?.some(([from, to]) => line && from <= line && line <= to),
  );
  // GitHub refuses the whole review for one line that its diff lacks, as when the head has moved meanwhile.
  if (placed.length === 0 || (await send(placed).catch(nullOn(422))) === null) await send([]);
}

const FILE = z.object({ filename: z.string(), patch: z.string().optional() });

/** By path, the first and last line of each hunk of the pull request's diff. */
async function commentableLines({ github, number }: OnGitHub): Promise<Map<string, [number, number][]>> {
  const files = await github.list(`pulls/${number}/files`, z.array(FILE));
  const hunksOf = (patch: string): [number, number][] =>
    [...patch.matchAll(/^@@ -\S+ \+(\d+)(?:,(\d+))? @@/gm)].map(([, from, count = '1']) => [
      Number(from),
      Number(from) + Number(count) - 1,
    ]);
  return new Map(files.map(({ filename, patch = '' }) => [filename, hunksOf(patch)]));
}
