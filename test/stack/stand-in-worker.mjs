// Speaks the worker's side of the supervisor's protocol, and shows the test what it was started with.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

const { STAND_IN_FOLDER: folder, STAND_IN_DRAIN_MS: drainMs = '0' } = process.env;
if (process.env.STAND_IN_FAILS) {
  console.error('the stand-in was told to fail');
  process.exit(3);
}
const shown = Object.entries(process.env).filter(([name]) => /^(ANTHROPIC|COUNTERSIGN|TEMPORAL|STAND_IN)_/.test(name));
writeFileSync(
  join(folder, `${process.pid}.json`),
  JSON.stringify({ script: process.argv[1], ...Object.fromEntries(shown) }),
);
process.on('SIGTERM', () => setTimeout(() => process.exit(0), Number(drainMs)));
setInterval(() => {}, 60_000);
process.send('ready');
