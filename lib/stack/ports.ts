import { randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { connect, createServer } from 'node:net';
import { ServiceError } from '../common/errors.js';

const LOOPBACK = '127.0.0.1';
const reserved = new Set<number>();

/** The first of the preferred ports that is free, or else another. It stays reserved while this process lives. */
export async function choosePort(...preferred: (number | undefined)[]): Promise<number> {
  // Below the range of outgoing connections, one of which could take the port during a restart.
  const others = Array.from({ length: 100 }, () => randomInt(20_000, 32_000)).filter((port) => !reserved.has(port));
  for (const port of [...preferred, ...others]) {
    if (port !== undefined && (await isFree(port)) && (await reservePort(port))) return port;
  }
  throw new ServiceError(`Found no free port on ${LOOPBACK}. The local stack must be allowed to listen there.`);
}

/**
 * A port looks free until its server has started, and again while it restarts. So supervisors mark theirs by binding
 * the UDP port of the same number: that is atomic, seen by every user, and undone by the kernel after a kill.
 */
export function reservePort(port: number): Promise<boolean> {
  if (reserved.has(port)) return Promise.resolve(true);
  return new Promise((resolve) => {
    const socket = createSocket('udp4').unref();
    socket.once('error', () => socket.close(() => resolve(false)));
    socket.bind(port, LOOPBACK, () => {
      reserved.add(port);
      resolve(true);
    });
  });
}

async function isFree(port: number): Promise<boolean> {
  // macOS lets a loopback listener shadow another that listens on every address.
  if (process.platform === 'darwin' && (await answers(port))) return false;
  return new Promise((resolve) => {
    const server = createServer((socket) => socket.destroy());
    server.once('error', () => resolve(false));
    server.listen(port, LOOPBACK, () => server.close(() => resolve(true)));
  });
}

function answers(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(port, LOOPBACK, () => {
      socket.destroy();
      resolve(true);
    });
    socket.on('error', () => resolve(false));
  });
}
