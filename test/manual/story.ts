import { readFileSync } from 'node:fs';
import { refund } from '../../examples/demos/refund.js';
import { failing, type Ruling, verdict, writeFiles } from '../../examples/model/replies.js';
import type { ModelRequest, Reply } from '../../examples/model/types.js';
import { packagePath } from '../../lib/common/package.js';

// What the model says in the tutorial and the guides.

const [SOURCE, TEST] = ['src/slug.js', 'test/slug.test.js'];
const read = (path: string) => readFileSync(packagePath('examples/projects/slugs', path), 'utf8');
export const SLUGS = Object.fromEntries(['package.json', SOURCE, TEST].map((path) => [path, read(path)]));

const testOf = (name: string, call: string, file = 'slug') =>
  `import assert from 'node:assert/strict';\nimport { test } from 'node:test';\nimport * as it from '../src/${file}.js';\n` +
  `test('${name}', () => assert.ok(it.${call}));\n`;
const from = (plain: string) =>
  SLUGS[SOURCE].replace('  const words = title', `  const plain = ${plain};\n  const words = plain`);
const cutAt = (source: string, cut: string) =>
  source.replace('(title)', '(title, max = 80)').replace("join('-')", `join('-')${cut}`);

const ACCENTS = from("title.normalize('NFD').replace(/\\p{M}/gu, '')");
export const NAIVE_LENGTH = { [SOURCE]: cutAt(SLUGS[SOURCE], '.slice(0, max)') };

interface Story {
  /** The files that the writer leaves in each round, the last of them from then on. */
  drafts: Record<string, string>[];
  summary: string;
  /** The reviewer fails a draft that has this text. */
  objection?: { to: string; ruling: Ruling };
}

/** By words of the task. */
const STORIES: Record<string, Story> = {
  'keep accented letters': {
    drafts: [
      {
        [SOURCE]: from("title.replaceAll('é', 'e')"),
        'test/accents.test.js': testOf('keeps accented letters', "slugify('Café') === 'cafe'"),
      },
      { [SOURCE]: ACCENTS },
    ],
    summary: 'Keep accented letters in slugs',
    objection: {
      to: "replaceAll('é'",
      ruling: failing('"Über" still becomes "ber".', { title: 'Only é is handled', file: SOURCE, line: 2 }),
    },
  },
  // The tutorial's writer has this task on top of the accents, and the guide's on top of a branch that fails.
  'Every exported function has a doc comment': {
    drafts: ['.slice(0, max)', ".concat('-').slice(0, max + 1).replace(/-?[^-]*$/, '')"].map((cut) => ({
      [SOURCE]: `/** A title's words, for a URL. */\n${cutAt(ACCENTS, cut)}`,
    })),
    summary: 'Give slugs a maximum length',
  },
  'take a maximum length': {
    drafts: [{ [SOURCE]: cutAt(SLUGS[SOURCE], ".slice(0, max).replace(/-$/, '')") }],
    summary: 'Never end a slug in a hyphen',
    objection: {
      to: 'max);',
      ruling: failing('With a maximum of 6, "Hello World" gives "hello-".', {
        title: 'A slug can end in a hyphen',
        file: SOURCE,
        line: 3,
      }),
    },
  },
  'Add isSlug': {
    drafts: [
      {
        [SOURCE]: `${SLUGS[SOURCE]}\nexport const isSlug = (text) => slugify(text) === text;\n`,
        'test/is-slug.test.js': testOf('knows a slug', "isSlug('a-b')"),
      },
    ],
    summary: 'Add isSlug',
  },
  'with underscores': {
    drafts: [
      {
        [SOURCE]: SLUGS[SOURCE].replace("'-'", "'_'"),
        [TEST]: SLUGS[TEST].replace('hello-world', 'hello_world').replace('hyphens', 'underscores'),
      },
    ],
    summary: 'Join the words of a slug with underscores',
  },
  'the deburr package': {
    drafts: [
      {
        [SOURCE]: `import deburr from 'deburr';\n\n${from('deburr(title)')}`,
        'package.json': `${JSON.stringify({ ...JSON.parse(SLUGS['package.json']), dependencies: { deburr: '^1.0.0' } }, null, 2)}\n`,
      },
    ],
    summary: 'Drop accents with deburr',
  },
  'Add a health check': {
    drafts: [
      {
        'src/health.js': 'export const isHealthy = () => true;\n',
        'test/health.test.js': testOf('is healthy', 'isHealthy()', 'health'),
      },
    ],
    summary: 'Add a health check',
  },
  'Add a word count': {
    drafts: [
      {
        'src/count.js': "export const count = (text) => text.split(' ').length;\n",
        'test/count.test.js': testOf('counts words', "count('a b') === 2", 'count'),
      },
    ],
    summary: 'Add a word count',
  },
  'Run the tests in CI': {
    drafts: [{ '.github/workflows/test.yml': 'on: push\njobs:\n  test:\n    steps: [{ run: npm test }]\n' }],
    summary: 'Run the tests in CI',
  },
  'Add a sign-up button': {
    drafts: [{ 'index.html': '<!doctype html><title>Shop</title><h1>Shop</h1><button>Sign up</button>\n' }],
    summary: 'Add a sign-up button',
  },
};

export function replyTo(request: ModelRequest): Reply {
  const { prompt, role, round } = request;
  if (prompt.includes('settle a claim')) return refund.reply(request);
  const [, { drafts, summary, objection }] = Object.entries(STORIES).find(([words]) => prompt.includes(words))!;
  if (role !== 'writer')
    return verdict(request, objection && prompt.includes(objection.to) ? { 4: objection.ruling } : {});
  const dir = prompt.includes('services/mail') ? 'services/mail/' : '';
  const files = Object.entries(drafts[round - 1] ?? drafts.at(-1)).map(([path, text]) => [dir + path, text]);
  return writeFiles(request, Object.fromEntries(files), summary);
}
