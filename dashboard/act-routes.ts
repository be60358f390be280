import { randomUUID } from 'node:crypto';
import { type Handler, Hono } from 'hono';
import * as z from 'zod';
import { allow, cancel, dismiss, retry, revise, ship } from '../client/acts.js';
import type { ActOptions } from '../client/api.js';
import type { Connection } from '../client/connection.js';
import { changeSinceShown, continueLoop } from '../client/continue.js';
import { startLanding } from '../client/land.js';
import { cancelLanding } from '../client/landings.js';
import { readLoop, recordOf } from '../client/loops.js';
import { pruneBranches } from '../client/prune-branches.js';
import { decideOnEdit } from '../client/rubrics.js';
import { InputError, ServiceError } from '../lib/common/errors.js';
import { printable } from '../lib/common/text.js';
import { actById } from '../lib/ledger/acts.js';
import type { Act } from '../lib/views/loop.js';
import { ACT_NAMES } from '../workflows/loop/actions.js';
import { Outcomes, type Progress } from './outcomes.js';
import type { EditTests } from './queries/edit-tests.js';

// The part of the dashboard's API that changes things.

// A file that is broken or missing has a shorter version than a rubric.
const hash = z.string().regex(/^[\da-f]{32,64}$/);
const text = z.string().optional();
const flag = z.boolean().optional();
const number = z.number().optional();
const does = z.enum(ACT_NAMES).optional();

// The target has no default: an act is on what the person saw. Nor can a request say who acts.
const ON_DRAFT = z.strictObject({ draft: hash, note: text });
const ON_SHIP = ON_DRAFT.extend({ message: text, ifApproved: flag, obstacles: text });
const ON_ROUND = z.strictObject({ round: number, status: text, note: text, maxRounds: number, budget: number });
// A note can come before there is any draft.
const ON_ANY_WORK = z.strictObject({ draft: hash.nullable(), note: text, does, question: text });
const ON_FINDING = z.strictObject({ finding: z.string(), note: z.string() });
const ON_WAIT = z.strictObject({ status: text, draft: hash.optional() });
const ON_EDIT = z.strictObject({ version: hash, against: hash.optional(), proposal: text, note: text });
const ON_LOOPS = z.strictObject({ ids: z.array(z.string()), onto: text, update: flag, repair: flag });
const NOTHING = z.strictObject({});

const DONE: Progress = { state: 'done' };
const refused = (reason: string): Progress => ({ state: 'refused', text: reason });

export type Sender = Pick<ActOptions, 'as' | 'key'>;

/** Makes the handler of an act, which is given the `id` in its path and its body. */
type Acting = <T>(
  schema: z.ZodType<T>,
  act: (id: string, body: T, params: Record<string, string>) => Promise<Progress>,
) => Handler;

export function actRoutes(connection: Connection, sender: Sender, editTests: EditTests): Hono {
  const outcomes = new Outcomes();
  const acting: Acting = (schema, act) => async (c) => {
    const parsed = schema.safeParse(await c.req.json().catch(() => null));
    if (!parsed.success) throw new InputError(z.prettifyError(parsed.error));
    const params: Record<string, string> = c.req.param();
    const key = c.req.query('key') ?? randomUUID();
    outcomes.start(key, () => act(params.id ?? '', parsed.data, params));
    return c.json({ key }, 202);
  };
  return new Hono()
    .get('/outcomes', async (c) =>
      c.json(await Promise.all((c.req.queries('key') ?? []).map((key) => outcomes.of(key)))),
    )
    .route('/loops/:id', loopActs(connection, sender, acting))
    .route('/rubrics/:id', rubricActs(connection, sender, acting, editTests))
    .route('/landings', landingActs(connection, acting));
}

