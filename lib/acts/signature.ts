import { execFile } from 'node:child_process';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { codeOf, InputError } from '../common/errors.js';
import { expandHome } from '../common/paths.js';
import type { ActRequest } from '../loop/acts.js';

const NAMESPACE = 'countersign';
const FORMAT = 'countersign-act/1';

/** What an act is bound to. A proposal's id differs even between two proposals of the same content. */
export type Subject = { loopId: string } | { rubricId: string; proposalId: string };

/** The signed bytes. docs/people.md specifies them; changing them needs a new FORMAT. */
export function signedText({ kind, id, note, target }: Omit<ActRequest, 'by' | 'signature'>, subject: Subject): string {
  const about = 'loopId' in subject ? [subject.loopId] : [subject.rubricId, subject.proposalId];
  return `${JSON.stringify([FORMAT, kind, id, note, ...about, target])}\n`;
}

interface Answer {
  ok: boolean;
  stdout: string;
  stderr: string;
}

/** Runs ssh-keygen with some files beside it. A missing program throws: it is no answer. */
async function sshKeygen(
  files: Record<string, string>,
  args: (dir: string) => string[],
  input: string,
): Promise<Answer> {
  const dir = await mkdtemp(join(tmpdir(), 'countersign-'));
  try {
    for (const [name, text] of Object.entries(files)) await writeFile(join(dir, name), text, { mode: 0o600 });
    return await new Promise((resolve, reject) => {
      const child = execFile('ssh-keygen', args(dir), (error, stdout, stderr) => {
        if (codeOf(error) === 'ENOENT')
          reject(new InputError('ssh-keygen, which signs and verifies acts, is not installed.'));
        else resolve({ ok: !error, stdout, stderr });
      });
      child.stdin?.on('error', () => undefined).end(input);
    });
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}

/** `key` is what git takes as `user.signingkey`: a private key, a public key's file, or a public key itself. */
export async function sign(text: string, key: string): Promise<string> {
  const literal = literalKey(key);
  const file = (dir: string): string => (literal ? join(dir, 'key.pub') : expandHome(key, homedir()));
  const args = (dir: string): string[] => ['-q', '-Y', 'sign', '-n', NAMESPACE, '-f', file(dir)];
  const { ok, stdout, stderr } = await sshKeygen(literal ? { 'key.pub': `${literal}\n` } : {}, args, text);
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
