import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { codeOf, InputError } from '../common/errors.js';
import { startProgram } from '../programs/launcher.js';

interface Answer {
  ok: boolean;
  stdout: string;
  stderr: string;
}

/**
 * Runs ssh-keygen with some files beside it. A missing program throws: it is no answer.
 * Unless it `mayAsk`, it fails where it would ask for a passphrase.
 */
export async function sshKeygen(
  files: Record<string, string>,
  args: (dir: string) => string[],
  input = '',
  { mayAsk = true } = {},
): Promise<Answer> {
  const dir = await mkdtemp(join(tmpdir(), 'countersign-'));
  try {
    for (const [name, text] of Object.entries(files)) await writeFile(join(dir, name), text, { mode: 0o600 });
    const { code, stdout, stderr } = await startProgram({
      file: 'ssh-keygen',
      args: args(dir),
      env: mayAsk ? { ...process.env } : { ...process.env, SSH_ASKPASS_REQUIRE: 'never' },
      input,
      detached: !mayAsk,
    }).exit;
    return { ok: code === 0, stdout: stdout.toString(), stderr: stderr.toString() };
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') throw error;
    throw new InputError('ssh-keygen, which signs and verifies acts and receipts, is not installed.');
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}
