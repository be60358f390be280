import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { parse, stringify, type TomlTable, type TomlValue } from 'smol-toml';
import { StepError } from '../../common/errors.js';
import { hashOf } from '../../common/hash.js';
import type { Disk } from '../disk/disk.js';
import { miseFolders } from './environment.js';
import { credentialsIn, hasSecretName } from './secrets.js';

// mise's global settings choose the versions of tools, and may also set variables, often secret ones. Its shims would
// hand those to every command. So commands get a copy of the settings that only chooses tools.

const TABLES_KEPT = ['tools', 'settings', 'alias', 'tool_alias', 'plugins'];
const SETTINGS_DROPPED = ['env_file'];
const SYSTEM_FOLDER = '/etc/mise';

export interface MiseSettings {
  /** The folder of the copy. */
  dir: string;
  /** The user's own files, which no command may read. */
  originals: string[];
  /** The variables that point mise at the copy. */
  variables: NodeJS.ProcessEnv;
}

/** Null where mise has no global settings. */
export async function miseWithoutVariables(disk: Disk, env: NodeJS.ProcessEnv): Promise<MiseSettings | null> {
  const home = env.HOME ?? homedir();
  const folder = env.MISE_CONFIG_DIR ?? miseFolders(env).MISE_CONFIG_DIR ?? join(home, '.config/mise');
  const loose = ['.config/mise.toml', '.mise.toml', 'mise.toml'].map((name) => join(home, name));
  const chosen = env.MISE_GLOBAL_CONFIG_FILE ? [env.MISE_GLOBAL_CONFIG_FILE] : filesIn(folder, env.MISE_ENV);
  const files = [...filesIn(SYSTEM_FOLDER, env.MISE_ENV), ...chosen, ...loose].filter((file) => existsSync(file));
  if (files.length === 0) return null;

  const texts = files.map(toolsIn);
  const dir = await disk.cached(`mise-${hashOf(texts)}`, async (fresh) => {
    await mkdir(join(fresh, 'conf.d'));
    // mise reads these in order of name, and a later file overrides an earlier one.
    for (const [i, text] of texts.entries()) await writeFile(join(fresh, `conf.d/${1000 + i}.toml`), text);
  });
  const originals = [SYSTEM_FOLDER, folder, ...files];
  const variables = {
    MISE_CONFIG_DIR: dir,
    MISE_GLOBAL_CONFIG_FILE: undefined,
    // With no sandbox, mise would also find the originals in the folders above a workspace.
    MISE_IGNORED_CONFIG_PATHS: files.join(':'),
  };
  return { dir, originals, variables };
}

/** A folder's settings files, in the order in which mise applies them. */
function filesIn(folder: string, environments = ''): string[] {
  const parts = existsSync(join(folder, 'conf.d')) ? readdirSync(join(folder, 'conf.d')).toSorted() : [];
  const variants = ['', '.local', ...environments.split(',').flatMap((name) => (name ? `.${name}` : []))];
  return [
    ...parts.filter((name) => name.endsWith('.toml')).map((name) => join(folder, 'conf.d', name)),
    ...variants.flatMap((variant) => ['config', 'mise'].map((name) => join(folder, `${name}${variant}.toml`))),
  ];
}

function toolsIn(file: string): string {
  try {
    const kept = Object.entries(parse(readFileSync(file, 'utf8'))).filter(([table]) => TABLES_KEPT.includes(table));
    const withoutDropped = (table: unknown): object =>
      Object.fromEntries(Object.entries(table ?? {}).filter(([key]) => !SETTINGS_DROPPED.includes(key)));
    return stringify(Object.fromEntries(kept.map(([name, table]) => [name, withoutDropped(table)])));
  } catch {
    // The parser's own message is left out, because it quotes the file, which may hold secrets.
    throw new StepError({ kind: 'person' }, `mise's settings cannot be read as TOML. Mend ${file}.`);
  }
}

// ~/.cargo/config.toml holds settings that a build needs, such as its linker and its mirrors, and may hold registry
// tokens too. Only `setup` reads that file. Other sandboxed commands get a copy without the secrets.

/** A credential provider is a command line, which may have the token among its arguments. */
const LOGIN_KEY = /^(token|secret-key|credential-(provider|process|alias)|global-credential-providers)$/;
/** The `user:password@` of a web address, or of a proxy that is written without a scheme. */
const LOGIN_IN_ADDRESS = /(?<=(?:https?|socks\w+):\/\/)[^\s/]+@|^[^\s:/@]+:[^\s/]+@/g;

export interface CargoSettings {
  /** Where cargo looks for its settings. */
  original: string;
  copy: string;
}

/** Writes the copy into `dir`. Null where the user has no settings, or none that can be read as TOML. */
export function cargoWithoutSecrets(home: string, dir: string): CargoSettings | null {
  const original = join(home, '.cargo/config.toml');
  const settings = existsSync(original) ? readSettings(original) : null;
  if (!settings) return null;
  const copy = join(dir, 'cargo-config.toml');
  const text = stringify(withoutSecrets(settings));
  // Another command in this workspace may be reading the copy, so it is written only when it changes.
  if (!existsSync(copy) || readFileSync(copy, 'utf8') !== text) writeFileSync(copy, text);
  return { original, copy };
}

function readSettings(file: string): TomlTable | null {
  try {
    return parse(readFileSync(file, 'utf8'));
  } catch {
    // Cargo could not use the file either, and a project that is not in Rust must not be stopped by it.
    return null;
  }
}

function withoutSecrets(table: TomlTable, tableName = ''): TomlTable {
  const kept: TomlTable = {};
  for (const [key, value] of Object.entries(table)) {
    const isSecret = tableName === 'env' ? isSecretVariable(key, value) : LOGIN_KEY.test(key);
    if (isSecret) continue;
    if (isTable(value)) {
      kept[key] = withoutSecrets(value, key);
      continue;
    }
    const cleaned = typeof value === 'string' ? value.replace(LOGIN_IN_ADDRESS, '') : value;
    if (!holdsCredentials(cleaned)) kept[key] = cleaned;
  }
  return kept;
}

function isSecretVariable(name: string, value: TomlValue): boolean {
  return hasSecretName(name.toUpperCase()) || holdsCredentials(value);
}

function holdsCredentials(value: TomlValue): boolean {
  return credentialsIn(JSON.stringify(value)).length > 0;
}

function isTable(value: TomlValue): value is TomlTable {
  return typeof value === 'object' && !Array.isArray(value) && !(value instanceof Date);
}
