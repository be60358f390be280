import { existsSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import type { Loop } from '../../client/index.js';
import { shellQuote } from '../../lib/common/text.js';
import { folder } from './files.js';
import { pathOf } from './needs.js';

/** A shell line that writes these files. */
export function put(files: Record<string, string>): string {
  return Object.entries(files)
    .map(([path, text]) => {
      const to = shellQuote(`./${path}`);
      return `mkdir -p "$(dirname ${to})" && printf %s ${shellQuote(text)} > ${to}`;
    })
    .join(' && ');
}

export const findings = (loop: Loop, round = 1) => loop.rounds[round - 1].findings.map(({ text }) => text).join('\n');

export const PYTHON = pathOf('python') ?? 'python3';

/** A PATH of one folder, with all of this machine's programs but these. */
export function pathWithout(...programs: string[]): string {
  const bin = folder();
  const seen = new Set(programs);
  for (const dir of process.env.PATH!.split(':').filter((one) => existsSync(one)))
    for (const name of readdirSync(dir))
      if (!seen.has(name) && seen.add(name)) symlinkSync(join(dir, name), join(bin, name));
  return bin;
}

export const NODE_TEST = 'node --test --test-reporter=junit --test-reporter-destination=junit.xml';

export const nodeTest = (body: string) =>
  `const assert = require('node:assert');\nconst { test } = require('node:test');\n${body}\n`;

export const GREEN_REPORT =
  '<testsuites><testcase name="adds" classname="test"/><testcase name="adds zero" classname="test"/></testsuites>';
