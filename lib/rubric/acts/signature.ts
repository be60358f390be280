import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import type { ActRequest } from '../../../workflows/loop/signals.js';
import { codeOf, InputError } from '../../common/errors.js';
import { expandHome } from '../../common/paths.js';
import { runProgram } from '../../common/program.js';
import { shellQuote } from '../../common/text.js';

const NAMESPACE = 'countersign';
const FORMAT = 'countersign-act/1';

/** What an act is bound to. A proposal's id differs even between two proposals of the same content. */
export type Subject = { loopId: string } | { rubricId: string; proposalId: string };

/** The signed bytes. docs/owners.md specifies them; changing them needs a new FORMAT. */
export function signedText({ kind, id, note, target }: Omit<ActRequest, 'by' | 'signature'>, subject: Subject): string {
  const about = 'loopId' in subject ? [subject.loopId] : [subject.rubricId, subject.proposalId];
  return `${JSON.stringify([FORMAT, kind, id, note, ...about, target])}\n`;
}

/** `key` is what git takes as `user.signingkey`: a private key, a public key's file, or a public key itself. */
export async function sign(text: string, key: string, { namespace = NAMESPACE, mayAsk = true } = {}): Promise<string> {
  const literal = literalKey(key);
  const file = (dir: string): string => (literal ? join(dir, 'key.pub') : expandHome(key, homedir()));
  const args = (dir: string): string[] => ['-q', '-Y', 'sign', '-n', namespace, '-f', file(dir)];
  const { ok, stdout, stderr } = await sshKeygen(literal ? { 'key.pub': `${literal}\n` } : {}, args, text, { mayAsk });
  if (!ok && !mayAsk && stderr.includes('passphrase'))
    throw new InputError(
      `The SSH key ${key} has a passphrase, which cannot be asked for here. Run \`ssh-add ${shellQuote(key)}\`, then try again.`,
    );
  if (!ok) throw new InputError(`Cannot sign with the SSH key ${key}: ${stderr.trim()}`);
  return stdout;
}

export async function verify(text: string, signature: string, publicKey: string): Promise<boolean> {
  const files = { signers: `owner ${publicKey}\n`, signature };
  const args = (dir: string): string[] => [
    '-Y',
    'verify',
    '-n',
    NAMESPACE,
    '-I',
    'owner',
    '-f',
    join(dir, 'signers'),
    '-s',
    join(dir, 'signature'),
  ];
  return (await sshKeygen(files, args, text)).ok;
}

export function literalKey(key: string): string | null {
  return /^(?:key::)?((?:ssh|ecdsa|sk)-\S+ [\w+/=]+)/.exec(key)?.[1] ?? null;
}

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
    const env = { ...process.env, ...(!mayAsk && { SSH_ASKPASS_REQUIRE: 'never' }) };
    const ran = await runProgram({ file: 'ssh-keygen', args: args(dir), env, input, detached: !mayAsk });
    if (codeOf(ran.cause) === 'ENOENT')
      throw new InputError('ssh-keygen, which signs and verifies acts and receipts, is not installed.');
    const [stdout = '', stderr = ''] = [ran.stdout, ran.stderr].map((bytes) => Buffer.from(bytes).toString());
    return { ok: ran.exitCode === 0, stdout, stderr };
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}
