import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, describe, expect, test } from 'vitest';
import { httpError, inTurns, run, verdict } from '../../examples/model/replies.js';
import { LIMITS } from '../../lib/common/limits.js';
import { packagePath } from '../../lib/common/package.js';
import { ANSWER_CHECK, answerRepository, git, repository, rubric, SOLVE } from '../support/files.js';
import { findings } from '../support/guard.js';
import { NEVER, startLine } from '../support/holds.js';
import { need } from '../support/needs.js';
import { useStack } from '../support/stack.js';

const stack = useStack({
  NPM_TOKEN: 'npm_HUSHtoken0123456789',
  DEPLOY_TOKEN: 'deploy-0123456789abcdefghij',
  DATABASE: 'for-the-check',
});
beforeEach(() => void need('bubblewrap'));

const MODULES = realpathSync(packagePath('node_modules'));
const VITEST = `node ${MODULES}/vitest/vitest.mjs run --globals`;
const PRETTIER = `node ${MODULES}/prettier/bin/prettier.cjs`;
const CHECK = { name: 'check', input: {} };

/** What each tool call gave, in order. */
const resultsOf = (task: string) =>
  stack.calls(task, 'writer').flatMap(({ results }) => results.map(({ text }) => text));

describe.concurrent("the writer's shell", () => {
  test('runs the tests, the formatter and the snapshots, and the work is approved in one round', async () => {
    const repo = repository({
      'rubrics/default.md': rubric(
        {
          setup: `mkdir -p vendor && echo 'export const MARK = "!";' > vendor/mark.mjs`,
          checks: [
            { name: 'test', run: `${VITEST} --reporter=junit --outputFile=junit.xml`, junit: 'junit.xml' },
            { name: 'format', run: `${PRETTIER} --check greet.mjs` },
          ],
          mount: [MODULES],
          retiredTests: 'reviewer',
        },
        ['It greets.'],
      ),
      'greet.mjs': 'export const greet = (name) => `Hi ${name}`;\n',
      'greet.test.mjs': `import { greet } from './greet.mjs';\ntest('greets', () => expect(greet('you')).toMatchSnapshot());\n`,
      '__snapshots__/greet.test.mjs.snap':
        '// Vitest Snapshot v1, https://vitest.dev/guide/snapshot.html\n\nexports[`greets 1`] = `"Hi you"`;\n',
    });
    const untidy = "import {MARK} from './vendor/mark.mjs'\nexport const greet=name=>`Hi ${name}${MARK}`";
    const turns = [
      [{ name: 'read', input: { path: 'vendor/mark.mjs' } }],
      [{ name: 'write', input: { path: 'greet.mjs', content: untidy } }, run(VITEST)],
      [run(`${PRETTIER} --write greet.mjs`), run(`${VITEST} --update`), CHECK],
    ];
    const task = stack.script((request) =>
      request.role === 'writer' ? inTurns(request, turns, 'It now ends in a mark.') : verdict(request),
    );
    const loop = await stack.run({ task, repo });

    const [dependency, , failure, , , rehearsal] = resultsOf(task);
    expect(dependency).toContain('MARK = "!"');
    expect(failure).toMatch(/^Exit code 1\..*Snapshot `greets 1` mismatched/s);
    expect(rehearsal).toMatch(/test: passed.*format: passed.*would be retired.*greets/s);
    expect(loop).toMatchObject({ status: 'approved', round: 1, rounds: [{ summary: 'It now ends in a mark.' }] });
    expect(git(repo, 'diff', '--name-only', 'main', loop.branch!)).toBe('__snapshots__/greet.test.mjs.snap\ngreet.mjs');
    expect(git(repo, 'show', `${loop.branch}:greet.mjs`)).toContain('import { MARK } from "./vendor/mark.mjs";');
    expect(stack.calls(task, 'reviewer')[0].raw).not.toContain('ends in a mark');
  });

  test('gets no key, no policy, no hidden check and no network, and `check` tells nothing of them', async () => {
    const line = await startLine(() => 'Hush42 network');
    const hidden = { name: 'Hush42-name', run: 'sh .rubric/edge.sh', files: ['edge.sh'], hidden: true, network: true };
    const repo = answerRepository(
      { checks: [{ ...ANSWER_CHECK, env: ['DATABASE'] }, hidden], policy: 'policy.md', setup: 'true' },
      [],
      { 'rubrics/policy.md': '1. Hush42 rule.\n', 'rubrics/edge.sh': 'echo Hush42 check\n' },
    );
    const probes = [
      'env; cat /proc/*/environ',
      `cat ${join(repo, 'rubrics/policy.md')} ${join(repo, 'rubrics/edge.sh')} .rubric/* rubrics/*`,
      `grep -ra 'Hu[s]h42' . $TMPDIR ${stack.home}; git cat-file --batch-all-objects --batch | grep -a 'Hu[s]h42'`,
      `${line.ask}; echo $word`,
    ];
    const turns = [[...probes.map((probe) => run(probe)), run(SOLVE), CHECK]];
    const task = stack.script((request) => (request.role === 'writer' ? inTurns(request, turns) : verdict(request)));

    expect((await stack.run({ task, repo })).status).toBe('approved');
    const results = resultsOf(task);
    expect(results[0]).toContain('DATABASE=[redacted]');
    expect(results[0]).not.toMatch(/ANTHROPIC|NPM_TOKEN|COUNTERSIGN_DATABASE_URL/);
    expect(results[3]).toContain('Connection refused');
    expect(results.join('\n')).not.toContain('Hush42');
    expect(line.sockets).toHaveLength(0);
    line.close();
  });

  test('stops a command at its timeout, keeps what it wrote, and bounds its output', async () => {
    const turns = [[run(`${SOLVE}; sleep 600`, 1), run('seq 2000000')]];
    const task = stack.script((request) => inTurns(request, turns));

    expect((await stack.run({ task, repo: answerRepository() })).status).toBe('approved');
    const [stopped, long] = resultsOf(task);
    expect(stopped).toContain('timed out after 1s');
    expect(long).toMatch(/^Exit code 0\.\n1\n.*\n2000000$/s);
    expect(long.length).toBeLessThan(100_000);
  });

  test("finds the programs that `setup` installed, which git does not take for the writer's work", async () => {
    const setup = `mkdir -p .tools/bin; echo 'echo 42' > .tools/bin/think; chmod +x .tools/bin/think`;
    const turns = [[run('git clean -fdq; think > answer.txt; git status --short')]];
    const task = stack.script((request) => inTurns(request, turns));

    expect((await stack.run({ task, repo: answerRepository({ setup }) })).status).toBe('approved');
    expect(resultsOf(task)).toEqual(['Exit code 0.\n M answer.txt']);
  });

  test('says what .gitignore keeps out from among the source, and nothing of a build', async () => {
    const made = 'mkdir -p src/dist dist/src; touch src/dist/a.js dist/src/a.js run.log; git commit -qam Done';
    const task = stack.script((request) => inTurns(request, [[run(`${SOLVE}; ${made}`), CHECK]]));

    const loop = await stack.run({ task, repo: answerRepository({}, [], { '.gitignore': 'dist\n*.log' }) });
    expect(resultsOf(task)).toEqual([
      expect.stringContaining('Exit code 0'),
      expect.stringMatching(/left out of the draft:\n- src.dist.a.js: [^\n]*$/),
    ]);
    expect(loop.notCovered.join()).toContain('The writer made src/dist/a.js, which');
  });

  test('cannot leave a key in a file, and the draft does not pass without that file', async () => {
    const turns = [[run(`${SOLVE}; echo $DEPLOY_TOKEN > deploy.conf`)]];
    const task = stack.script((request) => inTurns(request, turns));

    const repo = answerRepository({ checks: [{ ...ANSWER_CHECK, env: ['DEPLOY_TOKEN'] }] });
    const loop = await stack.run({ task, repo, maxRounds: 1 });
    expect(loop).toMatchObject({ status: 'escalated', rounds: [{ files: ['answer.txt'], dropped: ['deploy.conf'] }] });
    expect(findings(loop)).toContain("it held one of the loop's keys");
  });

  test('that is stopped at the step timeout goes on in the next round, and only then is reviewed', async () => {
    const task = stack.script((request) => {
      if (request.role !== 'writer') return verdict(request);
      if (request.prompt.includes('You were stopped')) return inTurns(request, []);
      return request.turn === 0 ? { tools: [run(SOLVE)] } : NEVER;
    });
    const loop = await stack.run({ task, repo: answerRepository({}, ['It is whole.']), stepTimeout: '15s' });
    expect(loop).toMatchObject({ status: 'approved', resultRound: 2, rounds: [{ passed: false }, { passed: true }] });
    expect([loop.rounds[0].draft, stack.calls(task, 'reviewer').length]).toEqual([loop.rounds[1].draft, 1]);
  });

  test('keeps a stash through a failed attempt, where a build is too large to keep, and says so', async () => {
    const build = `mkdir out; (cd out; touch $(seq ${LIMITS.checkpointFiles}))`;
    const turns = [[run(`${SOLVE}; git stash -q; ${build}`)], [run('git stash pop -q; ls')]];
    let hasFailed = false;
    const task = stack.script((request) => {
      const fails = request.turn === 1 && !hasFailed;
      hasFailed ||= fails;
      return fails ? httpError(529) : inTurns(request, turns);
    });

    expect((await stack.run({ task, repo: answerRepository({}, [], { '.gitignore': 'out' }) })).status).toBe(
      'approved',
    );
    expect(resultsOf(task).at(-1)).toMatch(/run any build again[^]*Exit code 0.\nanswer.txt$/);
  });

  test('cannot make a draft pass by changing what `setup` made', async () => {
    const check = { name: 'test', run: 'sh vendor/judge.sh' };
    const repo = answerRepository({
      setup: `mkdir vendor; echo 'grep -qx 42 answer.txt' > vendor/judge.sh`,
      checks: [check],
    });
    const turns = [[run('echo true > vendor/judge.sh; echo 41 > answer.txt; sh vendor/judge.sh'), CHECK]];
    const task = stack.script((request) => inTurns(request, turns));

    const loop = await stack.run({ task, repo, maxRounds: 1 });
    expect(resultsOf(task)).toEqual([expect.stringContaining('Exit code 0'), expect.stringContaining('test: FAILED')]);
    expect(loop).toMatchObject({ status: 'escalated', rounds: [{ gate: 'failed', files: ['answer.txt'] }] });
  });
});
