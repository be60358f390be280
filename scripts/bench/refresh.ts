import type { Loop } from '../../client/index.js';
import { type Bench, COMMIT, expectAll, type Figure, median, seconds } from './bench.js';

// How long it takes to bring a pull request up to date.

const CHECK = 'sleep 1';
const REVIEW = `sleep 1; echo '{"items":[{"id":"1","status":"PASS","reason":"So it is."}]}'`;
const RUNS = 3;

/** A bare repository that takes push options and prints an address, as GitLab does. */
const PUBLISH = String.raw`
cd "$1"; git clone -q --bare . "$1.git"; git remote add origin "$1.git"; git config countersign.forge gitlab
git clone -q "$1.git" "$1-colleague"; cd "$1.git"; git config receive.advertisePushOptions true
printf '#!/bin/sh\necho https://example.com/a/b/-/merge_requests/%s\n' "$2" > hooks/post-receive; chmod +x hooks/post-receive`;

const MOVE_TARGET = `cd "$1-colleague"; echo "$2" > news.txt; git add -A; ${COMMIT}; git push -q origin main`;

const BARE_REFRESH = `
work=$(mktemp -d -p .); git clone -q "$1.git" "$work"; cd "$work"
bash -c "$3"
git switch -q "$2"; git -c user.name=Bench -c user.email=bench@example.com merge -q --no-edit origin/main
bash -c "$3"; bash -c "$4"
git push -q origin "HEAD:refs/heads/bare-$$"`;

/** The target has gained a commit that merges cleanly. */
export async function refresh(bench: Bench): Promise<Figure[]> {
  await bench.up();
  const figures: Figure[] = [];
  for (const count of [10, 20_000]) {
    const files = Object.fromEntries(Array.from({ length: count }, (_, i) => [`src/${i % 100}/${i}.txt`, `${i}\n`]));
    const repo = await bench.repository(files, { checks: [{ name: 'test', run: CHECK }] }, '1. It is right.\n');
    await bench.bash(PUBLISH, repo, String(count));
    const agents = { writer: 'command:touch new.txt', reviewer: `command:${REVIEW}` };
    const { id, branch } = await (
      await bench.countersign.start({ task: 'Change it', repo, pr: true, ...agents })
    ).wait();
    const [ours, bare]: [number[], number[]] = [[], []];
    for (let run = 0; run < RUNS; run++) {
      await bench.bash(MOVE_TARGET, repo, String(run));
      bare.push(await seconds(() => bench.bash(BARE_REFRESH, repo, branch ?? '', CHECK, REVIEW)));
      const refreshed = async (): Promise<Loop> =>
        (JSON.parse(await bench.cli(['pr', id, '--refresh', '--json'])) as { loop: Loop }).loop;
      ours.push(await seconds(async () => expectAll([await refreshed()], 'approved', 1)));
    }
    const name = `\`pr --refresh\` of 1 s steps, on ${count.toLocaleString('en')} files`;
    figures.push({ name, ours: median(ours), baseline: median(bare), unit: 's', target: null });
  }
  return figures;
}
