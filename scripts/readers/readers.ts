import { readPlan } from '../../lib/agents/answers.js';
import type { Journal } from '../../lib/agents/agent.js';
import { Events as ClaudeCodeEvents } from '../../lib/agents/claude-code/events.js';
import { Events as CodexEvents } from '../../lib/agents/codex/events.js';
import { Narrator } from '../../lib/agents/monitor.js';
import { parseAnswer } from '../../lib/judging/answer.js';
import { keepsDeletedLines } from '../../lib/judging/gate/conflicts.js';
import { droppedSides } from '../../lib/judging/gate/dropped-sides.js';
import { blamesCoverage, excerptOf, FailureLines, saysKilled } from '../../lib/judging/gate/outcome.js';
import { maskReason } from '../../lib/judging/mask.js';
import { partsOf } from '../../lib/judging/parts.js';
import { callsIn } from '../../lib/judging/paths/calls.js';
import { fileTargetsReached, recipesRun, searchPathsIn } from '../../lib/judging/paths/makefiles.js';
import { importsIn, namesIn } from '../../lib/judging/paths/mentions.js';
import { declaresTests, isPlainlyTest } from '../../lib/judging/paths/names.js';
import { SearchPath } from '../../lib/judging/paths/search-path.js';
import { parseTestReport } from '../../lib/judging/reports/test-report.js';
import { baselineOf, type CheckRun } from '../../lib/judging/verdicts/baseline.js';
import { judgeHeldRun, unaccountedTests } from '../../lib/judging/verdicts/held-run.js';
import { gainedBy } from '../../lib/judging/verdicts/kept-run.js';
import { judgeOwnRun } from '../../lib/judging/verdicts/own-run.js';
import { placeIn } from '../../lib/judging/verdicts/place.js';
import { detect } from '../../lib/rubric/detect/detect.js';
import { parseRubric } from '../../lib/rubric/parser/parse.js';
import { usefulPartOf } from '../../lib/shipping/github/ci.js';
import { commentText, visibleText } from '../../lib/shipping/github/markdown.js';
import { unseal } from '../../lib/shipping/receipts/envelope.js';
import { parseCases } from '../../lib/spec/cases.js';
import { PREDICATE_TYPE, STATEMENT_TYPE } from '../../lib/views/receipt.js';
import { redactor, secretsInData, secretsInFile } from '../../lib/workspace/commands/secrets.js';
import { stoppingAtFailure } from '../../lib/workspace/commands/shell.js';
import { sectionsOf } from '../../lib/workspace/git/diff.js';
import { leftoverMarkers } from '../../lib/workspace/git/markers.js';

// What reads a text that a user, an agent, a check or a forge controls.
// The benchmark times these, and the fuzzer bends their samples.

export interface Reader {
  name: string;
  /** The number of entries in a large, honest input. */
  usual: number;
  sample: (entries: number) => string;
  read: (text: string) => unknown;
  /** Whether it may throw an Error to say what is wrong with a text. */
  refuses?: true;
  /** Whether it goes through a library's parser of Markdown or YAML, which has until `LIMITS.parseMs`. */
  isTimed?: true;
}

const times = (count: number, entry: (i: number) => string, separator = '\n'): string =>
  Array.from({ length: count }, (_, i) => entry(i)).join(separator);
const isRed = (i: number): boolean => i % 3 === 2;

function report(name: string, sample: Reader['sample']): Reader {
  return { name, usual: 10_000, sample, read: (text) => parseTestReport(Buffer.from(text)), refuses: true };
}

