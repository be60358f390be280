import { environmentOf, usedBy } from '../lib/commands/variables.js';
import { ServiceError, StepError } from '../lib/common/errors.js';
import { some } from '../lib/common/text.js';
import { withGitVariables } from '../lib/git/git.js';
import { type LoopRecord, updateLoop } from '../lib/ledger/loops.js';
import type { StepName } from '../lib/loop/decide.js';
import type { LoopSpec } from '../lib/types/options.js';
import type { Rubric } from '../lib/types/rubric.js';
import type { Services } from './services.js';

/** A worker's services, with one loop's variables in place of its own. */
export interface OwnServices extends Services {
  /** Those that no command has brought since the stack started. */
  missing: [name: string, digest: string][];
}

/** Does `work` with the variables of the shell that started the loop. */
export async function withOwnVariables<T>(
  services: Services,
  spec: Pick<LoopSpec, 'variables' | 'toolchain'>,
  work: (own: OwnServices) => Promise<T>,
): Promise<T> {
  if (!spec.variables) return work({ ...services, missing: [] });
  const values = await services.keyring(Object.values(spec.variables));
  const env = environmentOf(spec, values, services.env);
  const missing = Object.entries(spec.variables).filter(([, digest]) => !values.has(digest));
  return withGitVariables(env, () => work({ ...services, env, missing }));
}

/** Has the loop wait where its step needs a value that is missing. */
export async function assertHasVariables(
  { ledger, keyring, missing }: OwnServices,
  { id, spec }: LoopRecord,
  rubric: Rubric,
  step: StepName,
): Promise<void> {
  const isUsed = usedBy(spec, rubric, step);
  const lacking = missing.filter(([name]) => isUsed(name));
  if (lacking.length === 0) return;

  const digests = lacking.map(([, digest]) => digest);
  await updateLoop(ledger, id, { lacks: digests });
  // A command that came just before that note has not seen it.
  const values = await keyring(digests);
  if (digests.some((digest) => values.has(digest))) throw new ServiceError('Its variables have only just come.');
  throw new StepError(
    { kind: 'person' },
    "The stack has restarted, and the values of the loop's variables are kept on no disk.",
    `It needs its own ${some(
      lacking.map(([name]) => name),
      20,
    )}. Any command from a shell that has those values brings ` +
      `them, and the loop goes on. To give it your shell's values instead, use \`countersign retry ${id}\`.`,
  );
}
