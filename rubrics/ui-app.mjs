// Starts the app in the current folder, for a rubric whose evidence has no `serve`.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { extname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';

const START_MS = 120_000;
const FILL_IN = 'Say how to start the app in `evidence.serve`: `countersign init --rubric ui` writes a rubric to edit.';
const TYPES = {
  '.html': 'text/html; charset=utf-8',
  '.css': 'text/css',
  '.js': 'text/javascript',
  '.mjs': 'text/javascript',
  '.json': 'application/json',
  '.svg': 'image/svg+xml',
  '.wasm': 'application/wasm',
};

/** Resolves to the app's URL. What it starts ends with the capture. */
export async function startApp() {
  const { scripts = {} } = existsSync('package.json') ? JSON.parse(readFileSync('package.json', 'utf8')) : {};
  const script = ['dev', 'start'].find((name) => name in scripts);
  if (script) return runScript(script);
  const root = ['.', 'public', 'site', 'docs', 'src'].find((dir) => existsSync(join(dir, 'index.html')));
  if (root) return `http://127.0.0.1:${(await listen(serveFiles(root))).address().port}`;
  throw new Error(`There is no dev or start script, and no index.html. ${FILL_IN}`);
}

async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server;
}

function serveFiles(root) {
  return createServer((request, response) => {
    try {
      const path = join('/', decodeURIComponent(request.url.split('?')[0])).replace(/\/$/, '/index.html');
      const content = readFileSync(join(root, path));
      response.writeHead(200, { 'content-type': TYPES[extname(path)] ?? 'application/octet-stream' }).end(content);
    } catch {
      response.writeHead(404).end();
    }
  });
}

async function runScript(script) {
  const probe = await listen(createServer());
  const { port } = probe.address();
  await once(probe.close(), 'close');

  const path = `${join(process.cwd(), '.tools/bin')}:${process.env.PATH}`;
  const env = { ...process.env, PATH: path, PORT: String(port), BROWSER: 'none' };
  // Only Yarn can run a project that has no node_modules.
  const app = spawn(existsSync('.pnp.cjs') ? 'yarn' : 'npm', ['run', script], { env });
  let output = '';
  for (const stream of [app.stdout, app.stderr]) stream.on('data', (chunk) => (output += chunk));

  for (const deadline = Date.now() + START_MS; app.exitCode === null && Date.now() < deadline; await sleep(200)) {
    // A server either takes PORT or prints the one that it chose.
    const printed = /(?:localhost:|127\.0\.0\.1:|0\.0\.0\.0:|\bport:? )(\d{2,5})/i.exec(
      stripVTControlCharacters(output),
    );
    for (const url of [port, printed?.[1]].filter(Boolean).map((number) => `http://localhost:${number}`)) {
      const answer = await fetch(url, { redirect: 'manual', signal: AbortSignal.timeout(30_000) }).catch(() => null);
      if (answer) return url;
    }
  }
  throw new Error(`The ${script} script did not start a server. ${FILL_IN}\n${output.slice(-3000)}`);
}