const REPORTS = [
  report('JUnit', (n) => {
    const test = (i: number): string =>
      `<testcase classname="a.test.js" name="sums &gt; case ${i}">${isRed(i) ? '<failure message="no">at a.js:1</failure>' : ''}</testcase>`;
    return `<?xml version="1.0"?><testsuites><testsuite name="a.test.js">${times(n, test)}</testsuite></testsuites>`;
  }),
  report('TAP', (n) => {
    const test = (i: number): string =>
      `# Subtest: case ${i}\n${isRed(i) ? 'not ' : ''}ok ${i + 1} - case ${i} # time=1ms\n  ---\n  duration_ms: 1\n  ...`;
    return `TAP version 13\n${times(n, test)}\n1..${n}\n`;
  }),
  report('cargo test', (n) => {
    const summary = `test result: ok. ${n} passed; 0 failed; 0 ignored; 0 measured; 0 filtered out`;
    return `     Running unittests src/lib.rs (target/debug/deps/a-0123456789abcdef)\nrunning ${n} tests\n${times(n, (i) => `test a::case_${i} ... ok`)}\n\n${summary}\n`;
  }),
  report(
    'unittest',
    (n) => `${times(n, (i) => `test_${i} (a.Sums.test_${i}) ... ok`)}\n\nRan ${n} tests in 0.1s\n\nOK\n`,
  ),
  report('go test', (n) => {
    const event = (Action: string, Test?: string, Output?: string): string =>
      JSON.stringify({ Action, Package: 'a', Test, Output });
    const test = (i: number): string =>
      [event('run', `Test${i}`), event('output', `Test${i}`, '--- PASS: it\n'), event('pass', `Test${i}`)].join('\n');
    return [times(n, test), event('output', undefined, 'PASS\n'), event('pass')].join('\n');
  }),
  report("jest's JSON", (n) => {
    const tests = times(n, (i) => `{"ancestorTitles":["sums"],"title":"case ${i}","status":"passed"}`, ',');
    return `{"success":true,"testResults":[{"name":"/a/b/c/a.test.js","status":"passed","assertionResults":[${tests}]}]}`;
  }),
];

function runOf(ids: string[]): CheckRun {
  const cases = ids.map((id) => ({ id, status: 'passed' as const, message: '', placeholder: false }));
  return { fault: null, badExit: null, badReport: null, badMetric: null, timedOut: false, silentFiles: [], cases };
}

/** Each line has a test's id on the base, and its id in the draft. */
function comparison(name: string, line: (i: number) => string): Reader {
  const read = (text: string): unknown => {
    const pairs = text.split('\n').map((one) => one.split('\t'));
    const base = baselineOf(runOf(pairs.map(([id = '']) => id)), true, []);
    const run = runOf(pairs.map(([, id = '']) => id));
    const bar = { name: 'test', minTests: 1, base, mayFail: null, changesTests: true };
    const declared = pairs.map(([title = '']) => ({ file: 'a.test.js', title }));
    return [
      judgeOwnRun(bar, run),
      judgeHeldRun(bar, base, run, run),
      gainedBy('test', base, run, []),
      unaccountedTests(base, run, declared),
    ];
  };
  return { name, usual: 10_000, sample: (n) => times(n, line), read };
}

const COMPARISONS = [
  comparison('Tests that stay', (i) => `sums > case ${i}\tsums > case ${i}`),
  comparison('Tests whose numbers change', (i) => `port ${10_000 + i} [a]\tport ${900_000 + i} [a]`),
  comparison('Tests that are renamed', (i) => `old › case x${i.toString(7)}y\tpkg > new › a › name ${i.toString(36)}`),
];

const VERDICT = (reason: string): string => JSON.stringify({ items: [{ id: '1', status: 'PASS', reason }], nits: [] });
const prose = (n: number): string =>
  times(
    n,
    (i) => `- Line ${i} of \`src/a.js:12\` is *fine*, see [this](http://a.test) and twenty 1,000.\n  > 1. So it is.`,
  );
const readVerdict = (text: string): unknown =>
  parseAnswer(text, { role: 'reviewer', items: [{ id: '1' }], evidence: [], material: 'diff' });
const readRubric = (text: string): unknown => parseRubric('r.md', Buffer.from(text), async () => Buffer.from('x'));
const narrator = new Narrator({ log: async () => {}, announce() {} } as unknown as Journal);

function readEvents(events: { take(line: string): unknown }, text: string): void {
  for (const line of text.split('\n')) events.take(line);
}

