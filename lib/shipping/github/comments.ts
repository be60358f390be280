import * as z from 'zod';
import { splitAtBlock, withBlock } from '../../views/markdown.js';
import type { Asker } from '../forges/types.js';
import { type GitHub, nullOn } from './api.js';
import type { OnGitHub } from './pulls.js';

// What people say on a pull request, and what we say there.

const USER = z.object({ login: z.string(), id: z.number(), type: z.string() });
export type User = z.infer<typeof USER>;

const SAID = z.object({
  id: z.number(),
  // Null for an account that was deleted.
  user: USER.nullish(),
  author_association: z.string().optional(),
  body: z.string().nullish(),
  html_url: z.string(),
});
const COMMENT = SAID.extend({ created_at: z.string(), updated_at: z.string() });
const REVIEW = SAID.extend({ state: z.string(), submitted_at: z.string().nullish() });
const LINE_COMMENT = COMMENT.extend({
  path: z.string(),
  line: z.number().nullish(),
  start_line: z.number().nullish(),
  original_line: z.number().nullish(),
  in_reply_to_id: z.number().nullish(),
  pull_request_review_id: z.number().nullish(),
});

/** A comment on the page or on a line, or the words of a review. */
export interface Comment {
  key: string;
  author: User | null;
  isRepoOwner: boolean;
  body: string;
  url: string;
  at: Date;
  isEdited: boolean;
  /** Of a review, and of the comments in it. */
  review: string | null;
  /** As in `src/a.js:12`. */
  place: string | null;
  /** The id of its thread's first comment. */
  thread: number | null;
}

/** Oldest first, without what a reviewer has yet to submit. */
export async function commentsOn({ github, number }: OnGitHub): Promise<Comment[]> {
  const onPage = await github.list(`issues/${number}/comments`, z.array(COMMENT));
  // After the comments, so that each of those has its review.
  const onLines = await github.list(`pulls/${number}/comments`, z.array(LINE_COMMENT));
  const reviews = await github.list(`pulls/${number}/reviews`, z.array(REVIEW));
  const states = new Map(reviews.map(({ id, state }) => [id, state]));
  const all = [
    ...onPage.map((one) => commentOf('comment', one, one)),
    ...reviews.map((one) => ({
      ...commentOf('review', one, { created_at: one.submitted_at ?? '' }),
      review: one.state,
    })),
    ...onLines.map((one) => ({
      ...commentOf('line', one, one),
      review: states.get(one.pull_request_review_id ?? 0) ?? null,
      place: placeOf(one),
      thread: one.in_reply_to_id ?? one.id,
    })),
  ];
  return all.filter(({ review }) => review !== 'PENDING').toSorted((a, b) => a.at.getTime() - b.at.getTime());
}

/** A review has no time of its last edit, so it counts as edited. */
function commentOf(
  kind: string,
  said: z.infer<typeof SAID>,
  times: { created_at: string; updated_at?: string },
): Comment {
  return {
    key: `${kind}-${said.id}`,
    author: said.user ?? null,
    isRepoOwner: said.author_association === 'OWNER',
    body: (said.body ?? '').replaceAll('\r\n', '\n').trim(),
    url: said.html_url,
    at: new Date(times.created_at),
    isEdited: times.updated_at !== times.created_at,
    review: null,
    place: null,
    thread: null,
  };
}

function placeOf({ path, line, start_line: start, original_line: original }: z.infer<typeof LINE_COMMENT>): string {
  if (line) return `${path}:${start ? `${start}-` : ''}${line}`;
  return original ? `${path}, at what was line ${original}` : path;
}

/** The user whose login `gh` has. Null for an app's token, such as that of a GitHub Actions job. */
export function viewerOf(github: GitHub): Promise<User | null> {
  return github.get('/user', USER).catch(nullOn(403));
}

// We write under a person's own login, so only a mark tells our words from theirs.

export function mark(what: string): string {
  return `<!-- countersign:${what} -->`;
}

export function isMarked({ body }: Comment): boolean {
  return body.startsWith('<!-- countersign:');
}

/** Anybody can copy a mark, so what we have said is told by its author too. */
export function oursAmong(comments: Comment[], viewer: User | null): Comment[] {
  const isOurs = ({ author }: Comment): boolean => (viewer ? author?.id === viewer.id : author?.type === 'Bot');
  return comments.filter((one) => isMarked(one) && isOurs(one));
}

/** What we have said on a pull request so far, and the means to say more. */
export class Voice {
  private constructor(
    private readonly on: OnGitHub,
    readonly said: Comment[],
  ) {}

  static async of(on: OnGitHub): Promise<Voice> {
    return new Voice(on, oursAmong(await commentsOn(on), await viewerOf(on.github)));
  }

  hasSaid(what: string): boolean {
    return this.said.some(({ body }) => body.includes(mark(what)));
  }

  private get summary(): Comment | undefined {
    return this.said.find(({ body, key }) => key.startsWith('comment-') && body.startsWith(mark('summary')));
  }

  blockOfSummary(name: string): string | null {
    return splitAtBlock(this.summary?.body ?? '', name)?.[1] ?? null;
  }

  /** A pull request has one summary. A review and a watch each have a block of it. */
  async summarize(name: string, content: string): Promise<void> {
    const { github, number } = this.on;
    const { summary } = this;
    const body = withBlock(summary?.body ?? mark('summary'), name, content);
    if (body === summary?.body) return;
    if (summary)
      await github.send('PATCH', `issues/comments/${summary.key.replace('comment-', '')}`, { body }, z.unknown());
    else await github.send('POST', `issues/${number}/comments`, { body }, z.unknown());
  }

  /** Once for each `what`, also where an attempt has died after it had answered. */
  async answer(what: string, { thread }: Pick<Asker, 'thread'>, text: string): Promise<void> {
    if (this.hasSaid(what)) return;
    const { github, number } = this.on;
    const body = `${mark(what)}\n\n${text}`;
    // A thread may have been deleted, and a pending review of the same login blocks any reply.
    const reply = (): Promise<object | null> =>
      github
        .send('POST', `pulls/${number}/comments/${thread}/replies`, { body }, z.object({}))
        .catch(nullOn(403, 404, 422));
    if (thread === null || !(await reply()))
      await github.send('POST', `issues/${number}/comments`, { body }, z.unknown());
  }
}
