import { posix } from 'node:path';
import { groupedBy } from '../common/lists.js';
import { type Changes, contentOf } from '../workspace/draft.js';
import { textInBase } from '../workspace/git/base.js';
import type { Harness } from './gate/harness.js';
import { defectsIn, withDefects } from './verdicts/defects.js';
import { fileNamed, type Place, placeIn } from './verdicts/place.js';
import type { Answer, Claim, GateVerdict } from './verdicts/verdict.js';

// Adds a file and a line to each failure. That is done here because it takes the draft's files to recognise a path.

function existsIn({ base }: Harness, changes: Changes): (path: string) => boolean {
  const changed = new Set(changes.files.map(({ path }) => path));
  return (path) => changed.has(path) || base.files.has(path);
}

function finderFor(harness: Harness, changes: Changes): (text: string) => Place {
  const { base, confinement } = harness;
  const changed = changes.files.map(({ path }) => path);
  let byName: Map<string, string[]> | undefined;
  // A test's message keeps only the last part of a long path.
  const inFull = (shortened: string, name: string): string => {
    byName ??= groupedBy(new Set([...changed, ...base.files.keys()]), (path) => posix.basename(path));
    const named = byName.get(name) ?? [];
    return named.length === 1 ? `/${named[0]}` : shortened;
  };
  const exists = existsIn(harness, changes);
  return (text) => placeIn(text.replace(/…\/([^\s/:"')]+)/g, inFull), confinement.dir, exists);
}

export function gateWithPlaces(harness: Harness, changes: Changes, gate: GateVerdict): GateVerdict {
  const find = finderFor(harness, changes);
  const checks = gate.checks.map((check) => {
    if (check.passed || check.hidden) return check;
    const failedTests = check.failedTests.map((test) => ({
      ...test,
      ...find([test.message, test.file, test.id].join('\n')),
    }));
    return { ...check, ...find(check.excerpt), failedTests };
  });
  return { ...gate, checks };
}

/** The place that a reviewer gave counts if it exists. Otherwise it is looked for in the reason. */
export function answerWithPlaces(harness: Harness, changes: Changes, answer: Answer): Answer {
  const find = finderFor(harness, changes);
  const exists = existsIn(harness, changes);
  const placeOf = ({ file, line, reason }: Claim): Place => {
    const given = file ? fileNamed(file, harness.confinement.dir, exists) : undefined;
    if (given === undefined) return find(`${file ?? ''}\n${reason}`);
    const inReason = find(reason);
    if (line && line <= lineCountOf(harness, changes, given)) return { file: given, line };
    return { file: given, line: inReason.file === given ? inReason.line : null };
  };
  const items = answer.items.map((item) =>
    withDefects(
      item,
      defectsIn(item).map((one) => ({ ...one, ...placeOf(one) })),
    ),
  );
  return { ...answer, items };
}

function lineCountOf({ base }: Harness, changes: Changes, path: string): number {
  const file = changes.files.find((change) => change.path === path)?.file;
  const text = file ? Buffer.from(contentOf(changes, file.blob)).toString() : textInBase(base, path);
  return text.split('\n').length;
}
