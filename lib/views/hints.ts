import { shellQuote } from '../common/shell.js';
import type { Loop } from './loop.js';

/** An option that would help a loop that continues this one, and why. */
export interface Hint {
  flag: string;
  why: string;
}

/** For an escalated loop. */
export function hintsFor(loop: Loop): Hint[] {
  const round = loop.rounds.find(({ n }) => n === loop.resultRound) ?? loop.rounds.at(-1);
  const openable = [...new Set(loop.rounds.flatMap((one) => one.openable))];
  const redOnBase = loop.base.checks.filter(isRed);
  const stillRed = (round?.checks ?? []).filter(
    ({ name, passed }) => !passed && redOnBase.some((one) => one.name === name),
  );
  const hints: [boolean, Hint][] = [
    [
      stillRed.length > 0 && redOnBase.some(hasEnded) && !loop.allowFailing,
      { flag: '--allow-failing', why: 'if what fails on the base is no part of the task' },
    ],
    [
      stillRed.some(({ failedHeldRun }) => failedHeldRun),
      { flag: '--unprotect GLOB', why: 'if the task is to correct the tests that fail on the base' },
    ],
    [
      // It needs a person to ship the draft.
      openable.length > 0 && loop.shipIt !== 'off',
      {
        flag: openable
          .slice(0, 3)
          .map((path) => `--unprotect ${shellQuote(path)}`)
          .join(' '),
        why: 'if the task needs what was dropped',
      },
    ],
    [
      loop.shipIt === 'off' && (loop.reason === 'retired' || openable.length > 0),
      { flag: '--ship-it allowed', why: 'so that a person can be asked' },
    ],
    [
      loop.reason === 'budget',
      { flag: `--budget ${loop.budgetUsd * 2}`, why: 'to let it spend more than this one could' },
    ],
    [loop.reason === 'timeout', { flag: '--wait-for DURATION', why: 'to let it wait longer' }],
  ];
  return hints.filter(([applies]) => applies).map(([, hint]) => hint);
}

/** Said as soon as the base's checks have run, while stopping the loop is still cheap. */
export function redBaseNote({ base, allowFailing }: Loop): string | null {
  const red = base.checks.filter(isRed);
  if (base.gate !== 'failed' || red.length === 0) return null;
  if (!red.some(hasEnded))
    return "The base's checks did not finish, so a draft has to mend that. If they are only slow, raise their `timeout`.";
  if (allowFailing)
    return 'These checks fail before any work. What fails there may go on failing, and nothing else may.';
  return 'These checks fail before any work, so a draft has to mend that too. If that is not the task, cancel and run with --allow-failing.';
}

type Check = Loop['base']['checks'][number];

function isRed({ passed, hidden }: Check): boolean {
  return !passed && !hidden;
}

/** `--allow-failing` does not cover a check that timed out. */
function hasEnded({ exitCode }: Check): boolean {
  return exitCode !== null;
}
