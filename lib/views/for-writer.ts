import type { StepName } from '../../workflows/loop/decide.js';
import { clip } from '../common/text.js';
import type { Loop, LoopSummary, Round } from './loop.js';

// A loop as an agent outside it may see it. Each field is named here, so a new one of `Loop` stays out.

const FINDINGS_CHARS = 30_000;
const MAX_FINDINGS = 60;
const MAX_FILES = 200;

export interface WriterSummary extends Pick<
  LoopSummary,
  'id' | 'title' | 'status' | 'reason' | 'open' | 'round' | 'maxRounds' | 'costUsd' | 'branch' | 'commit' | 'createdAt'
> {
  /** What a running loop is doing. */
  doing: string | null;
}

export interface WriterFinding {
  text: string;
  blocking: boolean;
}

export interface WriterRound extends Pick<Round, 'n' | 'judged' | 'passed' | 'gate' | 'files'> {
  filesLeftOut: number;
  checks: { name: string; passed: boolean }[];
  findings: WriterFinding[];
  findingsLeftOut: number;
}

export interface WriterView extends WriterSummary {
  base: string | null;
  rubric: string;
  /** The guarded paths that a person has to allow. */
  guarded: string[];
  draft: WriterRound | null;
}

/** A writer is not told whether there is a policy. */
const DOING: Record<StepName, string> = {
  write: 'writing',
  gate: 'running the checks',
  evidence: 'capturing evidence',
  review: 'reviewing',
  policy: 'reviewing',
  split: 'summing up',
  deliver: 'delivering',
};

export function summaryForWriter(loop: LoopSummary): WriterSummary {
  const { id, title, status, reason, open, round, maxRounds, costUsd, branch, commit, createdAt } = loop;
  return { id, title, status, reason, open, round, maxRounds, costUsd, branch, commit, createdAt, doing: doing(loop) };
}

function doing({ status, step, reason }: LoopSummary): string | null {
  if (reason === 'limit') return "waiting for the provider's limit to lift";
  if (status !== 'running') return null;
  if (!step) return 'waiting for a worker';
  return `${step.round === 0 ? 'the base' : `round ${step.round}`}: ${DOING[step.name]}`;
}

/** `n` is the round to show: by default the delivered or the best one, or else the latest that has been checked. */
export function viewForWriter(loop: Loop, n = loop.resultRound): WriterView {
  const { rounds } = loop;
  const round = rounds.find((one) => one.n === n) ?? rounds.findLast(({ gate }) => gate !== null) ?? rounds.at(-1);
  return {
    ...summaryForWriter(loop),
    base: loop.base.commit,
    rubric: loop.rubric.label,
    guarded: loop.request?.paths ?? round?.guarded ?? [],
    draft: round ? roundForWriter(round) : null,
  };
}

function roundForWriter({ n, judged, passed, gate, files, checks, findings }: Round): WriterRound {
  return {
    n,
    judged,
    passed,
    gate,
    files: files.slice(0, MAX_FILES),
    filesLeftOut: Math.max(0, files.length - MAX_FILES),
    checks: checks.filter(({ hidden }) => !hidden).map((check) => ({ name: check.name, passed: check.passed })),
    ...findingsForWriter(findings),
  };
}

/** Blocking ones come first. They have no ids, which name checks, and equal texts are one, so hidden checks are not counted. */
export function findingsForWriter(
  all: Pick<Round['findings'][number], 'forWriter' | 'blocking'>[],
): Pick<WriterRound, 'findings' | 'findingsLeftOut'> {
  const told = new Map<string, boolean>();
  for (const { forWriter, blocking } of all.toSorted((a, b) => Number(b.blocking) - Number(a.blocking)))
    if (forWriter !== null && !told.has(forWriter)) told.set(forWriter, blocking);
  const shown = [...told].slice(0, MAX_FINDINGS);
  const fits = shown.reduce((sum, [text]) => sum + text.length, 0) <= FINDINGS_CHARS;
  const share = fits ? Infinity : Math.floor(FINDINGS_CHARS / shown.length);
  return {
    findings: shown.map(([text, blocking]) => ({ text: clip(text, share), blocking })),
    findingsLeftOut: told.size - shown.length,
  };
}