function loopActs(connection: Connection, sender: Sender, acting: Acting): Hono {
  const ruling = async (act: Promise<Act>): Promise<Progress> => progressOf(connection, await act);
  const routes: Record<string, Handler> = {
    ship: acting(ON_SHIP, (id, body) => ruling(ship(connection, id, { ...body, ...sender }))),
    allow: acting(ON_DRAFT, (id, body) => ruling(allow(connection, id, { ...body, ...sender }))),
    dismiss: acting(ON_FINDING, (id, { finding, note }) =>
      ruling(dismiss(connection, id, finding, { note, ...sender })),
    ),
    revise: acting(ON_ANY_WORK, async (id, body) => {
      // The page was given the question with its control characters spelled out.
      const asked = (await readLoop(connection, id)).request?.reason;
      const question = asked !== undefined && printable(asked) === body.question ? asked : body.question;
      return ruling(revise(connection, id, { ...body, question, draft: body.draft ?? undefined, ...sender }));
    }),
    retry: acting(ON_WAIT.extend({ does }), async (id, body) => {
      const change = await changeSince(connection, id, body);
      return change ? refused(change) : ruling(retry(connection, id, { does: body.does, ...sender }));
    }),
    continue: acting(ON_ROUND, async (id, { status, ...options }) => {
      const change = await changeSinceShown(connection, id, status);
      if (change) return refused(change);
      return { state: 'done', loopId: await continueLoop(connection, id, { ...options, ...sender }) };
    }),
    cancel: acting(ON_WAIT, async (id, body) => {
      const change = await changeSince(connection, id, body);
      return change ? refused(change) : cancelLoop(connection, id, sender);
    }),
    // Any loop of a pull request stands for its watch.
    unwatch: acting(NOTHING, async (id) => {
      const { watch } = await readLoop(connection, id);
      if (watch?.state !== 'open') return refused('its pull request is no longer watched');
      await cancel(connection, id, sender);
      return DONE;
    }),
  };
  const app = new Hono();
  for (const [name, handler] of Object.entries(routes)) app.post(`/${name}`, handler);
  return app;
}

function progressOf(connection: Connection, { id, accepted, reason }: Act): Progress {
  if (accepted !== null) return accepted ? DONE : refused(reason ?? '');
  return {
    state: 'queued',
    text: 'It is recorded, but no worker has answered. It is carried out as soon as one runs.',
    again: async () => progressOf(connection, await actById(await connection.ledger(), id)),
  };
}

/** For the acts that name no draft to the worker: how the loop has moved on since the page showed it, if it has. */
async function changeSince(
  connection: Connection,
  id: string,
  { status, draft }: z.infer<typeof ON_WAIT>,
): Promise<string | null> {
  const change = await changeSinceShown(connection, id, status);
  if (change) return change;
  const loop = await readLoop(connection, id);
  if (!loop.open) return `the loop has ended as ${loop.status}`;
  return draft === undefined || draft === loop.rounds.at(-1)?.draft ? null : 'the loop has another draft by now';
}

async function cancelLoop(connection: Connection, id: string, sender: Sender): Promise<Progress> {
  const delay = await cancel(connection, id, sender).then(
    () => undefined,
    async (error: unknown) => {
      if (error instanceof ServiceError && (await recordOf(connection, id)).cancelRequested) return error.message;
      throw error;
    },
  );
  const look = async (): Promise<Progress> => {
    const { open, status } = await recordOf(connection, id);
    if (open) return { state: 'queued', text: delay, again: look };
    return status === 'cancelled' || status === 'escalated' ? DONE : refused(`the loop has ended as ${status}`);
  };
  return look();
}

function rubricActs(connection: Connection, sender: Sender, acting: Acting, editTests: EditTests): Hono {
  const decide = (kind: 'approve' | 'reject'): Handler =>
    acting(ON_EDIT, async (id, body) =>
      progressOf(connection, await decideOnEdit(connection, { id }, kind, { ...body, ...sender })),
    );
  const test = acting(z.strictObject({ budget: number }), async (id, { budget }, { proposal = '' }) => {
    await editTests.start(id, proposal, { budget, ...sender });
    return DONE;
  });
  return new Hono()
    .post('/approve', decide('approve'))
    .post('/reject', decide('reject'))
    .post('/proposals/:proposal/test', test);
}

function landingActs(connection: Connection, acting: Acting): Hono {
  const start = acting(ON_LOOPS, async (_id, { ids, ...options }) => {
    return { state: 'done', landingId: await startLanding(connection, ids, options) };
  });
  const stop = acting(NOTHING, async (id) => {
    const { status } = await cancelLanding(connection, id);
    return status === 'cancelled' ? DONE : refused(`the landing has ended as ${status}`);
  });
  const prune = acting(ON_LOOPS.pick({ ids: true }), async (_id, { ids }) => {
    const { kept } = await pruneBranches(connection, ids);
    return kept.length === 0
      ? DONE
      : refused(kept.map(({ branch, reason }) => `${branch} was kept. ${reason}`).join(' '));
  });
  return new Hono().post('/', start).post('/prune', prune).post('/:id/cancel', stop);
}
