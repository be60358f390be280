import { type Probe, probeClaude } from '../lib/agents/claude/probe.js';
import { plannerOf } from '../lib/agents/index.js';
import { StepError } from '../lib/common/errors.js';
import { firstLine } from '../lib/common/text.js';
import { parseStartOptions } from '../lib/spec/options.js';
import { type AgentSpec, DEFAULT_REVIEWER_EFFORT, type Effort } from '../lib/spec/spec.js';
import { redactor } from '../lib/workspace/commands/secrets.js';
import type { Diagnosis, DoctorOptions } from './api.js';
import { agentOf } from './spec.js';

const DETAIL_CHARS = 500;

/** Tries each role's first request on the real provider, with the credentials of `env`. */
export function tryRoles(options: Omit<DoctorOptions, 'live'>, env: NodeJS.ProcessEnv): Promise<Diagnosis[]> {
  const given = parseStartOptions({ ...options, task: 'doctor' });
  const writer = agentOf(given.writer);
  const reviewers = [given.reviewer].flat().map(agentOf);
  const { writerEffort = null, reviewerEffort = DEFAULT_REVIEWER_EFFORT } = given;
  return Promise.all([
    tryRole('writer', writer, writerEffort, env),
    ...reviewers.map((reviewer) => tryRole('reviewer', reviewer, reviewerEffort, env)),
    ...reviewers.map((reviewer) => tryRole('policy', reviewer, reviewerEffort, env)),
    tryRole('split', plannerOf(writer, reviewers), reviewerEffort, env),
  ]);
}

async function tryRole(
  role: Probe['role'],
  agent: AgentSpec | null,
  effort: Effort | null,
  env: NodeJS.ProcessEnv,
): Promise<Diagnosis> {
  if (agent?.kind !== 'claude') {
    return { name: role, state: 'limited', detail: 'Not tried: only a `claude` agent can be.' };
  }
  try {
    const { call, warnings } = await probeClaude({ role, model: agent.model, effort }, env);
    const notes = call.costUsd === null ? [...warnings, 'It has no price, so a budget bounds its tokens.'] : warnings;
    const detail = [`${call.model} answers.`, ...notes].join(' ');
    return { name: role, state: notes.length > 0 ? 'limited' : 'ok', detail, costUsd: call.costUsd };
  } catch (error) {
    if (!(error instanceof StepError)) throw error;
    const said = firstLine(redactor(env)(error.detail).replace(/\s+/g, ' '), DETAIL_CHARS);
    return { name: role, state: 'missing', detail: `${error.message} ${said}`.trim() };
  }
}
