import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { Hono } from 'hono';
import type { Connection } from '../client/connection.js';
import { signingKey, whoAmI } from '../client/identity.js';
import { EditTests } from '../client/overview/edit-tests.js';
import { InputError, messageOf, ServiceError } from '../lib/common/errors.js';
import { actRoutes } from './acts.js';
import { assetRoutes } from './assets.js';
import { guard } from './guard.js';
import { readRoutes } from './reads.js';
import { unlessStopped } from './stopped.js';

export interface DashboardOptions {
  /** Default: any that is free. */
  port?: number;
  as?: string;
  key?: string;
}

export interface Dashboard {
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
