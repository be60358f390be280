import { execa } from 'execa';
import { EXIT } from '../cli/exit.js';
import { AGENTS } from '../lib/agents/registry.js';
import { InputError, messageOf } from '../lib/common/errors.js';
import { type Change, changeOf } from './event.js';
import { gateAlone } from './gate.js';
import { requireReceipt } from './receipt.js';
import { review } from './review.js';
import { annotate, withToken } from './runner.js';

// The last step of action.yml: chooses what the event calls for, and gives each program only the secrets that it needs.

const KEYS = Object.values(AGENTS).flatMap(({ credentials }) => credentials);
const TOKENS = ['GH_TOKEN', 'GH_ENTERPRISE_TOKEN', 'GITHUB_TOKEN', 'GITHUB_ENTERPRISE_TOKEN'];

async function main(job: NodeJS.ProcessEnv): Promise<number> {
  const change = changeOf(job);
  await assertCheckedOut(change);
  const { commit, target, pullRequest } = change;
  const { INPUT_KEY: key, INPUT_TOKEN: token = '', INPUT_SIGNERS: signers, PROJECT_PATH: path, ...rest } = job;
  // The checks run with the project's own Node, and not with the one that was set up for Countersign.
  const withKeys: NodeJS.ProcessEnv = { ...rest, PATH: path || rest.PATH, ...(key && { ANTHROPIC_API_KEY: key }) };
  const env = Object.fromEntries(Object.entries(withKeys).filter(([name]) => ![...KEYS, ...TOKENS].includes(name)));

  if (!pullRequest) return gateAlone(change, "No reviewer reads a merge queue's commit.", env);
  if (signers) return requireReceipt({ pullRequest, target, signers }, withToken(env, token));
  if (!pullRequest.isOwn) return gateAlone(change, 'No reviewer reads a change from a fork or from Dependabot.', env);
  // A cluster's workers have keys of their own.
  const hasKey = KEYS.some((name) => withKeys[name]) || env.COUNTERSIGN_TEMPORAL_ADDRESS;
  if (!hasKey) return gateAlone(change, 'A reviewer needs a key.', env);
  return review(pullRequest, `pr-${commit}`, withToken(withKeys, token));
}

async function assertCheckedOut({ commit, target }: Change): Promise<void> {
  const args = ['rev-parse', '--is-shallow-repository', `${commit}^{commit}`, `${target}^{commit}`, '--'];
  const { failed, stdout } = await execa('git', args, { reject: false });
  if (failed || !stdout.startsWith('false'))
    throw new InputError(
      `The action needs ${commit} and ${target}, with their history. Run actions/checkout first, with \`fetch-depth: 0\` and no \`ref\`.`,
    );
}

process.exitCode = await main(process.env).catch((error: unknown) => {
  annotate('error', messageOf(error));
  return error instanceof InputError ? EXIT.badInput : EXIT.failed;
});
