import { readFile } from 'node:fs/promises';
import { stringify } from 'yaml';
import { InputError } from '../common/errors.js';
import { packagePath } from '../common/package.js';
import type { FoundCheck } from './detect/project.js';
import { parseRubric, splitFrontMatter } from './parser/parse.js';
import type { BuiltinName, Owner, Rubric } from './rubric.js';

export { BUILTIN_RUBRICS, type BuiltinName, isBuiltin } from './rubric.js';

export interface Fill {
  setup: string | null;
  checks: FoundCheck[];
  /** False leaves only the checks. */
  review: boolean;
  owners?: Owner[];
}

const COMMENTS = {
  owners: 'Who may ship a draft or approve an edit to this file. With no owners, anyone may.',
  setup: 'Installs dependencies. It runs once, with the network.',
  checks: 'Each check runs in a clean copy of the draft, with no network, and has to exit 0.',
  protect:
    'The writer cannot change what is listed here. It may change tests, and asks before it changes configuration.',
};

/** A built-in rubric with its front matter filled in, as `init` writes it. */
export async function builtinText(name: BuiltinName, fill: Fill): Promise<string> {
  if (!fill.review && fill.checks.every(({ ifBasePasses }) => ifBasePasses)) {
    throw new InputError('With no review and no check, nothing would judge a draft. Give a command with --check.');
  }
  const file = `${name}.md`;
  const { frontMatter, body } = splitFrontMatter(file, (await readShipped(file)).toString());
  const sections = [...settingsOf(name, fill), fill.review && frontMatter?.trim()].filter(Boolean);
  return `---\n${sections.join('\n\n')}\n---\n${fill.review ? `\n${body.trimStart()}` : ''}`;
}

export async function loadBuiltin(name: BuiltinName, fill: Fill): Promise<Rubric> {
  return parseRubric(`the built-in rubric ${name}`, Buffer.from(await builtinText(name, fill)), readShipped);
}

/** The files that `init` has to write beside the rubric, by name. */
export async function builtinFiles(name: BuiltinName, fill: Fill): Promise<Record<string, Uint8Array>> {
  const { files } = await loadBuiltin(name, fill);
  return Object.fromEntries(Object.entries(files).map(([file, base64]) => [file, Buffer.from(base64, 'base64')]));
}

function readShipped(file: string): Promise<Buffer> {
  return readFile(packagePath('rubrics', file));
}

function settingsOf(name: BuiltinName, { setup, checks, owners = [] }: Fill): (string | false)[] {
  const forCode = name !== 'document';
  const people = owners.map((owner) => (owner.key ? owner : owner.name));
  return [
    setting('owners', people, ['you@example.com']),
    (forCode || setup !== null) && setting('setup', setup ?? '', 'npm install'),
    (forCode || checks.length > 0) && setting('checks', checks, [{ name: 'test', run: 'npm test' }]),
    forCode && setting('protect', [], ['migrations/**']),
  ];
}

/** A setting under its comment or, where it is empty, an example that is commented out. */
function setting(key: keyof typeof COMMENTS, value: string | unknown[], example: unknown): string {
  const yaml = stringify({ [key]: value.length > 0 ? value : example }, { lineWidth: 0 }).trimEnd();
  return `# ${COMMENTS[key]}\n${value.length > 0 ? yaml : yaml.replace(/^/gm, '# ')}`;
}
