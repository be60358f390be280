import { randomUUID } from 'node:crypto';
import { appendFileSync } from 'node:fs';
import { execa } from 'execa';
import { InputError, ServiceError } from '../lib/common/errors.js';
import { packagePath } from '../lib/common/package.js';
import { EXIT } from '../cli/exit.js';
import type { Place } from '../lib/judging/verdicts/place.js';

// How the action speaks to GitHub's runner, and to the programs that it starts.

export function annotate(level: 'error' | 'warning' | 'notice', message: string, place: Partial<Place> = {}): void {
  const { file, line } = place;
  const where = file ? ` file=${file.replace(/[%\r\n:,]/g, encodeURIComponent)},line=${line ?? 1}` : '';
  console.log(`::${level}${where}::${message.replace(/[%\r\n]/g, encodeURIComponent)}`);
}

/** Prints anyone's text, so that the runner takes no line of it for a command. */
export function print(text: string): void {
  const token = randomUUID();
  console.log(`::stop-commands::${token}\n${text}\n::${token}::`);
}

export function summarize(blocks: string[]): void {
  const path = process.env.GITHUB_STEP_SUMMARY;
  if (path) appendFileSync(path, `${blocks.join('\n\n')}\n`);
}

/** Its progress is left out of the log: that is for an owner, and may name a hidden check or quote the policy. */
export async function countersign<Result extends object>(
  args: string[],
  env: NodeJS.ProcessEnv,
): Promise<{ code: number; result: Result }> {
  const { exitCode: code, stdout } = await execa(
    process.execPath,
    [packagePath('dist/cli/main.js'), ...args, '--json'],
    {
      env,
      extendEnv: false,
      reject: false,
      stdin: 'ignore',
    },
  );
  if (code === undefined || !stdout) throw new ServiceError(`countersign ${args[0]} ended with no result.`);
  const result = JSON.parse(stdout) as Result | { error: string };
  if ('error' in result) throw new (code === EXIT.badInput ? InputError : ServiceError)(result.error);
  return { code, result };
}

const HELPER = '!f() { echo username=x-access-token; echo "password=$GH_TOKEN"; }; f';

/** Lets `gh` and git reach this GitHub, and no other host, with no token on the disk or in a command line. */
export function withToken(env: NodeJS.ProcessEnv, token: string): NodeJS.ProcessEnv {
  const server = new URL(env.GITHUB_SERVER_URL ?? 'https://github.com');
  const n = Number(env.GIT_CONFIG_COUNT) || 0;
  return {
    ...env,
    GH_TOKEN: token,
    ...(server.host !== 'github.com' && { GH_HOST: server.host, GH_ENTERPRISE_TOKEN: token }),
    [`GIT_CONFIG_KEY_${n}`]: `credential.${server.origin}.helper`,
    [`GIT_CONFIG_VALUE_${n}`]: HELPER,
    GIT_CONFIG_COUNT: String(n + 1),
  };
}
