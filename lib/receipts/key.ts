import { existsSync } from 'node:fs';
import { link, mkdir, mkdtemp, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { sshKeygen } from '../acts/ssh-keygen.js';
import { codeOf, InputError } from '../common/errors.js';

export const KEY_VARIABLE = 'COUNTERSIGN_RECEIPT_KEY';
/** Keeps a receipt's signature from passing for any other, such as an act's or a commit's. */
export const NAMESPACE = 'countersign-receipt';

/** The private key that signs this installation's receipts. Unless the user names one, it is made at first use. */
export async function receiptKey(home: string, env: NodeJS.ProcessEnv): Promise<string> {
  const named = env[KEY_VARIABLE];
  if (named && !existsSync(named))
    throw new InputError(`${KEY_VARIABLE} must name the file of an SSH private key, and there is no such file.`);
  if (named) return named;
  const own = join(home, 'receipt-key');
  if (!existsSync(own)) await makeKey(own);
  return own;
}

async function makeKey(path: string): Promise<void> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  const dir = await mkdtemp(`${path}-`);
  try {
    const made = await sshKeygen({}, () => ['-q', '-t', 'ed25519', '-N', '', '-C', '', '-f', join(dir, 'key')]);
    if (!made.ok) throw new InputError(`The key ${path} cannot be made: ${made.stderr.trim()}`);
    // A link fails if another process has made the key first, so that key stays. A rename would replace it.
    await link(join(dir, 'key'), path);
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}

/** The key's line of an `allowed_signers` file. */
export async function signerLine(key: string): Promise<string> {
  const { ok, stdout, stderr } = await sshKeygen({}, () => ['-y', '-P', '', '-f', key]);
  if (!ok) throw new InputError(`${key} must be an SSH private key with no passphrase: ${stderr.trim()}`);
  const [type, data] = stdout.trim().split(' ');
  return `countersign namespaces="${NAMESPACE}" ${type} ${data}`;
}
