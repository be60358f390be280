// Starts one loop for each service, and waits for them all. A service is a repository, or a folder of one.
//
//   node dist/scripts/start-many.js "Add a /health endpoint" ../billing git@example.com:acme/search.git
//   node dist/scripts/start-many.js "Add a /health endpoint" --monorepo ../platform services/billing services/search
import { parseArgs } from 'node:util';
import { connect, type Loop } from '../client/index.js';

// In a project of your own: from 'countersign'.

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { monorepo: { type: 'string' }, rubric: { type: 'string' }, writer: { type: 'string' } },
});
const { monorepo, rubric, writer } = values;
const [task, ...services] = positionals;
if (!task || services.length === 0) {
  console.error('usage: start-many TASK [--monorepo REPO] [--rubric FILE] [--writer AGENT] SERVICE...');
  process.exit(2);
}

const countersign = await connect({ onProgress: console.error });

/** Resolves to whether the service is done. One that cannot be started holds up no other. */
const improve = async (service: string): Promise<boolean> => {
  try {
    const place = monorepo ? { repo: monorepo, dir: service } : { repo: service };
    const handle = await countersign.start({ task, ...place, rubric, writer, maxRounds: 3 });
    const { id, status, reason, branch }: Loop = await handle.wait();
    console.log(`${service}: ${status}, ${branch ?? `${reason}; see countersign status ${id}`}`);
    return branch !== null;
  } catch (error) {
    console.error(`${service}: ${error instanceof Error ? error.message : String(error)}`);
    return false;
  }
};

const done = await Promise.all(services.map(improve));
await countersign.close();
process.exitCode = done.every(Boolean) ? 0 : 1;
