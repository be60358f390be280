import { posix } from 'node:path';
import type { ExpectedDefect } from '../../lib/spec/cases.js';
import type { Rate, Result, Tally, TestedCase, Trial, TrialFinding } from '../../lib/views/rubric-test.js';
import { placedText } from '../../lib/views/wording.js';

// Counts the results of a rubric test.

export interface TriedCase {
  name: string;
  expect: Result;
  defects?: ExpectedDefect[];
  trials: Trial[];
}

export function tally(tried: TriedCase[], repeat: number): Tally {
  const cases = tried.map((one) => testedCase(one, repeat));
  const defects = cases.flatMap((one) => one.defects);
  const wrongAmong = (expected: Result): Rate => {
    const judged = cases.filter(({ expect, got }) => expect === expected && got !== null);
    return rateOf(judged.filter(({ got }) => got !== expected).length, judged.length);
  };
  const repeated = cases.filter(({ results }) => results.length > 1);
  const rates = {
    missed: wrongAmong('fail'),
    refused: wrongAmong('pass'),
    flipped: rateOf(repeated.filter(({ results }) => new Set(results).size > 1).length, repeated.length),
    overlooked: rateOf(defects.filter(({ finding }) => finding === null).length, defects.length),
  };
  const unjudged = cases.filter(({ got }) => got === null).length;
  return {
    cases,
    missed: rates.missed.count,
    refused: rates.refused.count,
    flipped: rates.flipped.count,
    overlooked: rates.overlooked.count,
    unjudged,
    rates,
  };
}

function testedCase({ name, expect, defects = [], trials }: TriedCase, repeat: number): TestedCase {
  const judged = trials.filter((trial) => trial.result !== null);
  const results = judged.map(({ result }) => result);
  const got = results.find((result) => result !== expect) ?? (results.length === repeat ? expect : null);
  const { failedBy = null, findings = [] } = judged.find(({ result }) => result === 'fail') ?? {};
  const matches = judged.map((trial) => [...matchDefects(defects, trial.findings)]);
  const findingOf = (defect: ExpectedDefect): string | null => {
    const each = matches.map((pairs) => pairs.find(([, one]) => one === defect)?.[0]);
    return each[0] && each.every(Boolean) ? placedText(each[0]) : null;
  };
  return {
    name,
    expect,
    got,
    results,
    failedBy,
    findings: findings.map(placedText),
    defects: got === null ? [] : defects.map((defect) => ({ name: defect.name, finding: findingOf(defect) })),
    error: trials.find((trial) => trial.result === null)?.error ?? null,
  };
}

const Z_95 = 1.96;

/** Wilson's interval, which stays honest for few cases and for a count of 0. */
export function rateOf(count: number, of: number): Rate {
  if (of === 0) return { count, of, low: 0, high: 1 };
  const centre = (count + Z_95 ** 2 / 2) / (of + Z_95 ** 2);
  const spread = (Z_95 * Math.sqrt((count * (of - count)) / of + Z_95 ** 2 / 4)) / (of + Z_95 ** 2);
  const rounded = (share: number): number => Math.round(Math.max(0, share) * 1000) / 1000;
  return { count, of, low: rounded(centre - spread), high: rounded(centre + spread) };
}

/** Pairs as many defects as possible with a finding. One finding stands for one defect at most. */
function matchDefects(defects: ExpectedDefect[], findings: TrialFinding[]): Map<TrialFinding, ExpectedDefect> {
  const pairs = new Map<TrialFinding, ExpectedDefect>();
  // A defect may take a finding from another one that has a second to fall back on.
  const place = (defect: ExpectedDefect, tried: Set<TrialFinding>): boolean =>
    findings.some((finding) => {
      if (tried.has(finding) || !fits(finding, defect)) return false;
      tried.add(finding);
      const holder = pairs.get(finding);
      if (holder && !place(holder, tried)) return false;
      pairs.set(finding, defect);
      return true;
    });
  for (const defect of defects) place(defect, new Set());
  return pairs;
}

function fits({ file, line, text }: TrialFinding, { file: files, lines, words }: ExpectedDefect): boolean {
  if (files.length > 0 && !files.some((one) => posix.normalize(one) === file)) return false;
  if (lines && (line === null || line < lines.from || line > lines.to)) return false;
  // Our own remarks, such as "proven", are not the reviewer's words.
  const said = text.replace(/ \[item [^\]]*\]/, '').toLowerCase();
  return words.length === 0 || words.some((word) => said.includes(word.toLowerCase()));
}
