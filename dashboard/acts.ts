import { type Context, Hono } from 'hono';
import * as z from 'zod';
import { allow, cancel, retry, revise, ship } from '../client/acts.js';
import type { ActOptions } from '../client/api.js';
import type { Connection } from '../client/connection.js';
import { continueLoop } from '../client/continue.js';
import { decideOnEdit } from '../client/rubrics.js';
import { InputError } from '../lib/common/errors.js';

const hash = z.string().regex(/^[\da-f]{40,64}$/);
const note = z.string().optional();

// The target has no default: an act is on what the person saw. Nor can a request say who acts.
const ON_DRAFT = z.strictObject({ draft: hash, note });
const ON_SHIP = ON_DRAFT.extend({ message: z.string().optional() });
const ON_ROUND = z.strictObject({ round: z.number().optional(), note });
// A note can come before there is any draft.
const ON_ANY_WORK = z.strictObject({ draft: hash.nullable(), note });
const ON_VERSION = z.strictObject({ version: hash, note });

async function bodyOf<T>(c: Context, schema: z.ZodType<T>): Promise<T> {
  const parsed = schema.safeParse(await c.req.json().catch(() => null));
  if (!parsed.success) throw new InputError(z.prettifyError(parsed.error));
  return parsed.data;
}

export function actRoutes(connection: Connection, actor: Pick<ActOptions, 'as' | 'key'>): Hono {
  const app = new Hono();
  for (const kind of ['approve', 'reject'] as const) {
    app.post(`/rubrics/:id/${kind}`, async (c) =>
      c.json(
        await decideOnEdit(connection, { id: c.req.param('id') }, kind, { ...(await bodyOf(c, ON_VERSION)), ...actor }),
      ),
    );
  }
  return app
    .post('/loops/:id/ship', async (c) =>
      c.json(await ship(connection, c.req.param('id'), { ...(await bodyOf(c, ON_SHIP)), ...actor })),
    )
    .post('/loops/:id/allow', async (c) =>
      c.json(await allow(connection, c.req.param('id'), { ...(await bodyOf(c, ON_DRAFT)), ...actor })),
    )
    .post('/loops/:id/continue', async (c) => {
      const options = { ...(await bodyOf(c, ON_ROUND)), as: actor.as };
      return c.json({
        accepted: true,
        reason: null,
        loopId: await continueLoop(connection, c.req.param('id'), options),
      });
    })
    .post('/loops/:id/revise', async (c) => {
      const body = await bodyOf(c, ON_ANY_WORK);
      return c.json(await revise(connection, c.req.param('id'), { ...body, draft: body.draft ?? undefined, ...actor }));
    })
    .post('/loops/:id/retry', async (c) => c.json(await retry(connection, c.req.param('id'), actor)))
    .post('/loops/:id/cancel', async (c) => {
      const { status } = await cancel(connection, c.req.param('id'));
      const accepted = status === 'cancelled' || status === 'escalated';
      return c.json({ accepted, reason: accepted ? null : `the loop has ended as ${status}` });
    });
}
