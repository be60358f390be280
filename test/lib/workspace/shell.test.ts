import { spawnSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { stoppingAtFailure } from '../../../lib/workspace/commands/shell.js';

/** macOS has bash 3.2 there. TEST_BASH names another. */
const BASH = process.env.TEST_BASH ?? '/bin/bash';

function run(shell: string) {
  const { status, stdout } = spawnSync(BASH, ['--norc', '-o', 'pipefail', '-c', stoppingAtFailure(shell)], {
    encoding: 'utf8',
  });
  return [status, stdout.trim()];
}

describe('a block', () => {
  test.each([
    ['[[ -f nothing ]]', 1],
    ['(( 1 > 2 ))', 1],
    ['(cd / && exit 3)', 3],
    ['true && [[ é == e ]] # Why', 1],
    ['for x in 1; do [[ $x == 2 ]]; done', 1],
    ['f() { [[ -z x ]]; echo inside; }; f', 1],
    ['( [[ -z x ]]; echo inside ) 2>/dev/null', 1],
    ['false | cat', 1],
    ['echo a | while read x; do (exit 4); done', 4],
    ['while read x; do :; done < nothing', 1],
    ['! [[ -n x ]]', 1],
    ['{ echo a; } >> "$UNSET"', 1],
    ['while read x; do :; done < "$(pwd)/nothing"', 1],
    ['(exit 7) > /dev/null', 7],
    ['{ echo a; } > nowhere/out', 1],
    ['echo a | (grep b)\ntrue | true\necho "${PIPESTATUS[0]}"', 1],
    ['! echo a | grep -q a', 1],
    ['(false) | (cat)', 1],
    ['if ! (exit 5) | cat; then exit "${PIPESTATUS[0]}"; fi', 5],
    ['set +e; (exit 6) | (cat); exit "${PIPESTATUS[0]}"', 6],
  ])('stops at `%s`', (line, status) => {
    expect(run(`echo before\n${line}\necho after`)).toEqual([status, 'before']);
  });

  test.each([
    'if [[ -f nothing ]]; then exit 9; fi',
    '[[ -f nothing ]] || true',
    '[[ -f nothing ]] && exit 9',
    '! [[ -f nothing ]]',
    'i=0; while (( i < 2 )); do i=$((i + 1)); done',
    'f() ( exit 0 ); f',
    'for x in 1; do [ $x = 2 ] && echo no; done > /dev/null',
    'while read x; do { :; } > /dev/null; done <<END\ntext\nEND',
    'echo a | { cat; } > /dev/null | cat',
    'set +e; { (exit 3); } > /dev/null; [ $? = 3 ] || exit 9',
    'g() { (true) }; g',
    '(sleep 0) & wait',
    'g() { [[ -n x ]]; }; export -f g; $BASH -c g',
    'while read x; do [ -z "$x" ] && exit 9; done < <(echo a)',
    'if ! (cat) <<END | grep -q text; then exit 9; fi\ntext\nEND',
    '! grep -q other <<END\ntext\nEND',
    'f() { read x; } < /etc/passwd; f',
    "test \"$(cat <<'END'\n[[ x ]]\nEND\n)\" = '[[ x ]]'",
    '(cat >/dev/null) <<END\ntext\nEND',
    '[[ ab =~ a ]]; test "${BASH_REMATCH[0]}" = a',
  ])('goes on after `%s`', (line) => {
    expect(run(`${line}\necho after`)).toEqual([0, 'after']);
  });

  test('ends each test in a simple command, at which even bash 3.2 stops', () => {
    expect(stoppingAtFailure('[[ -f a ]]\nls')).toMatch('{ [[ -f a ]]; [ $? = 0 ]; }\nls');
  });
});
