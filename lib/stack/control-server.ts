import { randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { InputError, messageOf } from '../common/errors.js';
import type { Holder } from './lock.js';
import { type Answer, type Progress, PROTOCOL, type Reply, type Request } from './protocol.js';

const MAX_REQUEST_CHARS = 4 * 1024 * 1024;

type Handler = (request: Request, progress: Progress) => Promise<Answer>;

/** Loopback TCP, since a Unix socket's path can be too long. Other users can reach the port, hence the token. */
export async function serveControl(handle: Handler): Promise<Holder['control']> {
  const token = randomBytes(32).toString('hex');
  const server = createServer((socket) => {
    let received = '';
    socket.setEncoding('utf8').setNoDelay();
    socket.on('error', () => socket.destroy());
    socket.setTimeout(30_000, () => socket.destroy());
    socket.on('data', function onData(chunk: string) {
      received += chunk;
      if (!chunk.includes('\n') && received.length < MAX_REQUEST_CHARS) return;
      socket.off('data', onData);
      const request = authenticate(received, token);
      if (request) void answer(socket, request, handle);
      else socket.destroy();
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { port: (server.address() as AddressInfo).port, token, protocol: PROTOCOL };
}

function authenticate(line: string, token: string): Request | null {
  try {
    const message = JSON.parse(line) as { token: string; request: Request };
    return timingSafeEqual(Buffer.from(message.token), Buffer.from(token)) ? message.request : null;
  } catch {
    return null;
  }
}

async function answer(socket: Socket, request: Request, handle: Handler): Promise<void> {
  const send = (reply: Reply): void => {
    if (socket.writable) socket.write(`${JSON.stringify(reply)}\n`);
  };
  const pulse = setInterval(() => send({ kind: 'busy' }), 1000);
  try {
    send(await handle(request, (text) => send({ kind: 'progress', text })));
  } catch (error) {
    send({ kind: 'error', isInput: error instanceof InputError, message: messageOf(error) });
  } finally {
    clearInterval(pulse);
    socket.end();
  }
}
