import type { Testbed } from '../gate/testbed.js';
import type { Changes } from '../types/draft.js';
import { type Place, placeIn } from '../verdicts/place.js';
import type { GateVerdict, ReviewVerdict } from '../verdicts/verdict.js';

// Gives what failed a file and a line, while the draft's files are at hand to tell a path from a word.

function finderFor({ base, confinement }: Testbed, changes: Changes): (text: string) => Place {
  const changed = new Set(changes.files.map(({ path }) => path));
  // A test's message keeps only the last part of a long path.
  const inFull = (shortened: string, name: string): string => {
    const named = [...new Set([...changed, ...base.files.keys()])].filter((path) => `/${path}`.endsWith(`/${name}`));
    return named.length === 1 ? `/${named[0]}` : shortened;
  };
  const exists = (path: string): boolean => changed.has(path) || base.files.has(path);
  return (text) => placeIn(text.replace(/…\/([^\s/:"')]+)/g, inFull), confinement.dir, exists);
}

export function gateWithPlaces(testbed: Testbed, changes: Changes, gate: GateVerdict): GateVerdict {
  const find = finderFor(testbed, changes);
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

export function reviewWithPlaces(testbed: Testbed, changes: Changes, review: ReviewVerdict): ReviewVerdict {
  const find = finderFor(testbed, changes);
  const items = review.items.map((item) => (item.status === 'FAIL' ? { ...item, ...find(item.reason) } : item));
  return { ...review, items };
}
