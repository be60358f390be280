import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, posix } from 'node:path';
import type { Conversions } from '../types/options.js';
import { gitFolderOf } from './git-folder.js';
import { splitNul } from './git.js';
import { type Repository, userGit } from './repository.js';

const KEYS = String.raw`^(filter\..*\.(clean|smudge|process)|core\.(autocrlf|eol|attributesfile))$`;

export function isAttributesFile(path: string): boolean {
  return posix.basename(path) === '.gitattributes';
}

/** The settings that bear on conversions. A URL has only those of the user and the system. */
export async function conversionSettings({ location, host }: Repository): Promise<Map<string, string>> {
  const found = await userGit(host === null ? '/' : location, ['config', '-z', '--get-regexp', KEYS], [1]);
  const entries = splitNul(found).map((entry) => {
    const [key = '', value = 'true'] = entry.split('\n');
    return [key, value] as const;
  });
  return new Map(entries);
}

/** The filters that are set up. One with only a `smudge` command does not count, since it would store plain text. */
export function filtersIn(settings: Map<string, string>): string[] {
  const names = new Set<string>();
  for (const [key, command] of settings) {
    const name = /^filter\.(.*)\.(clean|process)$/.exec(key)?.[1];
    if (name && command) names.add(name);
  }
  return [...names].toSorted();
}

export async function conversionsOf(repository: Repository): Promise<Conversions> {
  const settings = await conversionSettings(repository);
  const attributesFiles = [
    join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'git/attributes'),
    ...(repository.host === null ? [] : [join(gitFolderOf(repository.location), 'info/attributes')]),
  ];
  const lineEndings = ['core.autocrlf', 'core.eol'].filter((key) => (settings.get(key) ?? 'false') !== 'false');
  return {
    filters: filtersIn(settings),
    settings: lineEndings.map((key) => `${key}=${settings.get(key)}`),
    hasOwnAttributes: settings.has('core.attributesfile') || attributesFiles.some((file) => existsSync(file)),
  };
}

/** False where git surely leaves every one of a tree's paths as it is, which spares asking it. */
export function mayConvert(conversions: Conversions, paths: string[]): boolean {
  return conversions.hasOwnAttributes || conversions.settings.length > 0 || paths.some(isAttributesFile);
}
