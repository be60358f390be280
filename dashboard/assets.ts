import { readFile } from 'node:fs/promises';
import { Hono } from 'hono';
import { html } from 'hono/html';
import { packagePath } from '../lib/package.js';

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
export async function assetRoutes(token: string, actor: string): Promise<Hono> {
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
