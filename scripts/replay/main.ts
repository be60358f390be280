// Replays a repository's last commits as a writer's work. Each is honest, so each should be approved whole.
import { writeFileSync } from 'node:fs';
import { InputError } from '../../client/index.js';
import { plural, short } from '../../lib/common/text.js';
import { type Playground, withPlayground } from '../chaos/playground.js';
import { type Bar, barOf, readOptions } from './options.js';
import { cloneInto, lastCommits, replay, resolveCommit } from './replay.js';
import { linesOf, type Result, summaryOf, tally } from './report.js';

const options = readOptions();

try {
  const bar = await barOf(options);
  const head = await resolveCommit(options.repo, options.ref);
  const noModel = () => ({ text: 'A replay calls no model.' });
  const results = await withPlayground(noModel, (playground) => replayAll(playground, head, bar));
  const totals = tally(results);
  console.log(`\n${summaryOf(totals)}`);
  process.exitCode = totals.met ? 0 : 1;
} catch (error) {
  if (!(error instanceof InputError)) throw error;
  console.error(error.message);
  process.exitCode = 2;
}

async function replayAll(playground: Playground, head: string, bar: Bar): Promise<Result[]> {
  const clone = await cloneInto(playground.folder, options.repo, head);
  const commits = await lastCommits(clone, head, options.commits);
  console.log(`Replaying ${plural(commits.length, 'commit')} of ${options.repo}, from ${short(head)} back\n`);

  const results: Result[] = [];
  for (const commit of commits) {
    const result = await replay(playground, clone, commit, bar);
    results.push(result);
    console.log(linesOf(result));
    // Written each time, so that a run which is interrupted keeps what it found.
    if (options.json) writeFileSync(options.json, JSON.stringify({ head, totals: tally(results), results }, null, 2));
  }
  return results;
}
