import { stripVTControlCharacters } from 'node:util';
import { Hono } from 'hono';
import type { Connection } from '../client/connection.js';
import { diffOf, evidenceFor } from '../client/content.js';
import { logOf } from '../client/log.js';
import { inboxOf, loopDetail, rubricDetail, rubricsOf, rubricSource } from '../client/overview.js';
import { InputError } from '../lib/common/errors.js';
import { IMAGE_TYPES } from '../lib/verdicts/verdict.js';

function wholeNumber(text = '0'): number {
  if (!/^\d{1,6}$/.test(text)) throw new InputError(`"${text}" is not a whole number.`);
  return Number(text);
}

export function readRoutes(connection: Connection): Hono {
  return new Hono()
    .get('/loops', async (c) => {
      const { filter, search, page } = c.req.query();
      return c.json(await inboxOf(connection, { filter, search: search || undefined, page: wholeNumber(page) }));
    })
    .get('/loops/:id', async (c) => c.json(await loopDetail(connection, c.req.param('id'))))
    .get('/loops/:id/rounds/:n/diff', async (c) => {
      const between = { round: wholeNumber(c.req.param('n')), from: wholeNumber(c.req.query('from')) };
      const { draft, patch } = await diffOf(connection, c.req.param('id'), between);
      return c.json({ draft, patch: patch.toString() });
    })
    .get('/loops/:id/rounds/:n/log', async (c) => {
      const entries = await logOf(connection, c.req.param('id'), wholeNumber(c.req.param('n')));
      return c.json(entries.map(({ name, text }) => ({ name, text: stripVTControlCharacters(text) })));
    })
    .get('/loops/:id/rounds/:n/evidence', async (c) => {
      const name = c.req.query('name') ?? '';
      const [file] = await evidenceFor(connection, c.req.param('id'), wholeNumber(c.req.param('n')), name);
      if (!file) return c.notFound();
      // No SVG, which can hold a script. Whatever else was captured is served as plain text.
      const type = Object.values(IMAGE_TYPES).includes(file.mediaType) ? file.mediaType : 'text/plain; charset=utf-8';
      return c.body(new Uint8Array(file.content), 200, { 'Content-Type': type });
    })
    .get('/rubrics', async (c) => c.json(await rubricsOf(connection)))
    .get('/rubrics/:id', async (c) => c.json(await rubricDetail(connection, c.req.param('id'))))
    .get('/rubrics/:id/versions/:version', async (c) =>
      c.json(await rubricSource(connection, c.req.param('id'), c.req.param('version'))),
    );
}
