import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { fromMarkdown } from 'mdast-util-from-markdown';
import { expect } from 'vitest';
import { packagePath } from '../../lib/common/package.js';
import { shellQuote } from '../../lib/common/text.js';
import { countersignBin } from '../support/manual.js';

interface Step {
  command: string;
  /** Lines that its output has, in this order. A command that shows none has to succeed. */
  shown: string[];
}

const END = '\u241e';
const READER = { GIT_AUTHOR_NAME: 'You', GIT_COMMITTER_NAME: 'You', EMAIL: 'you@example.com', NO_COLOR: '1' };

/** A `console` block holds commands and their output. A block with `file=PATH` is a file that the reader saves. */
function stepsOf(page: string): Step[] {
  const { children } = fromMarkdown(readFileSync(packagePath('docs', page), 'utf8'));
  return children.flatMap((node): Step[] => {
    if (node.type !== 'code') return [];
    const file = /^file=(.+)/.exec(node.meta ?? '')?.[1];
    if (file)
      return [{ command: `mkdir -p $(dirname ${file}) && echo ${shellQuote(node.value)} > ${file}`, shown: [] }];
    const parts = node.lang === 'console' ? node.value.split(/^\$ /m).slice(1) : [];
    return parts.map((part) => part.trimEnd().split('\n')).map(([command, ...shown]) => ({ command, shown }));
  });
}

/** `…` stands for anything, a hash for any hash, and a sum with cents for any such sum. */
function patternOf(line: string): RegExp {
  const source = line
    .trim()
    .replace(/[.*+?^${}()|[\]\\]/g, '\\$&')
    .replace(/\b[\da-f]{10}\b/g, '[\\da-f]{10}')
    .replace(/\\\$\d+\\\.\d\d/g, '\\$[\\d.]+')
    .replace(/ +/g, ' +')
    .replaceAll('…', '.*');
  return new RegExp(`^\\s*${source}\\s*$`);
}

/** Types a page's commands into one shell, and holds their output against what the page shows. */
export async function followPage(page: string, cwd: string, env: NodeJS.ProcessEnv) {
  const steps = stepsOf(page);
  expect(steps).not.toEqual([]);
  const script = steps.map(({ command }) => `{ ${command}\n} < /dev/null; echo "${END}$?${END}"`).join('\n');
  const all = { ...env, ...READER, PATH: `${countersignBin()}:${env.PATH}` };
  const { stdout } = await promisify(execFile)('bash', ['--norc', '-c', `exec 2>&1\n${script}`], { cwd, env: all });
  const parts = stdout.split(END);

  for (const [i, { command, shown }] of steps.entries()) {
    const [output, code] = [parts[2 * i], parts[2 * i + 1]];
    let rest = output.split('\n');
    const missing = shown.filter((line) => {
      const at = rest.findIndex((one) => patternOf(line).test(one));
      rest = rest.slice(at + 1);
      return at < 0;
    });
    const hasFailed = shown.length === 0 && code !== '0';
    expect.soft({ missing, hasFailed }, `$ ${command}\n${output}`).toEqual({ missing: [], hasFailed: false });
  }
}
