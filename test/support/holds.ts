import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import type { Reply } from '../../examples/model/types.js';

/** A reply that comes only once the caller has hung up. */
export const NEVER: Reply = { delayMs: 600_000 };

/** $0.60 of the default writer's output. */
export const SIXTY_CENTS = { outputTokens: 60_000 };

/** Holds something back, such as a scripted reply, until the test lets it go. */
export function latch() {
  let open!: () => void;
  return { opened: new Promise<void>((resolve) => (open = resolve)), open };
}

/** Lets a command ask the test what to do. A connection lasts for as long as any process of that command does. */
export async function startLine(answer: (nth: number) => string) {
  const sockets: Socket[] = [];
  const server = createServer((socket) => {
    sockets.push(socket.on('error', () => {}).resume());
    socket.write(`${answer(sockets.length)}\n`);
  }).unref();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    /** A bash line that puts the answer in `$word`. */
    ask: `exec 5<>/dev/tcp/127.0.0.1/${(server.address() as AddressInfo).port}; read word <&5`,
    sockets,
    close() {
      for (const socket of sockets) socket.destroy();
      server.close();
    },
  };
}
