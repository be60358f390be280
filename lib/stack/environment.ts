import { resolve } from 'node:path';

/** Temporal's own variables describe an outside server, and would turn TLS on against the embedded one. */
export function workerEnvironment(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return without(env, /^TEMPORAL_/);
}

/** For the supervisor, the servers and their installers: no credentials, and no settings meant for other servers. */
export function serverEnvironment(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return without(env, /^(ANTHROPIC_|CLAUDE_|TEMPORAL_|PG|COUNTERSIGN_DATABASE_URL$|NODE_OPTIONS$)/);
}

/** The supervisor does not share the command's working folder. */
export function withAbsolutePaths(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const { COUNTERSIGN_TEMPORAL_CLI: temporal, COUNTERSIGN_POSTGRES_BIN: postgres, COUNTERSIGN_PRICES: prices } = env;
  const receiptKey = env.COUNTERSIGN_RECEIPT_KEY;
  return {
    ...env,
    ...(receiptKey && { COUNTERSIGN_RECEIPT_KEY: resolve(receiptKey) }),
    ...(temporal && { COUNTERSIGN_TEMPORAL_CLI: resolve(temporal) }),
    ...(prices && { COUNTERSIGN_PRICES: resolve(prices) }),
    ...(postgres && { COUNTERSIGN_POSTGRES_BIN: resolve(postgres) }),
  };
}

function without(env: NodeJS.ProcessEnv, names: RegExp): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !names.test(name)));
}
