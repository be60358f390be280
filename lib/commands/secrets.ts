import { existsSync } from 'node:fs';
import { dirname, posix } from 'node:path';
import { unescape } from 'node:querystring';
import { parseEnv } from 'node:util';

const SECRET_NAME =
  /(KEY|TOKEN|SECRET|PASSW(OR)?D|PASSPHRASE)$|_(PAT|PASS|PWD|AUTH|CREDENTIALS?|DSN)$|^COUNTERSIGN_DATABASE_URL$/;
/** How the keys of well-known services begin, and a signed web token. */
const KNOWN_TOKEN =
  /\b((gh[pousr]|github_pat|npm|hf|[sr]k_(live|test))_|(sk|glpat|xox[a-z]|pypi)-|AKIA|ASIA|AIza|eyJ)[\w.-]{12,}/g;
const PASSWORD_IN_URL = /:\/\/([^\s:/@]*:([^\s/]+))@/g;
/** A value such as `password` also stands in ordinary output, which redacting would garble. */
const PLAIN_WORD = /^([A-Z]?[a-z]{1,15}|[A-Z]{1,15})$/;
const DEFAULT_PASSWORD = /^(password|postgres|secret|testing|example|changeme)$/i;

export function hasSecretName(name: string): boolean {
  return SECRET_NAME.test(name);
}

/** The credentials among these variables, by their name or by their form. A short or plain one would match ordinary text. */
export function secretsIn(env: NodeJS.ProcessEnv): { name: string; value: string }[] {
  return Object.entries(env).flatMap(([name, whole = '']) => {
    const byName = hasSecretName(name) && !isPath(whole) ? [whole] : [];
    const values = [...byName, ...credentialsIn(whole), ...(name.endsWith('_HEADERS') ? headerValuesIn(whole) : [])];
    return values.filter(isTelling).map((value) => ({ name, value }));
  });
}

/** A key may begin with a slash too. */
function isPath(value: string): boolean {
  return value.startsWith('/') && existsSync(dirname(value)) && (dirname(value) !== '/' || existsSync(value));
}

function credentialsIn(text: string): string[] {
  const logins = [...text.matchAll(PASSWORD_IN_URL)].filter(([, , password = '']) => !PLAIN_WORD.test(password));
  const ofUrls = logins.flatMap(([, login = '', password = '']) => [login, password, unescape(password)]);
  return [...ofUrls, ...(text.match(KNOWN_TOKEN) ?? [])];
}

function headerValuesIn(headers: string): string[] {
  return headers.match(/(?<=^[^:\n]*(?:key|token|secret|auth)[^:\n]*:\s*(?:Bearer )?)\S+(?=\s*$)/gim) ?? [];
}

/** A variable that a check lists was kept out of the repository, so it counts as a secret whatever it is called. */
export function secretsAmong(env: NodeJS.ProcessEnv, names: string[]): string[] {
  return names.flatMap((name) => {
    const value = env[name] ?? '';
    if (isPath(value)) return [];
    const passwords = [...value.matchAll(PASSWORD_IN_URL)].map(([, , password = '']) => password);
    const settings = secretsInFile('', value.replaceAll(/[;&]/g, '\n'));
    const parts = [value, ...value.split('\n'), ...passwords, ...settings].filter(isTelling);
    return hasSecretName(name) && value.length >= 6 && !DEFAULT_PASSWORD.test(value) ? [value, ...parts] : parts;
  });
}

function isTelling(value: string): boolean {
  return value.length >= 8 && !PLAIN_WORD.test(value);
}

const SECRET_KEY = /key|token|secret|passw|credential|auth/i;
/** A setting in JSON, YAML, TOML or an ini file. */
const SETTING = /([\w.-]+)["']?[ \t]*[:=][ \t]*(?:"([^"\n]+)"|'([^'\n]+)'|([^\s,"']+))/g;
/** A line that is one long word: a token by itself, or a line of a private key. */
const BARE_TOKEN = /^[\w+/.-]{16,}=*$/gm;

/** The values of a file such as `.env`, but for short and ordinary ones under an ordinary name. */
export function secretsInFile(path: string, text: string): string[] {
  const isEnvFile = /(^|\.)(env|envrc|vars)($|\.)/.test(posix.basename(path));
  const variables = isEnvFile ? Object.entries(parseEnv(text.trimStart())) : [];
  const settings = [...text.matchAll(SETTING)].map(([, key = '', ...forms]) => [key, forms.join('')] as const);
  const named = [...variables, ...settings].flatMap(([key, value]) => (SECRET_KEY.test(key) ? String(value) : []));
  const others = variables.flatMap(([, value]) => String(value).split('\n'));
  const passwords = text.match(/(?<=:\/\/[^\s:/@]*:)[^\s/@]+(?=@)/g) ?? [];
  return [
    ...named.filter((value) => value.length >= 6),
    ...[...others, ...passwords].filter(isTelling),
    ...(text.match(BARE_TOKEN) ?? []),
  ];
}

export function redactor(env: NodeJS.ProcessEnv, more: string[] = []): (text: string) => string {
  const own = secretsIn(env).map(({ value }) => value);
  // The longest first, since one may be a part of another.
  const secrets = [...new Set([...own, ...more])].toSorted((a, b) => b.length - a.length);
  return (text) => secrets.reduce((clean, secret) => clean.replaceAll(secret, '[redacted]'), text);
}
