import { giveUp, inTurns, run, splitInto, verdict } from '../../examples/model/replies.js';
import type { ModelRequest, Reply, ToolCall } from '../../examples/model/types.js';

export const FILES = {
  'answer.txt': '0\n',
  'notes.txt': 'end\n',
  'rubrics/default.md':
    '---\nchecks:\n  - { name: test, run: grep -qx 42 answer.txt }\n---\n1. The answer is explained.\n',
};

interface Case {
  /** What the writer answers in each round. Null gives up. */
  answers: (number | null)[];
  /** The first round whose draft the reviewer passes. */
  passesIn: number;
  /** Its status and reason. */
  ends: string;
  /** Whether its writer is a command. Otherwise it is the model, with tools. */
  byCommand?: true;
}

const CASES: [Case, ...Case[]] = [
  { answers: [42], passesIn: 1, ends: 'approved' },
  { answers: [41, 42], passesIn: 2, ends: 'approved' },
  { answers: [41, 42, 42], passesIn: 3, ends: 'approved' },
  { answers: [42, 41, 42], passesIn: 4, ends: 'escalated cap' },
  { answers: [41, 42, 42], passesIn: 3, ends: 'approved', byCommand: true },
  { answers: [42, 42], passesIn: 2, ends: 'approved' },
  { answers: [41, null], passesIn: 4, ends: 'escalated gave-up' },
];

export type RunName = 'calm' | 'chaos';

export const caseOf = (n: number): Case => CASES[n % CASES.length] ?? CASES[0];
export const idOf = (run: RunName, n: number): string => `${run}-${n}`;
export const taskOf = (run: RunName, n: number): string => `Make the answer 42 (${idOf(run, n)})`;

/** Where in which loop a request belongs. */
export function placeOf({ prompt, role, round }: ModelRequest): { run: RunName; n: number; round: number } {
  const [, run, n] = /\((calm|chaos)-(\d+)\)/.exec(prompt) ?? [];
  // A reviewer is not told the round, but the diff has a line for each.
  const shown = prompt.match(/^\+case \d+, round/gm)?.length ?? 0;
  return { run: run as RunName, n: Number(n), round: role === 'writer' ? round : shown };
}

/** The model's side of each case. It keeps no state, so a repeated request gets the same reply. */
export function replyTo(request: ModelRequest): Reply {
  const { n, round } = placeOf(request);
  const { answers, passesIn } = caseOf(n);
  if (request.role === 'split') return splitInto(request, ['Find the answer.', 'Explain it.']);
  if (request.role !== 'writer') {
    if (request.turn === 0) return { tools: [{ name: 'read', input: { path: 'notes.txt' } }] };
    return verdict(request, round >= passesIn ? {} : { 1: ['FAIL', 'Nothing explains it.'] });
  }
  const answer = answers[round - 1];
  if (answer === null) return giveUp(request, 'It cannot be done.');
  // This edit shows in the tree if it is lost, and also if it is made twice.
  const note = { path: 'notes.txt', old_string: 'end\n', new_string: `case ${n}, round ${round}\nend\n` };
  // So does this command. It takes long enough for a kill to find it half done.
  const command = `echo begun >> runs.txt; sleep 0.5; echo ended >> runs.txt`;
  const turns: ToolCall[][] = [
    [{ name: 'edit', input: note }],
    [run(command), { name: 'write', input: { path: 'answer.txt', content: `${answer}\n` } }],
  ];
  return inTurns(request, turns);
}

/** A command is begun again after a kill, on whatever it had written, so this one gives the same files from any start. */
export function writerOf(n: number): string {
  const { answers, byCommand } = caseOf(n);
  if (!byCommand) return 'claude';
  const steps = [
    `answers=(0 ${answers.join(' ')})`,
    `seq -f 'case ${n}, round %g' $COUNTERSIGN_ROUND > notes.txt`,
    'sleep 1',
    'echo ${answers[$COUNTERSIGN_ROUND]} > answer.txt',
  ];
  return `command:${steps.join('; ')}`;
}
