import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { InputError, ServiceError } from '../lib/common/errors.js';
import { literalKey } from '../lib/rubric/acts/signature.js';
import { BUILTIN_RUBRICS, builtinFiles, builtinText, isBuiltin, loadBuiltin } from '../lib/rubric/builtin.js';
import { detect, type Detected } from '../lib/rubric/detect/detect.js';
import { loadRubric } from '../lib/rubric/load.js';
import { DEFAULT_RUBRIC, type Owner, type Rubric } from '../lib/rubric/rubric.js';
import { splitNul } from '../lib/workspace/git/git.js';
import { findRepository, userGit } from '../lib/workspace/git/repository.js';
import { check, type CheckReport } from './check.js';
import { signingKey, whoAmI } from './identity.js';

export interface InitOptions {
  /** The built-in rubric to start from. */
  rubric?: string;
  dir?: string;
  sign?: boolean;
  as?: string;
  key?: string;
}

/** Writes a first rubric for the working tree. It never replaces a file. */
export async function init(options: InitOptions, cwd: string): Promise<{ path: string; owners: Owner[] } & Detected> {
  const { rubric: name = 'code' } = options;
  if (!isBuiltin(name)) throw new InputError(`The built-in rubrics are ${BUILTIN_RUBRICS.join(', ')}.`);
  const root = options.dir === undefined ? (await findRepository('.', cwd)).location : resolve(cwd, options.dir);
  const path = join(root, DEFAULT_RUBRIC);
  const found = await detectWorkingTree(root);
  const owners = options.sign ? [await ownerFor(options, cwd)] : [];
  const fill = { ...found, review: true, owners };
  const beside = Object.entries(await builtinFiles(name, fill)).map(
    ([file, content]) => [join(dirname(path), file), content] as const,
  );
  const files = [[path, await builtinText(name, fill)] as const, ...beside];
  const taken = files.find(([file]) => existsSync(file));
  if (taken) throw new InputError(`${taken[0]} exists, and was left as it is. Edit it, or move it away first.`);
  await mkdir(dirname(path), { recursive: true });
  for (const [file, content] of files) await writeFile(file, content, { flag: 'wx' });
  return { path, owners, ...found };
}

/** How a new rubric fares on the working tree. A set-up that fails is part of the answer, and no error. */
export async function tryRubric(
  path: string,
  { dir }: InitOptions,
  here: Parameters<typeof check>[1],
): Promise<CheckReport | { problem: string }> {
  try {
    return await check({ rubric: path, dir }, here);
  } catch (error) {
    if (error instanceof ServiceError || error instanceof InputError) return { problem: error.message };
    throw error;
  }
}

async function detectWorkingTree(root: string): Promise<Detected> {
  if (!existsSync(root)) throw new InputError(`There is no folder ${root}.`);
  const files = splitNul(await userGit(root, ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], [128]));
  return detect({ files, read: (file) => readFile(join(root, file), 'utf8').catch(() => null) });
}

async function ownerFor({ as, key: given }: InitOptions, cwd: string): Promise<Owner> {
  const key = await signingKey(cwd, given);
  if (!key) throw new InputError("--sign needs an SSH key: give --key FILE, or set git's user.signingkey.");
  const publicHalf = await readFile(key.endsWith('.pub') ? key : `${key}.pub`, 'utf8').catch(() => key);
  const publicKey = literalKey(publicHalf.trim());
  if (!publicKey) throw new InputError(`There is no SSH public key in ${key}, or beside it as .pub.`);
  return { name: await whoAmI(cwd, as), key: publicKey };
}

/** A rubric as it is parsed: a file, or a built-in one as `run` would fill it in here. */
export async function showRubric(file: string, cwd: string): Promise<Rubric> {
  if (!isBuiltin(file)) return loadRubric(resolve(cwd, file), file);
  const found = file === 'document' ? { setup: null, checks: [] } : await detectWorkingTree(cwd);
  return loadBuiltin(file, { ...found, review: true });
}
