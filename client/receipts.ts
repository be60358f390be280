import { readFile } from 'node:fs/promises';
import { posix, resolve } from 'node:path';
import { InputError } from '../lib/common/errors.js';
import { loadRubric } from '../lib/rubric/load.js';
import { whyUnreadable } from '../lib/rubric/parser/files.js';
import { decodeText } from '../lib/rubric/parser/yaml.js';
import { DEFAULT_RUBRIC, type Rubric } from '../lib/rubric/rubric.js';
import { KEY_VARIABLE, receiptKey, signerLine } from '../lib/shipping/receipts/envelope.js';
import { verifyCommit } from '../lib/shipping/receipts/verify.js';
import { DEFAULTS_FILE, parseDefaults } from '../lib/spec/defaults.js';
import type { Verification } from '../lib/views/receipt.js';
import { defaultTarget } from '../lib/workspace/git/compare.js';
import { findRepository, type Repository, resolveCommit } from '../lib/workspace/git/repository.js';
import type { VerifyOptions } from './api.js';
import { committed } from './choose-rubric.js';
import type { Connection } from './connection.js';
import { filesOf } from './source.js';

export async function key({ settings, progress }: Connection): Promise<{ line: string }> {
  const { home, env, temporal } = settings;
  if (temporal && !env[KEY_VARIABLE])
    progress(`warning: This is the key of ${home}. Give all workers of a cluster the same one, with ${KEY_VARIABLE}.`);
  return { line: await signerLine(await receiptKey(home, env)) };
}

/** It needs no stack. */
export async function verify({ cwd }: Connection, options: VerifyOptions): Promise<Verification> {
  const { ref = 'HEAD', repo = '.', rubric, base, anyBase } = options;
  if (anyBase && base !== undefined) throw new InputError('--any-base does not go with --base. Leave one out.');
  if (!options.signers) throw new InputError('Name the file of the keys that may sign, with signers.');
  const repository = await findRepository(repo, cwd);
  if (repository.host === null) throw new InputError('verify works in a clone. Clone the repository first.');
  const commit = await resolveCommit(repository, ref);
  const signers = await readSigners(resolve(cwd, options.signers), options.signers);
  const demanded = rubric === undefined ? null : await loadRubric(resolve(cwd, rubric), rubric);
  const target = anyBase ? undefined : await targetOf(repository, base);
  const gitDir = repository.location;
  return verifyCommit({
    gitDir,
    commit,
    signers,
    rubric: demanded?.version,
    target,
    pinsFor: async (dir) => demanded ?? (target === undefined ? null : defaultRubricOf(gitDir, target, dir)),
  });
}

async function targetOf(repository: Repository, base: string | undefined): Promise<string> {
  return base === undefined ? (await defaultTarget(repository, null)).commit : resolveCommit(repository, base);
}

/** The one that a loop in that folder would take by itself, as the target has it. */
async function defaultRubricOf(gitDir: string, target: string, dir: string): Promise<Rubric | null> {
  const files = await filesOf(gitDir, target);
  const defaults = files.paths.includes(DEFAULTS_FILE)
    ? parseDefaults(DEFAULTS_FILE, await files.read(DEFAULTS_FILE))
    : null;
  const named = defaults?.rubric;
  const places = named === undefined ? [posix.join(dir, DEFAULT_RUBRIC), DEFAULT_RUBRIC] : [posix.normalize(named)];
  const path = places.find((place) => files.paths.includes(place));
  return path === undefined ? null : (await committed(files, path, 'the target')).rubric;
}

/** Principals, perhaps options, and then a key. */
const SIGNER = /^(?!(ssh|ecdsa|sk)-)\S+\s+(\S.*\s)?(ssh|ecdsa|sk)-\S+\s+[\w+/=]+(\s|$)/;

/** ssh-keygen passes over a line that it cannot read, which would look like a forged receipt. */
async function readSigners(path: string, label: string): Promise<string> {
  const bytes = await readFile(path).catch((error: unknown) => {
    throw new InputError(`${label} cannot be read: ${whyUnreadable(error)}.`);
  });
  const lines = decodeText(label, bytes)
    .split('\n')
    .map((line) => line.trim());
  const advice = 'A line is a name and then a public key, as `countersign key` prints it.';
  const odd = lines.findIndex((line) => /^[^#]/.test(line) && !SIGNER.test(line));
  if (odd !== -1) throw new InputError(`${label}:${odd + 1}: this names no signer. ${advice}`);
  if (!lines.some((line) => /^[^#]/.test(line))) throw new InputError(`${label} names no signer. ${advice}`);
  return `${lines.join('\n')}\n`;
}
