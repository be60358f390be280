// A command that needs the stack: `DIST WORKER_SCRIPT`. It prints the stack as JSON.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';

const [dist, script] = process.argv.slice(2);
const load = (name) => import(pathToFileURL(join(dist, 'stack', name)).href);
const [{ readSettings }, { ensureStack }] = await Promise.all([load('settings.js'), load('stack.js')]);
const standIn = { script, build: { id: 'first', builtAtMs: 1000 } };
console.log(JSON.stringify(await ensureStack(readSettings(process.env), { standIn })));
