import { connect } from 'node:net';
import { createInterface } from 'node:readline';
import pLimit from 'p-limit';
import { InputError, ServiceError } from '../common/errors.js';
import type { Holder } from './lock.js';
import type { Answer, Progress, Reply, Request, Stack } from './protocol.js';

/** A busy supervisor sends a line every second, so one that is silent for this long is stuck. */
const SILENCE_MS = 30_000;
/** A script may start thousands of loops at once. The system drops connections beyond its backlog, which may be 128. */
const inTurn = pLimit(64);

/** Null when the supervisor is not there to answer, or has no stack to show. */
export async function ask(holder: Holder | null, request: Request, onProgress?: Progress): Promise<Stack | null> {
  const answer = await inTurn(() => askNow(holder, request, onProgress));
  return answer?.kind === 'stack' ? answer.stack : null;
}

/** Asks the supervisor for the values of variables, by their digests. */
export async function askForValues(holder: Holder | null, digests: string[]): Promise<Record<string, string>> {
  const answer = await inTurn(() => askNow(holder, { kind: 'values', digests }));
  return answer?.kind === 'values' ? answer.values : {};
}

function askNow(holder: Holder | null, request: Request, onProgress?: Progress): Promise<Answer | null> {
  const control = holder?.control;
  if (!control) return Promise.resolve(null);
  return new Promise((resolve, reject) => {
    const socket = connect(control.port, '127.0.0.1');
    socket.write(`${JSON.stringify({ token: control.token, request })}\n`);
    socket.on('close', () => resolve(null));
    socket.setTimeout(SILENCE_MS, () => {
      const found = `The local stack's supervisor (pid ${holder.pid}) does not answer.`;
      reject(new ServiceError(`${found} Run \`countersign down\`, then try again.`));
      socket.destroy();
    });
    const lines = createInterface({ input: socket });
    lines.on('error', () => socket.destroy());
    lines.on('line', (line) => {
      try {
        const reply = JSON.parse(line) as Reply;
        if (reply.kind === 'progress') onProgress?.(reply.text);
        if (reply.kind === 'stack' || reply.kind === 'values') resolve(reply);
        if (reply.kind === 'error') reject(new (reply.isInput ? InputError : ServiceError)(reply.message));
      } catch (error) {
        // A supervisor that is killed can leave half a line.
        if (!(error instanceof SyntaxError)) reject(error);
        socket.destroy();
      }
    });
  });
}
