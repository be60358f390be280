import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { InputError } from '../common/errors.js';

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
    const env = mayAsk ? {} : { SSH_ASKPASS_REQUIRE: 'never' };
    const options = { env, input, detached: !mayAsk, stripFinalNewline: false, reject: false };
    const { exitCode, code, stdout, stderr } = await execa('ssh-keygen', args(dir), options);
    if (code === 'ENOENT')
      throw new InputError('ssh-keygen, which signs and verifies acts and receipts, is not installed.');
    return { ok: exitCode === 0, stdout, stderr };
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}
