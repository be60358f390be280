import { readFile } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { openHarness } from '../../lib/judging/gate/harness.js';
import { parseRubric } from '../../lib/rubric/parser/parse.js';
import { FROM_THE_BASE } from '../../lib/spec/contract.js';
import { Disk } from '../../lib/workspace/disk/disk.js';
import { folder, git, rubric } from './files.js';

/** A harness on a repository's HEAD, under its rubrics/default.md, or under `bar` as a built-in rubric. */
export async function harnessOf(location: string, bar?: object) {
  const commit = git(location, 'rev-parse', 'HEAD');
  const read = (name: string) => readFile(join(location, 'rubrics', name));
  return openHarness(
    { disk: new Disk(folder()), env: process.env, signal: new AbortController().signal },
    {
      source: { kind: 'repo', location, host: hostname(), commit, dir: '' },
      unprotect: [],
      rubricFile: null,
      rubricLocation: bar ? null : { path: 'rubrics/default.md', inSource: true },
      sandbox: 'off',
      allowFailing: false,
      contract: FROM_THE_BASE,
    },
    await parseRubric('default.md', bar ? Buffer.from(rubric(bar)) : await read('default.md'), read),
  );
}
