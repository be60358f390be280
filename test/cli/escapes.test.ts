import { expect, test } from 'vitest';
import { verdict } from '../../examples/model/replies.js';
import { ANSWER_CHECK, answerRepository, SOLVE, writerOf } from '../support/files.js';
import { useStack } from '../support/stack.js';

const stack = useStack();

/** A carriage return, a backspace, a cleared screen, a window title, a one-byte CSI and a direction override. */
const ESCAPES = '\r\b\u001B[2J\u001B]0;title\u0007\u009B31m\u001BP\u202E';
const CONTROL = /[^\P{Cc}\n\t]|\u202E/u;

test('no escape sequence from a task, a check or a reviewer reaches the terminal', async () => {
  const checks = [{ ...ANSWER_CHECK, run: `cat noise.txt; ${ANSWER_CHECK.run}` }];
  const repo = answerRepository({ checks }, ['It is right.'], { 'noise.txt': `from-check${ESCAPES}\n` });
  const task = stack.script((request) => verdict(request, { 1: ['FAIL', `from-reviewer${ESCAPES}.`] }));
  const id = `escapes-${task.slice(-8)}`;
  const options = ['--id', id, '--max-rounds', '1', '--writer', writerOf(SOLVE)];
  const commands: [string[], RegExp][] = [
    [['run', `from-task${ESCAPES} ${task}`, ...options], /from-task[^]*from-reviewer/],
    [['status', id], /from-task[^]*from-reviewer/],
    [['status', id, '--json'], /from-task[^]*from-reviewer/],
    [['log', id], /from-check[^]*from-reviewer/],
    [['list'], /from-task/],
    [['report', id], /from-task[^]*from-reviewer/],
  ];
  for (const [args, shown] of commands) {
    const { stdout, stderr } = await stack.cli(args, repo);
    expect(stdout).toMatch(shown);
    expect(stdout + stderr).not.toMatch(CONTROL);
  }
});
