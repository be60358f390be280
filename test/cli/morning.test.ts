import { expect, test } from 'vitest';
import { git } from '../support/files.js';
import { ALL_THAT_CAN_LAND, night, onMain } from '../support/night.js';
import { useStack } from '../support/stack.js';

const stack = useStack();

test(
  'twenty mixed tasks run unattended, and four commands put all that can land on main',
  { timeout: 600_000 },
  async () => {
    const { repo, file, idOf } = night(stack);
    const { stdout } = await stack.cli(['batch', file], repo);
    expect(stdout).toContain('20 loops: 6 waiting, 1 escalated, 12 approved, 1 unchanged');

    // Each command but the last is typed as the one before it was printed.
    const printed = (text: string, command: string) =>
      new RegExp(`countersign (${command} .*)`).exec(text)![1].split(' ');
    const allowed = await stack.cli(printed(stdout, 'allow'), repo);
    const others = [printed(stdout, 'ship'), printed(allowed.stdout, 'wait'), ['land', '--all', '--update']];
    const codes = [allowed.code];
    for (const args of others) codes.push((await stack.cli(args, repo)).code);
    expect(codes).toEqual([0, 0, 0, 0]);
    expect(onMain(repo)).toEqual(ALL_THAT_CAN_LAND);

    const left = await stack.cli(['list', '--needs-me', '--json'], repo);
    expect(left.json.map(({ id }) => id).toSorted()).toEqual([idOf('hopeless'), idOf('question')]);
    await stack.cli(['prune', '--branches'], repo);
    expect(git(repo, 'branch', '--list', 'countersign/night-*')).toBe('');
  },
);
