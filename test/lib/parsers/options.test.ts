import { describe, expect, it } from 'vitest';
import { parseStartOptions } from '../../../lib/spec/options.js';

describe("a loop's options", () => {
  it('come back as they were written, with no default and no undefined key', () => {
    const options = { task: 'Fix it', maxRounds: 20, check: ['a'], waitFor: '365d', id: 'v1.2_fix-a' };
    expect(parseStartOptions({ ...options, repo: undefined, json: undefined })).toStrictEqual(options);
  });

  it.each([
    [{ task: undefined }, /^task is missing/],
    [{ task: ' \n' }, /^task is empty/],
    [{ task: 'a\0' }, /no NUL/],
    [{ task: 'é'.repeat(140_000) }, /at most 256 KiB/],
    [{ maxRound: 3 }, /Did you mean "maxRounds"/],
    [{ maxRounds: 0 }, /^maxRounds \(--max-rounds\) must be a whole number from 1 to 20, not 0\.$/],
    [{ maxRounds: 'abc' }, /not "abc"/],
    [{ maxRounds: NaN }, /from 1 to 20/],
    [{ budget: 0 }, /above 0/],
    [{ stepTimeout: '25h' }, /--step-timeout/],
    [{ waitFor: '7' }, /--wait-for/],
    [{ writer: 'command:' }, /--writer/],
    [{ notify: 'ftp://example.com' }, /http or https/],
    [{ check: [''] }, /--check/],
    ...['a/b', 'a..b', '.a', 'a.', 'a.lock', '-a', 'a'.repeat(101)].map((id): [object, RegExp] => [{ id }, /^id /]),
    [{ document: 'a.md', dir: 'b' }, /dir \(--dir\) does not go with document/],
    [{ unprotect: 'a', shipIt: 'allowed' }, /must be required or left out/],
  ])('are refused with the option and the cause (%#)', (options, message) => {
    expect(() => parseStartOptions({ task: 'Fix it', ...options })).toThrow(message);
  });
});
