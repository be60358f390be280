import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { InputError, type StartOptions } from '../../client/index.js';
import { loadRubric } from '../../lib/rubric/load.js';

export interface Options {
  repo: string;
  ref: string;
  commits: number;
  rubric?: string;
  setup?: string;
  check?: string[];
  json?: string;
}

/** What judges every commit of a replay. */
export type Bar = Pick<StartOptions, 'rubric' | 'setup' | 'check' | 'review'>;

export function readOptions(): Options {
  const rubric = new Option('--rubric <file>', 'a rubric with checks only (default: what init would find)');
  return new Command('replay')
    .requiredOption('--repo <path>', 'the repository, which is only read', fromCaller)
    .option('--ref <ref>', 'the newest commit to replay', 'HEAD')
    .option('--commits <n>', 'how many first-parent commits; empty ones are skipped', count, 30)
    .addOption(rubric.argParser(fromCaller).conflicts(['setup', 'check']))
    .option('--setup <command>', 'installs dependencies, in place of what init would find')
    .option('--check <command>', 'a check, in place of what init would find; repeats', append)
    .option('--json <file>', 'also writes the results there', fileToWrite)
    .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2))
    .parse()
    .opts<Options>();
}

export async function barOf({ rubric: file, setup, check }: Options): Promise<Bar> {
  if (file === undefined) return { rubric: 'code', review: false, setup, check };
  const rubric = await loadRubric(file, file);
  if (rubric.items.length > 0 || rubric.policy !== null)
    throw new InputError(`${file} has items or a policy, but a replay has no reviewer. Give a copy with checks only.`);
  return { rubric: file };
}

/** `npm run` moves to the package's root, and leaves the caller's folder in INIT_CWD. */
function fromCaller(path: string): string {
  return resolve(process.env.INIT_CWD ?? '.', path);
}

function fileToWrite(path: string): string {
  const file = fromCaller(path);
  if (existsSync(dirname(file))) return file;
  throw new InvalidArgumentError('Its folder does not exist.');
}

function count(text: string): number {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number, 1 or more.');
}

function append(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}
