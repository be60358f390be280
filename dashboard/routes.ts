import { stripVTControlCharacters } from 'node:util';
import { Hono } from 'hono';
import type { Connection } from '../client/connection.js';
import { diffOf, evidenceFor } from '../client/content.js';
import type { Actor } from '../client/identity.js';
import { logOf } from '../client/log.js';
import { readLoop, summariesOf } from '../client/loops.js';
import { withTarget } from '../client/results.js';
import { InputError } from '../lib/common/errors.js';
import { IMAGE_TYPES } from '../lib/judging/verdicts/verdict.js';
import type { EditTests } from './queries/edit-tests.js';
import { inboxOf } from './queries/inbox.js';
import { landable, landingDetail } from './queries/landings.js';
import { loopDetail, spendOver } from './queries/loops.js';
import { rubricDetail, rubricsOf, versionDetail } from './queries/rubrics.js';

// The part of the dashboard's API that only reads.

const PLAIN_TEXT = 'text/plain; charset=utf-8';

function wholeNumber(text = '0'): number {
  if (!/^\d{1,6}$/.test(text)) throw new InputError(`"${text}" is not a whole number.`);
  return Number(text);
}

export function readRoutes(connection: Connection, actor: Actor, editTests: EditTests): Hono {
  return new Hono()
    .route('/loops', loopRoutes(connection, actor))
    .route('/picked', pickedRoutes(connection, actor))
    .route('/rubrics', rubricRoutes(connection, actor, editTests))
    .get('/landings', async (c) => {
      const { search, page } = c.req.query();
      return c.json(await landable(connection, { search, page: wholeNumber(page) }));
    })
    .get('/landings/:id', async (c) => c.json(await landingDetail(connection, c.req.param('id'))))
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

/** Several loops, each named by an `id` in the query. The summaries are cheap to poll, and tell when to read the rest again. */
function pickedRoutes(connection: Connection, actor: Actor): Hono {
  return new Hono()
    .get('/summaries', async (c) => c.json(await summariesOf(connection, c.req.queries('id') ?? [])))
    .get('/details', async (c) =>
      c.json(await Promise.all((c.req.queries('id') ?? []).map((id) => loopDetail(connection, id, actor)))),
    );
}

function rubricRoutes(connection: Connection, actor: Actor, editTests: EditTests): Hono {
  return new Hono()
    .get('/', async (c) => c.json(await rubricsOf(connection)))
    .get('/:id', async (c) => c.json(await rubricDetail(connection, c.req.param('id'), actor)))
    .get('/:id/proposals/:proposal', async (c) =>
      c.json(await versionDetail(connection, c.req.param('id'), c.req.param('proposal'))),
    )
    .get('/:id/proposals/:proposal/test', (c) => c.json(editTests.of(c.req.param('proposal'))));
}
