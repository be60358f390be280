import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { parseJunit } from '../../../lib/judging/reports/junit.js';

const read = (xml: string | Buffer): string[] => parseJunit(Buffer.from(xml)).map((c) => `${c.status}: ${c.id}`);

describe('a JUnit report', () => {
  it('from a real node:test run has no passing test for a file that exited early', () => {
    const cwd = mkdtempSync(join(tmpdir(), 'junit '));
    onTestFinished(() => rmSync(cwd, { recursive: true }));
    writeFileSync(
      join(cwd, 'a.test.mjs'),
      `import { describe, it } from 'node:test';
      describe('outer', () => describe('inner', () => {
        it('twin', () => {});
        it('twin', () => { throw new Error('no'); });
        it.todo('later', () => { throw new Error('not yet'); });
      }));`,
    );
    writeFileSync(join(cwd, 'exits.test.mjs'), 'process.exit(0);');
    writeFileSync(join(cwd, 'throws.test.mjs'), 'throw new Error("no");');
    expect(read(spawnSync(process.execPath, ['--test', '--test-reporter=junit'], { cwd }).stdout)).toEqual([
      'passed: outer > inner > twin',
      'failed: outer > inner > twin #2',
      'skipped: outer > inner > later',
      'failed: throws.test.mjs (as a whole)',
    ]);
  });

  it('is counted by its cases, whatever its header says', () => {
    const xml = `<testsuite name="s" tests="0" failures="0">
      <testcase classname="s" name="a &gt; b"><skipped/><error message="boom"/></testcase>
      <testcase classname="c" name="off" status="disabled"/>
      <testcase classname="c" name="flaky"><flakyFailure/></testcase></testsuite>`;
    expect(read(xml)).toEqual(['failed: s > a > b', 'skipped: s > c > off', 'passed: s > c > flaky']);
  });

  it('fails where its header counts a failure that no case shows', () => {
    const xml = '<testsuites errors="1"><testsuite name="s" errors="1"><testcase name="a"/></testsuite></testsuites>';
    expect(read(xml)).toEqual(['passed: s > a', 'failed: s (as a whole)']);
  });

  it('tells a file that did not load from a failing test', () => {
    const xml = `<testsuite name="pytest">
      <testcase classname="" name="tests.test_a"><error message="collection failure"/></testcase>
      <testcase classname="tests.test_b" name="test_b"><failure/></testcase></testsuite>`;
    expect(parseJunit(Buffer.from(xml)).map((test) => test.placeholder)).toEqual([true, false]);
  });

  it("gives a failure's words without colours or control characters", () => {
    const xml = `<testsuite><testcase name="a">
      <failure message="1&#xA;2&#0;"><![CDATA[\x1b[31m&lt;b>]]></failure></testcase></testsuite>`;
    expect(parseJunit(Buffer.from(xml))[0]?.message).toBe('1\n2\n&lt;b>');
  });

  it('never expands its own entities', () => {
    const xml = '<!DOCTYPE t [<!ENTITY a "aaaa"><!ENTITY b "bb">]><testsuite><testcase name="&a;"/></testsuite>';
    expect(read(xml)).toEqual(['passed: &a;']);
  });

  it.each([
    ['', /it is empty/],
    ['<testsuites><testsuite><testcase name="a"/>', /cut off/],
    ['<testsuite><testcase name="a"/>', /cut off/],
    ['ok 1 - passes', /not well-formed/],
    ['<html></html>', /not JUnit XML/],
    ['<testsuite tests="6" failures="1"></testsuite>', /holds no test case/],
  ])('is refused when it reads %j', (xml, message) => {
    expect(() => read(xml)).toThrow(message);
  });
});
