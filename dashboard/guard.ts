import { createHash, timingSafeEqual } from 'node:crypto';
import type { MiddlewareHandler } from 'hono';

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
export function guard(token: string): MiddlewareHandler {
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
