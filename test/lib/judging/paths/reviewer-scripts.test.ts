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
};
const entries = Object.entries(FILES);
const base: any = {
  files: new Map(entries.map(([path]) => [path, { mode: '100644', blob: path }])),
  changed: new Map(entries.map(([path, text]) => [path, Buffer.from(text)])),
};

test.for([
  ['cd tools && sh review.sh | tail -1', ['tools/review.sh', 'tools/prompt.md']],
  ['bash -euo pipefail tools/review.sh', ['tools/review.sh', 'tools/prompt.md']],
  [`sh -c 'bash own.sh'`, ['own.sh', 'helper.sh']],
  ['bash own.sh', ['own.sh', 'helper.sh']],
  ['python3 review.py', ['review.py', 'second.py', 'lib/verdict.py', 'more/other.py']],
  ['node review.js', ['review.js', 'judge/index.js']],
  ['grep -q x src/work.js && /usr/bin/judge', []],
] as const)('the reviewer `%s`', ([command, wanted]) => {
  expect(Object.keys(FILES).filter(reviewerScripts(base, [command], ''))).toEqual(wanted);
});
