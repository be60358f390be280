import { expect, test } from 'vitest';
import { reviewerScripts } from '../../../../lib/judging/paths/reviewer-scripts.js';

const FILES = {
  'tools/review.sh': 'cat prompt.md',
  'tools/prompt.md': '',
  'own.sh': '. "$(dirname "$0")/helper.sh"',
  'helper.sh': '',
  'review.py': 'import sys, second\nfrom lib.verdict import V\nfrom more import (\n  util,\n  other)',
  'second.py': '',
  'lib/verdict.py': '',
  'more/other.py': '',
  'review.js': "require('./judge')",
  'judge/index.js': '',
  'src/work.js': '',
  'src/index.js': '',
  'tool/package.json': '{"main": "../start", "scripts": {"judge": "node verdict"}}',
  'tool/verdict.js': '',
  'start.js': '',
  plain: '. ./helper.sh',
  'judge.awk': '',
  'answer.txt': '',
};
const entries = Object.entries(FILES);
const base: any = {
  files: new Map(entries.map(([path]) => [path, { mode: path === 'own.sh' ? '100755' : '100644', blob: path }])),
  changed: new Map(entries.map(([path, text]) => [path, Buffer.from(text)])),
};

test.for([
  ['cd tools && sh review.sh | tail -1', ['tools/review.sh', 'tools/prompt.md']],
  ['bash -euo pipefail tools/review.sh', ['tools/review.sh', 'tools/prompt.md']],
  [`sh -c 'bash own.sh'`, ['own.sh', 'helper.sh']],
  ['bash own.sh', ['own.sh', 'helper.sh']],
  ['python3 review.py', ['review.py', 'second.py', 'lib/verdict.py', 'more/other.py']],
  ['node review.js', ['review.js', 'judge/index.js']],
  ['node review src', ['review.js', 'judge/index.js']],
  ['node --no-warnings judge', ['judge/index.js']],
  ['node tool', ['tool/package.json', 'tool/verdict.js', 'start.js']],
  ['cd tool && npm run -s judge', ['tool/package.json', 'tool/verdict.js']],
  ['npm run -s judge -w tool', ['tool/package.json', 'tool/verdict.js']],
  [`node -e "require('./review')"`, ['review.js', 'judge/index.js']],
  [`python3 -c 'import second'`, ['second.py']],
  ['cat review.js | node', ['review.js', 'judge/index.js']],
  ['node -e "$(cat review.js)"', ['review.js', 'judge/index.js']],
  ['judge "$(cat tools/prompt.md)" "$(cat answer.txt)"', ['tools/review.sh', 'tools/prompt.md']],
  ['sh < own.sh', ['own.sh', 'helper.sh']],
  ['node "$PWD/review.js"', ['review.js', 'judge/index.js']],
  ['node /workspace/review.js', ['review.js', 'judge/index.js']],
  ['"$(git rev-parse --show-toplevel)"/tools/review.sh', ['tools/review.sh', 'tools/prompt.md']],
  ['cd "$(pwd)/tools"; sh review.sh', ['tools/review.sh', 'tools/prompt.md']],
  ['cd "$(git rev-parse --show-toplevel)" && R=$PWD && node "$R/review.js"', ['review.js', 'judge/index.js']],
  ['cat plain | bash', ['helper.sh', 'plain']],
  ['eval "$(cat plain)"', ['helper.sh', 'plain']],
  ['node -e "$( /bin/cat -- /dev/null review.js )"', ['review.js', 'judge/index.js']],
  ['python3 -c "$(tail -n +1 second.py)"', ['second.py']],
  [`node -e "eval(require('fs').readFileSync('start.js', 'utf8'))"; cat answer.txt`, ['start.js']],
  ['flock /tmp/l node start.js', ['start.js']],
  ['awk -f judge.awk answer.txt', ['judge.awk']],
  ['node start.*', ['start.js']],
  ['flock /tmp/l ./own.sh', ['own.sh', 'helper.sh']],
  ['node start.js src/work.js', ['src/work.js', 'start.js']],
  ['llm exec "Review the source in src/work.js"', []],
  ['grep -q x src/work.js && /usr/bin/judge', []],
] as const)('the reviewer `%s`', ([command, wanted]) => {
  expect(Object.keys(FILES).filter(reviewerScripts(base, [command], ''))).toEqual(wanted);
});
