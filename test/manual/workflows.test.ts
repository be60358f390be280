import { readdirSync } from 'node:fs';
import { execaSync } from 'execa';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { packagePath } from '../../lib/common/package.js';
import { ACTION, USES } from '../support/action.js';
import { folder, git } from '../support/files.js';
import { samplesOf } from '../support/manual.js';
import { need } from '../support/needs.js';

const WORKFLOWS = readdirSync(packagePath('docs'), { recursive: true, encoding: 'utf8' })
  .filter((page) => page.endsWith('.md'))
  .flatMap((page) => samplesOf(page, 'yaml'))
  .filter((sample) => /^jobs:/m.test(sample));

/** actionlint does not look into a composite action's steps, so they are given to it as a workflow's. */
const STEPS = stringify({
  on: {
    workflow_call: { inputs: Object.fromEntries(Object.keys(ACTION.inputs).map((name) => [name, { type: 'string' }])) },
  },
  jobs: { action: { 'runs-on': 'ubuntu-latest', steps: ACTION.runs.steps } },
});

/** The kinds of fault that actionlint finds. The action is a local one here, so that its inputs are known. */
function faultsOf(workflow: string): string[] {
  const dir = folder({ 'action.yml': stringify(ACTION), '.github/workflows/one.yml': workflow.replace(USES, './') });
  git(dir, 'init', '-q');
  const args = [`-shellcheck=${need('shellcheck')}`, '-format={{json .}}'];
  const { stdout } = execaSync(need('actionlint'), args, { cwd: dir, reject: false });
  return JSON.parse(stdout).map(({ kind }) => kind);
}

test("actionlint passes the action and the manual's workflows", () => {
  expect(WORKFLOWS.filter((one) => one.includes(USES))).toHaveLength(2);
  for (const workflow of [STEPS, ...WORKFLOWS]) expect(faultsOf(workflow), `In:\n${workflow}`).toEqual([]);
  expect(execaSync(need('shellcheck'), [packagePath('action/sandbox.sh')]).stdout).toBe('');
});

test('no command of the action has text put into it', () => {
  expect(ACTION.runs.steps.filter(({ run }) => run?.includes('${{'))).toEqual([]);
});

test.for([
  ['anthropic-api-key:', 'key:', 'action'],
  ['ubuntu-latest', 'ubuntu-18.04', 'runner-label'],
  ['inputs.signers', 'inputs.singers', 'expression'],
  ['"$GITHUB_OUTPUT"', '$GITHUB_OUTPUT', 'shellcheck'],
])('actionlint would notice a slip in %s', ([right, wrong, kind]) => {
  const workflow = [...WORKFLOWS, STEPS].find((one) => one.includes(right))!;
  expect(faultsOf(workflow.replace(right, wrong))).toEqual([kind]);
});
