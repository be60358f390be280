import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { parse } from 'yaml';
import { packagePath } from '../../lib/common/package.js';
import { folder, git, script } from './files.js';
import { sampleOf } from './manual.js';

// Stands in for GitHub's runner: checks an event out as actions/checkout does, and runs the steps of action.yml.

export const ACTION = parse(readFileSync(packagePath('action.yml'), 'utf8'));
/** How the manual names the action. */
export const USES = 'OWNER/countersign@COMMIT';

export interface Job {
  /** The repository on the forge, whose `main` is the target. */
  origin: string;
  /** The address that the checkout has for it, if that is not its path. */
  address?: string;
  /** The branch to be merged. */
  head: string;
  /** The repository that has that branch, if it is another. */
  fork?: string;
  event?: string;
  author?: string;
  url?: string;
  /** The page whose workflow runs. */
  guide?: string;
  key?: string;
  token?: string;
  isShallow?: boolean;
  env?: NodeJS.ProcessEnv;
}

/** Folders for PATH get programs by their shell text. */
export function programs(scripts: Record<string, string>): string {
  const bin = folder(Object.fromEntries(Object.entries(scripts).map(([name, text]) => [name, `#!/bin/sh\n${text}\n`])));
  for (const name of Object.keys(scripts)) chmodSync(join(bin, name), 0o755);
  return bin;
}

/** The head merged into the target, detached, and with no local branch and no notes. */
function checkOut({ origin, address = `file://${origin}`, head, fork, isShallow }: Job) {
  const forge = folder();
  const merge = `git clone -q "$1" .; git fetch -q "$2" "$3"
    git -c user.name=GitHub -c user.email=noreply@example.com merge -q --no-ff -m Merge FETCH_HEAD
    git push -q origin HEAD:refs/pull/1/merge FETCH_HEAD:refs/pull/1/head --force`;
  script(forge, merge, origin, fork ?? origin, head);
  const dir = folder();
  const fetch = `git init -q; git remote add origin "$1"
    git fetch -q $2 origin '+refs/heads/*:refs/remotes/origin/*' +refs/pull/1/merge:refs/remotes/pull/1/merge
    git checkout -q refs/remotes/pull/1/merge`;
  script(dir, fetch, address, isShallow ? '--depth=1' : '');
  return dir;
}

function payloadOf({ origin, head, fork, event, author = 'octocat', url = '' }: Job) {
  if (event === 'merge_group') return { merge_group: { base_ref: 'refs/heads/main' } };
  const repo = { id: fork ? 2 : 1, clone_url: `file://${fork ?? origin}` };
  const sha = git(fork ?? origin, 'rev-parse', head);
  const base = { ref: 'main', repo: { id: 1 } };
  return { pull_request: { html_url: url, user: { login: author }, base, head: { sha, ref: head, repo } } };
}

function fill(values: Record<string, string> = {}, context: Record<string, string>): Record<string, string> {
  const valueOf = (_: string, name: string) => {
    if (!(name in context)) throw new Error(`The runner has no ${name}.`);
    return context[name];
  };
  const filled = Object.entries(values).map(([name, value]) => [name, value.replace(/\$\{\{ (\S+) \}\}/g, valueOf)]);
  return Object.fromEntries(filled);
}

export async function runJob(job: Job) {
  const { guide = 'review-in-ci.md', key = '', token = 'ghs_token-for-tests' } = job;
  const checkout = checkOut(job);
  const temp = folder({ 'event.json': JSON.stringify(payloadOf(job)), 'summary.md': '' });
  const given = { ...process.env, ANTHROPIC_API_KEY: undefined, COUNTERSIGN_HOME: folder(), ...job.env };
  const env = {
    ...given,
    // No test may change this machine.
    PATH: `${programs({ sudo: 'exit 1' })}:${job.env?.PATH ?? process.env.PATH}`,
    RUNNER_TEMP: temp,
    GITHUB_ACTION_PATH: packagePath(),
    GITHUB_ACTOR: job.author ?? 'octocat',
    GITHUB_EVENT_NAME: job.event ?? 'pull_request',
    GITHUB_EVENT_PATH: join(temp, 'event.json'),
    GITHUB_SHA: git(checkout, 'rev-parse', 'HEAD'),
    GITHUB_OUTPUT: join(temp, 'output'),
    GITHUB_STEP_SUMMARY: join(temp, 'summary.md'),
  };

  const context: Record<string, string> = { 'github.token': token, 'secrets.ANTHROPIC_API_KEY': key };
  const [{ steps }] = Object.values<any>(parse(sampleOf(`guides/${guide}`, 'yaml')).jobs);
  const defaults = Object.entries<any>(ACTION.inputs).map(([name, input]) => [name, input.default ?? '']);
  const inputs = fill({ ...Object.fromEntries(defaults), ...steps.find(({ uses }) => uses === USES).with }, context);
  for (const [name, value] of Object.entries(inputs)) context[`inputs.${name}`] = value;

  let [code, log] = [0, ''];
  for (const step of ACTION.runs.steps) {
    if (step.uses) {
      // As actions/setup-node does, this puts another Node first.
      env.PATH = `${programs({ node: `SET_UP_BY_ACTION=1 exec "${process.execPath}" "$@"` })}:${env.PATH}`;
      continue;
    }
    const options = { cwd: checkout, env: { ...env, ...fill(step.env, context) }, extendEnv: false };
    const ran = await execa('bash', ['-eo', 'pipefail', '-c', step.run], { ...options, reject: false, all: true });
    [code, log] = [ran.exitCode ?? -1, `${log}${ran.all}\n`];
    if (code !== 0) break;
    for (const [, name, value] of step.id ? readFileSync(env.GITHUB_OUTPUT, 'utf8').matchAll(/^(\w+)=(.*)/gm) : [])
      context[`steps.${step.id}.outputs.${name}`] = value;
  }
  const commands = log.replace(/^::stop-commands::(.+)\n[^]*?^::\1::$/gm, '').matchAll(/^::(\w[^:]*)::/gm);
  const summary = readFileSync(env.GITHUB_STEP_SUMMARY, 'utf8');
  // `commands` are those that the runner would obey, without their messages.
  return { code, log, summary, checkout, commands: [...commands].map(([, command]) => command) };
}
