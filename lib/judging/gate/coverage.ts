import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { hashOf } from '../../common/hash.js';
import { packagePath } from '../../common/package.js';
import { shellQuote } from '../../common/text.js';
import type { Check } from '../../rubric/rubric.js';
import type { Baseline } from '../verdicts/baseline.js';
import type { Harness } from './harness.js';
import { blamesCoverage, pytestBlamesCoverage } from './outcome.js';
import { type FinishedRun, runCheck } from './run-check.js';
import type { Tree } from './run.js';

// Older tests do not cover a draft's new code. So where a run with them stops at a coverage threshold, it is made again
// with the thresholds off, and judged like any other. What was printed only prompts that run, and excuses nothing.

/** A script may set NODE_OPTIONS itself, and Node's own thresholds are read before any preload. So `node` is wrapped. */
const WRAPPER = `#!/bin/sh
here=\${0%/*}
[ -n "$COUNTERSIGN_NODE" ] || { PATH=\${PATH%%"$here:"*}\${PATH#*"$here:"}; exec node "$@"; }
for arg; do
  shift
  case $arg in
    --test-coverage-lines | --test-coverage-branches | --test-coverage-functions) set -- "$@" "$arg"; value=0; continue ;;
    --test-coverage-lines=* | --test-coverage-branches=* | --test-coverage-functions=*) continue ;;
  esac
  set -- "$@" "\${value:-$arg}"
  value=
done
preload="--require \\"$here/preload.cjs\\""
case $NODE_OPTIONS in *"$preload"*) ;; *) export NODE_OPTIONS="$preload $NODE_OPTIONS" ;; esac
exec "$COUNTERSIGN_NODE" "$@"
`;

/** A run in which no test fails, and whose output blames coverage. jest also reports that as a failure of no file. */
export function mayOnlyLackCoverage({ fault, badExit, cases, result }: FinishedRun): boolean {
  const hasFailure = cases?.some(({ status, placeholder, file }) => status === 'failed' && (!placeholder || file));
  return fault === null && badExit !== null && !hasFailure && blamesCoverage(result.output);
}

/** `output` is that of the run which failed. It tells which tools to turn to. */
export async function runWithoutThresholds(
  harness: Harness,
  tree: Tree,
  check: Check,
  base: Baseline | null,
  output: string,
): Promise<FinishedRun> {
  const dir = await wrapperFolder(harness);
  // pytest refuses this flag where it lacks the plugin. Its warning would be an error where a project makes all so.
  const noCov = `--no-cov -W 'ignore:Coverage disabled via --no-cov'`;
  const forPytest = pytestBlamesCoverage(output) ? ` PYTEST_ADDOPTS="${noCov} \${PYTEST_ADDOPTS-}"` : '';
  const start = `export COUNTERSIGN_NODE="$(node -p process.execPath 2>/dev/null)" PATH=${shellQuote(dir)}:"$PATH"${forPytest}; `;
  const confinement = { ...harness.confinement, readable: [...harness.confinement.readable, dir] };
  return runCheck({ ...harness, confinement }, tree, { ...check, run: start + check.run }, base);
}

async function wrapperFolder({ disk }: Harness): Promise<string> {
  const preload = await readFile(packagePath('dist/lib/judging/gate/coverage-preload.cjs'), 'utf8');
  return disk.cached(`coverage-${hashOf(WRAPPER, preload)}`, async (fresh) => {
    await writeFile(join(fresh, 'node'), WRAPPER, { mode: 0o755 });
    await writeFile(join(fresh, 'preload.cjs'), preload);
  });
}
