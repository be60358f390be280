import { execFile } from 'node:child_process';
import { StepError } from '../common/errors.js';
import { firstLine } from '../common/text.js';
import type { SandboxMode } from '../types/options.js';
import { bubblewrapArgs } from './sandbox.js';

const NAMESPACES_FORBIDDEN =
  'This system may forbid user namespaces. On Ubuntu, load the AppArmor profile `bwrap-userns-restrict` from the package apparmor-profiles. In a container, allow them.';

let probe: Promise<string | null> | undefined;

/** Why there is no sandbox and what to do, or null. Being installed is not enough, so bubblewrap is run. */
export function sandboxProblem(): Promise<string | null> {
  probe ??= new Promise((resolve) => {
    const args = [...bubblewrapArgs({ mounts: [], network: false }), '--', 'true'];
    execFile('bwrap', args, (error, _stdout, stderr) => {
      if (!error) resolve(null);
      else if (error.code === 'ENOENT') resolve('bubblewrap is not installed. Install it; it runs on Linux alone.');
      else
        resolve(
          `bubblewrap is installed, but fails with "${firstLine(stderr || error.message, 200)}". ${NAMESPACES_FORBIDDEN}`,
        );
    });
  });
  return probe;
}

export async function sandboxWorks(): Promise<boolean> {
  return (await sandboxProblem()) === null;
}

export async function noSandboxWarning(): Promise<string> {
  return (
    'No sandbox: checks, captures and command agents run with all the rights of the worker. They can read the ' +
    "source repository and its history, the rubric's hidden files, the ledger's password and your SSH keys, write " +
    `outside their workspace, and use the network. The cause: ${await sandboxProblem()}`
  );
}

/** Null where the machine has what `mode` asks for. */
export async function sandboxRefusal(mode: SandboxMode): Promise<string | null> {
  const problem = mode === 'required' ? await sandboxProblem() : null;
  return problem && `A sandbox is required, but ${problem}`;
}

export async function useSandbox(mode: SandboxMode): Promise<boolean> {
  const refusal = await sandboxRefusal(mode);
  if (refusal) throw new StepError({ kind: 'person' }, refusal);
  return mode !== 'off' && sandboxWorks();
}
