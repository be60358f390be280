import { stripVTControlCharacters } from 'node:util';
import { type Context, Hono } from 'hono';
import * as z from 'zod';
import { allow, cancel, dismiss, retry, revise, ship } from '../client/acts.js';
import type { ActOptions } from '../client/api.js';
import type { Connection } from '../client/connection.js';
import { diffOf, evidenceFor } from '../client/content.js';
import { changeSinceShown, continueLoop } from '../client/continue.js';
import type { Actor } from '../client/identity.js';
import { startLanding } from '../client/land.js';
import { cancelLanding, readLanding } from '../client/landings.js';
import { logOf } from '../client/log.js';
import { readLoop } from '../client/loops.js';
import { withTarget } from '../client/results.js';
import { decideOnEdit } from '../client/rubrics.js';
import { InputError } from '../lib/common/errors.js';
import { IMAGE_TYPES } from '../lib/judging/verdicts/verdict.js';
import { ACT_NAMES } from '../workflows/loop/actions.js';
import type { EditTests } from './queries/edit-tests.js';
import { inboxOf } from './queries/inbox.js';
import { landable, loopDetail, spendOver } from './queries/loops.js';
import { rubricDetail, rubricsOf, rubricSource, versionDetail } from './queries/rubrics.js';

// The dashboard's API.

const PLAIN_TEXT = 'text/plain; charset=utf-8';

function wholeNumber(text = '0'): number {
  if (!/^\d{1,6}$/.test(text)) throw new InputError(`"${text}" is not a whole number.`);
  return Number(text);
}

export function readRoutes(connection: Connection, actor: Actor, editTests: EditTests): Hono {
  return new Hono()
    .route('/loops', loopRoutes(connection, actor))
    .route('/rubrics', rubricRoutes(connection, actor, editTests))
    .get('/landings', async (c) => {
      const { search, page } = c.req.query();
      return c.json(await landable(connection, { search, page: wholeNumber(page) }));
    })
    .get('/landings/:id', async (c) => c.json(await readLanding(connection, c.req.param('id'))))
    .get('/spend', async (c) => c.json(await spendOver(connection, wholeNumber(c.req.query('days') ?? '30'))));
}

function loopRoutes(connection: Connection, actor: Actor): Hono {
  return new Hono()
    .get('/', async (c) => {
      const { filter, search, page } = c.req.query();
      return c.json(await inboxOf(connection, { filter, search, page: wholeNumber(page) }));
    })
    .get('/:id', async (c) => c.json(await loopDetail(connection, c.req.param('id'), actor)))
    .get('/:id/target', async (c) =>
      c.json((await withTarget(connection, await readLoop(connection, c.req.param('id')))).target),
    )
    .get('/:id/document', async (c) => {
      const { output } = await readLoop(connection, c.req.param('id'));
      return output === null ? c.notFound() : c.body(output, 200, { 'Content-Type': PLAIN_TEXT });
    })
    .get('/:id/rounds/:n/diff', async (c) => {
      const between = { round: wholeNumber(c.req.param('n')), from: wholeNumber(c.req.query('from')) };
      const { draft, patch } = await diffOf(connection, c.req.param('id'), between);
      return c.json({ draft, patch: patch.toString() });
    })
    .get('/:id/rounds/:n/log', async (c) => {
      const entries = await logOf(connection, c.req.param('id'), wholeNumber(c.req.param('n')));
      return c.json(entries.map(({ name, text }) => ({ name, text: stripVTControlCharacters(text) })));
    })
    .get('/:id/rounds/:n/evidence', async (c) => {
      const name = c.req.query('name') ?? '';
      const [file] = await evidenceFor(connection, c.req.param('id'), wholeNumber(c.req.param('n')), name);
      if (!file) return c.notFound();
      // No SVG, which can hold a script. Whatever else was captured is served as plain text.
      const type = Object.values(IMAGE_TYPES).includes(file.mediaType) ? file.mediaType : PLAIN_TEXT;
      return c.body(new Uint8Array(file.content), 200, { 'Content-Type': type });
    });
}

function rubricRoutes(connection: Connection, actor: Actor, editTests: EditTests): Hono {
  return new Hono()
    .get('/', async (c) => c.json(await rubricsOf(connection)))
    .get('/:id', async (c) => c.json(await rubricDetail(connection, c.req.param('id'), actor)))
    .get('/:id/versions/:version', async (c) =>
      c.json(await rubricSource(connection, c.req.param('id'), c.req.param('version'))),
    )
    .get('/:id/proposals/:proposal', async (c) =>
      c.json(await versionDetail(connection, c.req.param('id'), c.req.param('proposal'))),
    )
    .get('/:id/proposals/:proposal/test', (c) => c.json(editTests.of(c.req.param('proposal'))));
}

