import { stripVTControlCharacters } from 'node:util';
import { Hono } from 'hono';
import type { Connection } from '../client/connection.js';
import { diffOf, evidenceFor } from '../client/content.js';
import type { Actor } from '../client/identity.js';
import { readLanding } from '../client/landings.js';
import { logOf } from '../client/log.js';
import { readLoop } from '../client/loops.js';
import type { EditTests } from '../client/overview/edit-tests.js';
import { inboxOf } from '../client/overview/inbox.js';
import { landable } from '../client/overview/landable.js';
import { loopDetail } from '../client/overview/loop.js';
import { rubricDetail, rubricsOf } from '../client/overview/rubrics.js';
import { spendOver } from '../client/overview/spend.js';
import { rubricSource, versionDetail } from '../client/overview/versions.js';
import { withTarget } from '../client/target.js';
import { InputError } from '../lib/common/errors.js';
import { IMAGE_TYPES } from '../lib/verdicts/verdict.js';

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