const ANSWERS: Reader[] = [
  {
    name: 'A bare answer',
    usual: 5000,
    sample: (n) => VERDICT(prose(n)),
    read: readVerdict,
    refuses: true,
  },
  {
    name: 'An answer in a fence',
    usual: 5000,
    sample: (n) => `${prose(3)}\n\n\`\`\`json\n${VERDICT(prose(n))}\n\`\`\`\n`,
    read: readVerdict,
    refuses: true,
  },
  {
    name: 'A plan',
    usual: 500,
    sample: (n) => JSON.stringify({ steps: [{ id: 'a', task: prose(n), after: [] }] }),
    read: readPlan,
    refuses: true,
  },
  {
    name: "Claude Code's events",
    usual: 1000,
    sample: (n) =>
      times(n, (i) => {
        const usage = { input_tokens: 1, output_tokens: 1 };
        const message = { id: `m${i}`, model: 'a', usage, content: [{ type: 'text', text: 'So.' }] };
        return JSON.stringify({ type: 'assistant', message });
      }),
    read: (text) => readEvents(new ClaudeCodeEvents(narrator), text),
  },
  {
    name: "Codex's events",
    usual: 1000,
    sample: (n) => times(n, (i) => `{"type":"item.completed","item":{"type":"agent_message","text":"Step ${i}."}}`),
    read: (text) => readEvents(new CodexEvents(narrator), text),
  },
  { name: 'Places in a reason', usual: 1000, sample: prose, read: (text) => placeIn(text, '', () => false) },
  {
    name: "Masking a policy's reason",
    usual: 500,
    sample: prose,
    read: (text) => maskReason(text, { policy: '1. Refund at most 1,000 to one buyer in a day.', visible: text }),
  },
];

const shell = (n: number): string =>
  times(
    n,
    (i) =>
      `cat out${i} | grep -v x && PATH="$(pwd)/b${i}:\${PATH}" sh t${i}.sh # Why\nif [[ -f a ]]; then (cd "$(pwd)"; ! make); fi`,
  );
const makefile = (n: number): string =>
  `.PHONY: test\ntest: t0\n${times(n, (i) => `V${i} = ${i}.sh\nt${i}: t${i + 1} $(V${i})\n\t@sh $(V${i}) $<`)}\n%.ok: %.sh\n\tsh $*\n`;

function readShell(text: string): unknown {
  new SearchPath({ files: new Map() }, '').read(text);
  return [stoppingAtFailure(text), callsIn(text)];
}

function project(name: string, file: string, sample: Reader['sample']): Reader {
  const read = (text: string): unknown =>
    detect({ files: [file, 'tests/test_a.py', 'a.test.js'], read: async (path) => (path === file ? text : null) });
  return { name, usual: 100, sample, read };
}

const SETTINGS: Reader[] = [
  {
    name: "A rubric's items",
    usual: 20,
    sample: (n) =>
      `# Criteria\n\n${times(n, (i) => `${i + 1}. [ ] It is **so** ${i > 0 ? '(nit)' : ''}\n${prose(2).replace(/^/gm, '     ')}`)}`,
    read: readRubric,
    isTimed: true,
    refuses: true,
  },
  {
    name: "A rubric's settings",
    usual: 10,
    sample: (n) =>
      `---\nprotect: [a, "b/**"]\nchecks:\n${times(n, (i) => `  - name: c${i}\n    timeout: 5m\n    run: |\n      make a && make b\n      ls`)}\n---\n- So.`,
    read: readRubric,
    isTimed: true,
    refuses: true,
  },
  {
    name: 'A file of cases',
    usual: 100,
    sample: (n) => `cases:\n${times(n, (i) => `  - { name: c${i}, base: a, draft: "b", expect: pass }`)}`,
    read: (text) => parseCases('cases.yaml', Buffer.from(text)),
    refuses: true,
    isTimed: true,
  },
  { name: "A check's shell", usual: 100, sample: shell, read: readShell },
  {
    name: "A Makefile's recipes",
    usual: 400,
    sample: makefile,
    read: (text) => [recipesRun(text, ['test']), fileTargetsReached(text, ['test']), searchPathsIn(text)],
  },
  project('Detecting from a Makefile', 'Makefile', makefile),
  project('Detecting from package.json', 'package.json', (n) => {
    const scripts = times(n, (i) => `"t${i}": "tsc && jest --watch a${i} | tap-spec"`, ',');
    return `{"scripts": {"test": "npm run t0 && run-s t1 t2 && node ./a.test.js", ${scripts}}}`;
  }),
  project('Detecting from pyproject.toml', 'pyproject.toml', (n) =>
    ['[project]', 'name = "a"', '[dependency-groups]', times(n, (i) => `g${i} = ["pytest>=${i}", "ruff"]`)].join('\n'),
  ),
  project('Detecting from tox.ini', 'tox.ini', (n) =>
    [
      '[tox]',
      'envlist = a, b',
      '[testenv]',
      'commands = pytest \\',
      '  {posargs}',
      'deps =',
      times(n, (i) => `  d${i}`),
    ].join('\n'),
  ),
];

