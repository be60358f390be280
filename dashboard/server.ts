import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { Hono, type MiddlewareHandler } from 'hono';
import { html } from 'hono/html';
import type { Connection } from '../client/connection.js';
import { signingKey, whoAmI } from '../client/identity.js';
import { InputError, messageOf, ServiceError } from '../lib/common/errors.js';
import { packagePath } from '../lib/common/package.js';
import { actRoutes } from './act-routes.js';
import { EditTests } from './queries/edit-tests.js';
import { readRoutes } from './routes.js';

interface DashboardOptions {
  /** Default: any that is free. */
  port?: number;
  as?: string;
  key?: string;
}

interface Dashboard {
  /** Holds the token. */
  url: string;
  /** The name under which it acts. */
  actor: string;
  close: () => Promise<void>;
}

export async function serveDashboard(
  connection: Connection,
  { port = 0, as, key }: DashboardOptions,
): Promise<Dashboard> {
  if (port > 65_535) throw new InputError('A port is at most 65535.');
  await connection.open();
  connection.isAtTerminal = false;
  const actor = await whoAmI(connection.cwd, as);
  const canSign = (await signingKey(connection.cwd, key)) !== null;
  const editTests = new EditTests(connection);
  const token = randomBytes(24).toString('base64url');

  const app = new Hono()
    .use(guard(token))
    .route('/', await assetRoutes(token, actor))
    .use('/api/*', unlessStopped(connection))
    .route('/api', readRoutes(connection, { by: actor, canSign }, editTests))
    .route('/api', actRoutes(connection, { as: actor, key }, editTests))
    .notFound((c) => c.json({ error: 'There is nothing at this address.' }, 404))
    .onError((error, c) => {
      const status = error instanceof InputError ? 400 : error instanceof ServiceError ? 503 : 500;
      return c.json({ error: messageOf(error) }, status);
    });

  const listener = getRequestListener(app.fetch, { overrideGlobalObjects: false });
  const server = createServer((request, response) => void listener(request, response)).listen(port, '127.0.0.1');
  await once(server, 'listening').catch((error: unknown) => {
    throw new InputError(`Port ${port} cannot be used: ${messageOf(error)}. Without --port, a free one is taken.`);
  });
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/?token=${token}`,
    actor,
    close: async () => {
      server.close().closeAllConnections();
      await Promise.all([once(server, 'close'), editTests.close()]);
    },
  };
}

/** With any port, so that an SSH tunnel works. A rebound DNS name is none of these. */
const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/;

const HEADERS = {
  'Cache-Control': 'no-store',
  'Cross-Origin-Opener-Policy': 'same-origin',
  'Cross-Origin-Resource-Policy': 'same-origin',
  // The token is in the page's address.
  'Referrer-Policy': 'same-origin',
  'X-Content-Type-Options': 'nosniff',
};

/** For every answer but the page itself: opened in a tab, it runs nothing and belongs to no origin. */
const INERT = "sandbox; default-src 'none'; frame-ancestors 'none'";

const digest = (text: string): Buffer => createHash('sha256').update(text).digest();

/**
 * Lets in only the holder of the token, from the dashboard's own page.
 * There is no cookie: a browser would send it to every port of this host, such as a draft's own server.
 */
function guard(token: string): MiddlewareHandler {
  const expected = digest(token);
  return async (c, next) => {
    for (const [name, value] of Object.entries(HEADERS)) c.header(name, value);
    c.header('Content-Security-Policy', INERT);

    const [host = '', origin] = [c.req.header('Host'), c.req.header('Origin')];
    if (!LOOPBACK_HOST.test(host)) return c.text('The dashboard answers only as 127.0.0.1 or localhost.', 403);
    if (origin !== undefined && origin !== `http://${host}`)
      return c.text('The dashboard answers only its own page.', 403);

    // A link or an image can carry the token in its address. An act needs the header, which no form can send.
    const inAddress = ['GET', 'HEAD'].includes(c.req.method) ? c.req.query('token') : undefined;
    const given = c.req.header('Authorization')?.replace(/^Bearer /, '') ?? inAddress ?? '';
    if (!timingSafeEqual(digest(given), expected))
      return c.text('Open the address that `countersign dashboard` printed. Its token changes at every start.', 401);
    return next();
  };
}

const STOPPED =
  'Countersign is stopped. Run `countersign up` to start it. Open loops then go on, and so does this page.';
const POLL_MS = 500;

/** Answers for a local stack that is down. A query would wait for its ledger to come back, and then name a port. */
function unlessStopped(connection: Connection): MiddlewareHandler {
  return async (c, next) => {
    const stopped = (): Response => c.json({ error: STOPPED }, 503);
    if (connection.isStopped()) return stopped();
    // An act that is under way may still be recorded, so it has to give its own answer.
    if (c.req.method !== 'GET') return next();
    let timer: NodeJS.Timeout | undefined;
    const stops = new Promise<Response>((resolve) => {
      timer = setInterval(() => connection.isStopped() && resolve(stopped()), POLL_MS);
    });
    return Promise.race([next(), stops]).finally(() => clearInterval(timer));
  };
}

const PAGE_POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  // With no policy to make one, the browser refuses every way of turning a string into markup.
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join('; ');

const ASSETS = { 'main.js': 'text/javascript', 'main.css': 'text/css', 'icon.svg': 'image/svg+xml' };

/** The page, and what the build bundled from page/. Read once, so that a rebuild cannot take them from a running server. */
async function assetRoutes(token: string, actor: string): Promise<Hono> {
  const app = new Hono();
  for (const [name, type] of Object.entries(ASSETS)) {
    const content = await readFile(packagePath('dist/dashboard/page', name), 'utf8');
    app.get(`/${name}`, (c) => c.body(content, 200, { 'Content-Type': `${type}; charset=utf-8` }));
  }
  return app.get('/', (c) => {
    c.header('Content-Security-Policy', PAGE_POLICY);
    return c.html(
      html`<!doctype html>
        <html lang="en">
          <head>
            <meta charset="utf-8" />
            <meta name="viewport" content="width=device-width, initial-scale=1" />
            <title>Countersign</title>
            <link rel="icon" href="/icon.svg?token=${token}" />
            <link rel="stylesheet" href="/main.css?token=${token}" />
            <script type="module" src="/main.js?token=${token}"></script>
          </head>
          <body data-actor="${actor}">
            <noscript>The dashboard needs JavaScript.</noscript>
          </body>
        </html>`,
    );
  });
}
