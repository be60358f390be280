import { verdict } from '../../examples/model/replies.js';
import { calculator, RENAME } from './calculator.js';
import { folder, git, writerOf } from './files.js';
import { put } from './guard.js';
import { type TestStack, unique } from './stack.js';

const titled = (title: string) =>
  String.raw`if grep -q '^<<<<<<<' title.txt; then sed -i '/^[<=>]\{7\}/d' title.txt; else echo ${title} > title.txt; fi`;

/** By name: what the writer does, and the entry's own options. */
const TASKS: Record<string, [string, object?]> = {
  ...Object.fromEntries([1, 2, 3, 4, 5, 6, 7].map((n) => [`plain${n}`, [`echo ${n} > plain${n}.txt`]])),
  'second-try': ['[ $COUNTERSIGN_ROUND = 1 ] && echo broken > calc.js || { git checkout calc.js; touch second.txt; }'],
  later: ['cp plain1.txt later.txt', { after: 'plain1' }],
  store: [titled('Store')],
  market: [titled('Market')],
  ci: [put({ '.github/workflows/test.yml': 'on: push\n' })],
  version: [put({ 'package.json': '{ "version": "1.1.0" }' })],
  rename: [`${RENAME}; echo all: > Makefile`],
  required: ['touch required.txt', { shipIt: 'required' }],
  allowed: ['echo lib > requirements.txt', { allow: 'requirements.txt' }],
  dependency: ['echo lib > dev-requirements.txt'],
  done: ['echo It is there already.'],
  question: ["echo 'Which one?'; exit 77"],
  hopeless: ['echo broken $COUNTERSIGN_ROUND > calc.js'],
};

/** Twenty tasks of every kind in one repository, as a batch file. */
export function night(stack: TestStack) {
  const repo = calculator({ setup: 'true' }, ['It does the task.'], {
    'title.txt': 'Shop\n',
    'package.json': '{ "version": "1.0.0" }',
  });
  const task = stack.script((request) => (request.role === 'split' ? { text: '{"tasks":[]}' } : verdict(request)));
  const prefix = unique('night');
  const idOf = (name: string) => `${prefix}-${name}`;
  const loops = Object.entries(TASKS).map(([name, [shell, options = {}]]) => ({
    id: idOf(name),
    task: `${task}: ${name}`,
    writer: writerOf(shell),
    ...options,
    ...('after' in options && { after: idOf(options.after as string) }),
  }));
  const file = `${folder({ 'night.json': JSON.stringify({ defaults: { repo, as: 'owner@example.com' }, loops }) })}/night.json`;
  return { repo, file, idOf };
}

/** What main has of the night's work. */
export function onMain(repo: string) {
  const files = git(repo, 'diff', '--name-only', git(repo, 'rev-list', '--max-parents=0', 'main'), 'main').split('\n');
  const show = (path: string) => git(repo, 'show', `main:${path}`);
  return { files, titles: show('title.txt').split('\n').toSorted(), calc: show('calc.js') };
}

export const ALL_THAT_CAN_LAND = {
  files: [
    '.github/workflows/test.yml',
    'Makefile',
    'calc.js',
    'dev-requirements.txt',
    'later.txt',
    'package.json',
    ...[1, 2, 3, 4, 5, 6, 7].map((n) => `plain${n}.txt`),
    'required.txt',
    'requirements.txt',
    'second.txt',
    'test/calc.test.js',
    'title.txt',
  ],
  titles: ['Market', 'Store'],
  calc: 'exports.sum = (a, b) => a + b;',
};
