import { execFile } from 'node:child_process';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { codeOf, InputError } from '../common/errors.js';

interface Answer {
  ok: boolean;
  stdout: string;
  stderr: string;
}

/** Runs ssh-keygen with some files beside it. A missing program throws: it is no answer. */
export async function sshKeygen(
  files: Record<string, string>,
  args: (dir: string) => string[],
  input = '',
): Promise<Answer> {
  const dir = await mkdtemp(join(tmpdir(), 'countersign-'));
  try {
    for (const [name, text] of Object.entries(files)) await writeFile(join(dir, name), text, { mode: 0o600 });
    return await new Promise((resolve, reject) => {
      const child = execFile('ssh-keygen', args(dir), (error, stdout, stderr) => {
        if (codeOf(error) === 'ENOENT')
          reject(new InputError('ssh-keygen, which signs and verifies acts and receipts, is not installed.'));
        else resolve({ ok: !error, stdout, stderr });
      });
      child.stdin?.on('error', () => undefined).end(input);
    });
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}