const source = (n: number): string =>
  times(
    n,
    (i) => `/* Why */\nimport a from './a${i}.js'; // So\nfrom b import (c, d)\nconst e = require('./e');\n  f.g(1)`,
  );
const output = (n: number): string =>
  times(n, (i) => `\u001B[31mFAIL\u001B[0m a${i}\n  make: *** Uncovered coverage for a exceeds http://a:b@c key=${i}`);

async function readConflicts(text: string): Promise<unknown> {
  const content = Buffer.from(text);
  const changes = {
    files: [{ path: 'a', file: { blob: 'b', mode: '100644' as const } }],
    blobs: new Map([['b', content]]),
  };
  const markers = leftoverMarkers(changes, { earlierForms: async () => [], attributesOf: async () => new Map() });
  return [await markers, droppedSides(content, content), keepsDeletedLines(content, content)];
}

function readOutput(text: string): unknown {
  const failures = new FailureLines();
  for (const line of text.split('\n')) failures.add(line);
  return [failures.appendTo(excerptOf(text)), blamesCoverage(text), saysKilled(text)];
}

function readDiff(text: string): unknown {
  const files = sectionsOf(Buffer.from(text)).map((one, i) => ({ path: `a${i}`, chars: one.toString().length }));
  return partsOf({ text, files } as Parameters<typeof partsOf>[0]);
}

const WORK: Reader[] = [
  {
    name: 'Imports and tests in source',
    usual: 2000,
    sample: source,
    read: (text) => [namesIn(text), importsIn(text), declaresTests(text), isPlainlyTest('a.py', text)],
  },
  {
    name: 'Conflict markers',
    usual: 1000,
    sample: (n) =>
      times(n, (i) => `same\n<<<<<<< main\nours ${i}\n||||||| base\nold\n=======\ntheirs ${i}\n>>>>>>> topic`),
    read: readConflicts,
  },
  {
    name: 'A diff',
    usual: 1000,
    sample: (n) => times(n, (i) => `diff --git a/${i} b/${i}\n--- a/${i}\n+++ b/${i}\n@@ -1 +1 @@\n-a\n+b\n`, ''),
    read: readDiff,
  },
  { name: "A check's output", usual: 1000, sample: output, read: readOutput },
  {
    name: 'Secrets',
    usual: 1000,
    sample: (n) => times(n, (i) => `API_KEY="value-${i}-of-a-key"\nurl: http://me:word-${i}-of-mine@a.test`),
    read: (text) => redactor({}, [...secretsInFile('.env', text), ...secretsInData(text)])(text),
  },
];

const comment = (n: number): string =>
  times(n, (i) => `${prose(1)}\n\n<!-- ${i} --><img src="a"> ![b](c) [^1]\n\n| a |\n|---|\n| b | c |\n\n[^1]: Note.\n`);

const FORGES: Reader[] = [
  { name: "An issue's text", usual: 30, sample: comment, read: visibleText, refuses: true, isTimed: true },
  { name: 'A comment', usual: 30, sample: comment, read: commentText, isTimed: true },
  {
    name: "A CI job's log",
    usual: 5000,
    sample: (n) => `##[group]Run a\n${output(n)}\n##[error]So`,
    read: usefulPartOf,
  },
  {
    name: 'A receipt',
    usual: 1000,
    sample: (n) => {
      const predicate = { id: prose(n), base: 'b', outcome: 'approved', rubric: null };
      const subject = [{ digest: { gitTree: 'a' } }];
      const statement = { _type: STATEMENT_TYPE, subject, predicateType: PREDICATE_TYPE, predicate };
      const [payload, sig] = [JSON.stringify(statement), 'SSHSIG\0\0\0\u0001'].map(btoa);
      return JSON.stringify({ payloadType: 'application/vnd.in-toto+json', payload, signatures: [{ sig }] });
    },
    read: unseal,
  },
];

export const READERS: Reader[] = [...REPORTS, ...COMPARISONS, ...ANSWERS, ...SETTINGS, ...WORK, ...FORGES];
