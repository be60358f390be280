import { isBinary } from '../common/binary.js';
import { some } from '../common/text.js';
import { contentOf } from '../types/draft.js';
import type { Baseline, Baselines } from '../verdicts/baseline.js';
import { lacksBaseline } from '../verdicts/no-baseline.js';
import type { JudgedCheck } from './check.js';
import type { Tree } from './run.js';

/** Caveats about one run of the gate. Reports print these, so they never name a hidden check. */
export function gapsOf(tree: Tree, checked: JudgedCheck[], base: Baselines | null): string[] {
  if (base === null) return [];
  const { changes, build } = tree;
  const binary = changes.files.filter(({ path, file }) => file && isBinary(path, contentOf(changes, file.blob)));
  const stale = build?.stale ?? [];
  return [
    ...checked.filter(({ check }) => !check.hidden).flatMap((one) => gapsOfCheck(one, base[one.check.name])),
    ...checked.filter(({ check, result }) => check.hidden && result.flaky).map(() => 'A hidden check is flaky.'),
    ...(binary.length > 0 ? [`No judge can read the binary change to ${some(binary.map(({ path }) => path))}.`] : []),
    ...(stale.length > 0
      ? [`The checks got ${some(stale)} as \`setup\` made it from the base, not from the draft.`]
      : []),
  ];
}

function gapsOfCheck({ check, result }: JudgedCheck, base: Baseline | undefined): string[] {
  const { name, stillFailing = [], flaky } = result;
  const gaps: [boolean, string][] = [
    [
      stillFailing.length > 0,
      `Under --allow-failing, ${name} fails as it did on the base: ${some(stillFailing, 20)}. That would hide the failure of any other step in its command.`,
    ],
    [flaky === true, `The check ${name} is flaky: it passed only on a retry.`],
    [
      check.junit !== null && base !== undefined && lacksBaseline(base),
      `The check ${name} has no full baseline: on the base it did not report all of its tests.`,
    ],
    [
      Boolean(base?.rewrites.length),
      `The check ${name} rewrites ${some(base?.rewrites ?? [])}, and so could the code under test.`,
    ],
  ];
  return gaps.filter(([applies]) => applies).map(([, text]) => text);
}
