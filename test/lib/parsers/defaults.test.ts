import { expect, test } from 'vitest';
import { parseDefaults } from '../../../lib/spec/defaults.js';

const parse = (text: string) => parseDefaults('countersign.yaml', Buffer.from(text));
const FILE = 'maxRounds: 5\nbranch: agent/{id}\ncheck: [true, npm test]\n';

test.for([FILE, `\uFEFF${FILE.replaceAll('\n', '\r\n')}`, `# Ours\n---\n${FILE.trim()}`])('%j is read', (text) => {
  expect(parse(text)).toEqual({ maxRounds: 5, branch: 'agent/{id}', check: ['true', 'npm test'] });
});

test.for(['', '# Nothing yet\n'])('%j sets nothing', (text) => expect(parse(text)).toEqual({}));

test.for([
  ['budget: 5\nmax-rounds: 2', /:2: .*max-rounds.*maxRounds/],
  ['maxRounds: 50\nshipIt: always', /:1: maxRounds .*20.*\n.*:2: shipIt must be allowed, required or off/],
  ['budget: 5\ntask: Do it', /:2: task belongs to one loop/],
  ['branch: my branch', /:1: branch must be a name that git takes/],
  ['shipIt: off\nunprotect: package.json', /:2: unprotect needs a person/],
  ['budget: 1\nbudget: 2', /:2: /],
  ['- budget: 1', /:1: the file must be/],
] as const)('%j is refused by line', ([text, message]) => expect(() => parse(text)).toThrow(message));
