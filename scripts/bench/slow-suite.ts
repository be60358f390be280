import type { Loop } from '../../client/index.js';
import { inTurns as scripted, verdict } from '../../examples/model/replies.js';
import type { ModelRequest, Reply } from '../../examples/model/types.js';
import { BARE_CALL, type Bench, COMMIT, expectAll, type Figure, median, seconds } from './bench.js';

// One ordinary round, where the user waits for the model and for the test suite.

const CALL_MS = 3000;
const SUITE = 'sleep 5; node --test --test-reporter=junit --test-reporter-destination=report.xml';
const TURNS = 3;

const testOf = (name: string): string =>
  `require('node:test')('${name}', () => require('node:assert').ok(require('../${name}.js')));\n`;

// The writer edits, runs the suite and ends. Then come the gate and the review.
const BARE_ROUND = `${BARE_CALL}
work=$(mktemp -d -p .); git clone -q "$1" "$work"; cd "$work"
call; echo 'module.exports = 1;' > bare.js; printf %s "$2" > test/bare.test.js
call; ${SUITE}; call
${SUITE}
call
git add -A; ${COMMIT}; git push -q origin "HEAD:refs/heads/bare-$$"`;

function reply(request: ModelRequest): Reply {
  if (request.role === 'reviewer') return verdict(request);
  const name = /Add (\w+)\.js/.exec(request.prompt)?.[1] ?? 'bare';
  const files = { [`${name}.js`]: 'module.exports = 1;\n', [`test/${name}.test.js`]: testOf(name) };
  const edits = Object.entries(files).map(([path, content]) => ({ name: 'write', input: { path, content } }));
  return request.tools.length > 0 ? scripted(request, [edits, [{ name: 'check', input: {} }]]) : { text: 'Done.' };
}

/** From the start of `countersign run` to its exit, with the stack already up. */
export async function slowSuite(bench: Bench): Promise<Figure[]> {
  await bench.up();
  bench.script = (request) => ({ ...reply(request), delayMs: CALL_MS });
  const samples: number[][] = [];
  for (let turn = 0; turn < TURNS; turn++) {
    const repo = await bench.repository(
      { 'old.js': 'module.exports = 1;\n', 'test/old.test.js': testOf('old'), '.gitignore': 'report.xml\n' },
      { checks: [{ name: 'test', run: SUITE, junit: 'report.xml' }] },
      '1. It is right.\n',
    );
    const loops: Loop[] = [];
    const loop = (name: string): Promise<number> =>
      seconds(async () => loops.push(JSON.parse(await bench.cli(['run', `Add ${name}.js`, '--json'], repo)) as Loop));
    const bare = (): Promise<number> => seconds(() => bench.bash(BARE_ROUND, repo, testOf('bare')));
    const onBase = [await bare(), await loop('first'), await loop('later')];
    await bench.exec('git', ['merge', '--ff-only', loops[1]?.branch ?? ''], repo);
    // The suite has a test more now.
    samples.push([...onBase, await bare(), await loop('next')]);
    expectAll(loops, 'approved', 1);
  }
  const medianAt = (n: number): number => median(samples.map((one) => one[n] ?? NaN));
  return [
    { name: 'A first loop on a base', ours: medianAt(1), baseline: medianAt(0), unit: 's', target: 1.15 },
    { name: 'A later loop on that base', ours: medianAt(2), baseline: medianAt(0), unit: 's', target: 0.9 },
    {
      name: 'A loop on a tree that a gate has passed',
      ours: medianAt(4),
      baseline: medianAt(3),
      unit: 's',
      target: 0.9,
    },
  ];
}
