import { verdict, writeFiles } from '../../examples/model/replies.js';
import { type Bench, COMMIT, expectAll, type Figure, seconds } from './bench.js';

/** As many as a worker runs agents at once. */
const AT_ONCE = 100;
const ANSWER_MS = 5000;
const TEST = 'node --test';
const FILES = {
  'sum.js': 'exports.sum = (a, b) => a + b;\n',
  'sum.test.js': `require('node:test')('sums', () => require('node:assert').equal(require('./sum').sum(1, 2), 3));\n`,
};

// As many calls as a loop makes: two for the writer (its edit, then its end) and one for the reviewer.
const BARE_CALLS = `
call() {
  curl -fsS -o /dev/null "$ANTHROPIC_BASE_URL/v1/messages" -H "x-api-key: $ANTHROPIC_API_KEY" -H 'anthropic-version: 2023-06-01' \\
    -H 'content-type: application/json' -d '{"model":"claude-sonnet-5-6","max_tokens":99,"messages":[{"role":"user","content":"Go"}]}'
}
one() {
  git clone -q "$1" "bare-$2"; cd "bare-$2"
  ${TEST} >/dev/null
  for round in 1 2 3; do call; echo "// Round $round" >> sum.js; call; ${TEST} >/dev/null; call; done
  git add -A; ${COMMIT}; git push -q origin "HEAD:refs/heads/bare-$2"
}
export -f call one
seq "$2" | xargs -P ${AT_ONCE} -n 1 bash --norc -ec 'one "$@"' bare "$1"`;

export async function parallel(bench: Bench, count: number, target: number): Promise<Figure[]> {
  const repo = await bench.repository(FILES, { checks: [{ name: 'test', run: TEST }] }, '1. It is right.\n');
  bench.script = () => ({ text: 'Done.', delayMs: ANSWER_MS });
  const baseline = await seconds(() => bench.bash(BARE_CALLS, repo, String(count)));

  await bench.up();
  bench.script = (request) => {
    // No two loops have the same draft, so no cache spares one its work.
    const task = /Change it \d+/.exec(request.prompt)?.[0];
    const edit = { 'sum.js': `${FILES['sum.js']}// Round ${request.round} of ${task}\n` };
    const isContent = request.prompt.includes('// Round 3');
    const reply =
      request.role === 'writer'
        ? writeFiles(request, edit)
        : verdict(request, isContent ? {} : { 1: ['FAIL', 'Not yet.'] });
    return { ...reply, delayMs: ANSWER_MS };
  };
  const ours = await seconds(async () => {
    const loops = await Promise.all(
      Array.from({ length: count }, (_, i) => bench.countersign.start({ task: `Change it ${i}`, repo })),
    );
    expectAll(await Promise.all(loops.map((loop) => loop.wait())), 'approved', 3);
  });
  return [{ name: `${count.toLocaleString('en')} parallel 3-round loops`, ours, baseline, unit: 's', target }];
}
