import { existsSync } from 'node:fs';
import { link, mkdir, mkdtemp, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { codeOf, InputError } from '../../common/errors.js';
import { sign, sshKeygen } from '../../rubric/acts/signature.js';
import { PREDICATE_TYPE, type Statement, STATEMENT_TYPE } from '../../views/receipt.js';

// A receipt is one line: a DSSE envelope around an in-toto statement, with an SSH signature.

const PAYLOAD_TYPE = 'application/vnd.in-toto+json';
/** How every SSH signature of version 1 begins. ssh-keygen would take version 0 too. */
const MAGIC = Buffer.from('SSHSIG\0\0\0\u0001');

const ENVELOPE = z.object({ payload: z.string(), signatures: z.tuple([z.object({ sig: z.string() })]) });
/** What `verify` relies on. The rest is as its signer wrote it. */
const STATEMENT = z.object({
  _type: z.literal(STATEMENT_TYPE),
  subject: z.tuple([z.object({ digest: z.object({ gitTree: z.string() }) })]),
  predicateType: z.literal(PREDICATE_TYPE),
  predicate: z.object({ id: z.string(), base: z.string(), outcome: z.string(), rubric: z.string().nullable() }),
});

/** A receipt as it was read. Trust nothing in it until `isSignedBy` has passed. */
export interface Unsealed {
  statement: Statement;
  payload: string;
  signature: Buffer;
}

function signedText(payload: string): string {
  return `DSSEv1 ${PAYLOAD_TYPE.length} ${PAYLOAD_TYPE} ${Buffer.byteLength(payload)} ${payload}`;
}

function lineOf(payload: string, signature: Buffer): string {
  return JSON.stringify({
    payloadType: PAYLOAD_TYPE,
    payload: Buffer.from(payload).toString('base64'),
    signatures: [{ sig: signature.toString('base64') }],
  });
}

export async function seal(statement: Statement, key: string): Promise<string> {
  const payload = JSON.stringify(statement);
  const armored = await sign(signedText(payload), key, { namespace: NAMESPACE });
  return lineOf(payload, Buffer.from(armored.replace(/^-----.*$/gm, ''), 'base64'));
}

/** Null for a line that `seal` could not have written, to the byte. */
export function unseal(line: string): Unsealed | null {
  try {
    const envelope = ENVELOPE.parse(JSON.parse(line));
    const payload = Buffer.from(envelope.payload, 'base64').toString();
    const signature = Buffer.from(envelope.signatures[0].sig, 'base64');
    const statement: unknown = JSON.parse(payload);
    STATEMENT.parse(statement);
    const isExact = lineOf(payload, signature) === line && signature.subarray(0, MAGIC.length).equals(MAGIC);
    return isExact ? { statement: statement as Statement, payload, signature } : null;
  } catch {
    return null;
  }
}

/** `signers` is the text of an `allowed_signers` file. */
export async function isSignedBy({ payload, signature }: Unsealed, signers: string): Promise<boolean> {
  const armored = `-----BEGIN SSH SIGNATURE-----\n${signature.toString('base64')}\n-----END SSH SIGNATURE-----\n`;
  const run = (command: string, more: string[], input?: string): ReturnType<typeof sshKeygen> =>
    sshKeygen(
      { signers, signature: armored },
      (dir) => ['-Y', command, '-f', join(dir, 'signers'), '-s', join(dir, 'signature'), ...more],
      input,
    );
  const principals = (await run('find-principals', [])).stdout.split('\n').filter(Boolean);
  for (const principal of principals) {
    if ((await run('verify', ['-n', NAMESPACE, '-I', principal], signedText(payload))).ok) return true;
  }
  return false;
}

export const KEY_VARIABLE = 'COUNTERSIGN_RECEIPT_KEY';
/** Keeps a receipt's signature from passing for any other, such as an act's or a commit's. */
const NAMESPACE = 'countersign-receipt';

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