// A file that is broken or missing has a shorter version than a rubric.
const hash = z.string().regex(/^[\da-f]{32,64}$/);
const text = z.string().optional();
const flag = z.boolean().optional();
const number = z.number().optional();

// The target has no default: an act is on what the person saw. Nor can a request say who acts.
const ON_DRAFT = z.strictObject({ draft: hash, note: text });
const ON_SHIP = ON_DRAFT.extend({ message: text, ifApproved: flag, obstacles: text });
const ON_ROUND = z.strictObject({ round: number, status: text, note: text, maxRounds: number, budget: number });
// A note can come before there is any draft.
const ON_ANY_WORK = z.strictObject({
  draft: hash.nullable(),
  note: text,
  does: z.enum(ACT_NAMES).optional(),
  question: text,
});
const ON_FAILURE = z.strictObject({ does: z.enum(ACT_NAMES).optional() }).nullable();
const ON_EDIT = z.strictObject({ version: hash, against: hash.optional(), proposal: text, note: text });
const ON_LOOPS = z.strictObject({ ids: z.array(z.string()), onto: text, update: flag, repair: flag });

const ACCEPTED = { accepted: true, reason: null };
const refused = (reason: string): object => ({ accepted: false, reason });

type Sender = Pick<ActOptions, 'as' | 'key'>;

async function bodyOf<T>(c: Context, schema: z.ZodType<T>): Promise<T> {
  const parsed = schema.safeParse(await c.req.json().catch(() => null));
  if (!parsed.success) throw new InputError(z.prettifyError(parsed.error));
  return parsed.data;
}

export function actRoutes(connection: Connection, sender: Sender, editTests: EditTests): Hono {
  return new Hono()
    .route('/loops/:id', loopActs(connection, sender))
    .route('/rubrics/:id', rubricActs(connection, sender, editTests))
    .post('/landings', async (c) => {
      const { ids, ...options } = await bodyOf(c, ON_LOOPS);
      return c.json({ ...ACCEPTED, landingId: await startLanding(connection, ids, options) });
    })
    .post('/landings/:id/cancel', async (c) => {
      const { status } = await cancelLanding(connection, c.req.param('id'));
      return c.json(status === 'cancelled' ? ACCEPTED : refused(`the landing has ended as ${status}`));
    });
}

const idOf = (c: Context): string => c.req.param('id') ?? '';

function loopActs(connection: Connection, sender: Sender): Hono {
  return new Hono()
    .post('/ship', async (c) => c.json(await ship(connection, idOf(c), { ...(await bodyOf(c, ON_SHIP)), ...sender })))
    .post('/allow', async (c) =>
      c.json(await allow(connection, idOf(c), { ...(await bodyOf(c, ON_DRAFT)), ...sender })),
    )
    .post('/continue', async (c) => {
      const { status, ...options } = await bodyOf(c, ON_ROUND);
      const change = await changeSinceShown(connection, idOf(c), status);
      if (change) return c.json(refused(change));
      return c.json({ ...ACCEPTED, loopId: await continueLoop(connection, idOf(c), { ...options, ...sender }) });
    })
    .post('/revise', async (c) => {
      const body = await bodyOf(c, ON_ANY_WORK);
      return c.json(await revise(connection, idOf(c), { ...body, draft: body.draft ?? undefined, ...sender }));
    })
    .post('/dismiss', async (c) => {
      const { finding, note } = await bodyOf(c, z.strictObject({ finding: z.string(), note: z.string() }));
      return c.json(await dismiss(connection, idOf(c), finding, { note, ...sender }));
    })
    .post('/retry', async (c) =>
      c.json(await retry(connection, idOf(c), { ...(await bodyOf(c, ON_FAILURE)), ...sender })),
    )
    .post('/cancel', async (c) => {
      const { status } = await cancel(connection, idOf(c), sender);
      const isClosed = status === 'cancelled' || status === 'escalated';
      return c.json(isClosed ? ACCEPTED : refused(`the loop has ended as ${status}`));
    });
}

function rubricActs(connection: Connection, sender: Sender, editTests: EditTests): Hono {
  const app = new Hono().post('/proposals/:proposal/test', async (c) => {
    const { budget } = await bodyOf(c, z.strictObject({ budget: number }));
    await editTests.start(idOf(c), c.req.param('proposal'), budget);
    return c.json(ACCEPTED);
  });
  for (const kind of ['approve', 'reject'] as const) {
    app.post(`/${kind}`, async (c) => {
      const options = { ...(await bodyOf(c, ON_EDIT)), ...sender };
      return c.json(await decideOnEdit(connection, { id: idOf(c) }, kind, options));
    });
  }
  return app;
}
