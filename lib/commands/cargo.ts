// ~/.cargo/config.toml holds settings that a build needs, such as its linker and its mirrors, and may hold registry
// tokens too. Only `setup` reads that file. Other sandboxed commands get a copy without the secrets.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse, stringify, type TomlTable, type TomlValue } from 'smol-toml';
import { credentialsIn, hasSecretName } from './secrets.js';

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
