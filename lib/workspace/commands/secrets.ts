import { existsSync } from 'node:fs';
import { dirname, posix } from 'node:path';
import { unescape } from 'node:querystring';
import { parseEnv } from 'node:util';

const SECRET_NAME =
  /(KEY|KEY_BASE|TOKEN|SECRET|PASSW(OR)?D|PASSPHRASE)$|_(PAT|PASS|PWD|AUTH|CREDENTIALS?|DSN)$|^COUNTERSIGN_DATABASE_URL$/;
/** How the keys of well-known services begin, and a signed web token. */
const KNOWN_TOKEN =
  /\b((gh[pousr]|github_pat|npm|hf|[sr]k_(live|test))_|(sk|glpat|xox[a-z]|pypi)-|AKIA|ASIA|AIza|eyJ)[\w.-]{12,}/g;
/** A password may hold an `@`. It ends before a double quote, so that in JSON it never runs on into the next field. */
const PASSWORD_IN_URL = /:\/\/([^\s:/@"]*:([^\s/"]+))@/g;
/** Such a value may also stand in ordinary text, so it counts as a secret only where its name or place says so. */
const PLAIN_WORD = /^([A-Z]?[a-z]{1,15}|[A-Z]{1,15})$/;
/** Defaults, placeholders and switches. Everybody knows them, and honest code and output are full of them. */
const WELL_KNOWN_VALUE = new RegExp(
  `^(${[
    'password|postgres|postgresql|rabbitmq|minioadmin|keycloak|localstack|administrator|anonymous|username',
    'secret|testing|example|changeme|changeit|placeholder|redacted|undefined',
    'development|production|localhost|disabled|required|optional|external|internal',
  ].join('|')})$`,
  'i',
);
/** A shorter value would turn up in output by chance. */
const MIN_CHARS = 8;
/** The same, for a value that the rubric points at and whose name says that it is a secret. No secret is shorter. */
const MIN_NAMED_CHARS = 6;

export interface Secret {
  /** The variable that holds it. */
  name: string;
  value: string;
}

export function hasSecretName(name: string): boolean {
  return SECRET_NAME.test(name);
}

/** The credentials among these variables, known by their name or by their form. */
export function secretsIn(env: NodeJS.ProcessEnv): Secret[] {
  return Object.entries(env).flatMap(([name, whole = '']) => {
    const byName = hasSecretName(name) && !isPath(whole) ? [whole] : [];
    const values = [...byName, ...credentialsIn(whole), ...(name.endsWith('_HEADERS') ? headerValuesIn(whole) : [])];
    return values.filter(isWorthHiding).map((value) => ({ name, value }));
  });
}

export function isPlainWord(value: string): boolean {
  return PLAIN_WORD.test(value);
}

/** A key may begin with a slash too, so a value counts as a path only if its folder exists. */
function isPath(value: string): boolean {
  return value.startsWith('/') && existsSync(dirname(value)) && (dirname(value) !== '/' || existsSync(value));
}

/** The passwords in URLs, and the keys of well-known services. */
export function credentialsIn(text: string): string[] {
  const ofUrls = [...text.matchAll(PASSWORD_IN_URL)].flatMap(([, login = '', password = '']) =>
    isPlainWord(password) ? [password] : [login, password, unescape(password)],
  );
  return [...ofUrls, ...(text.match(KNOWN_TOKEN) ?? [])];
}

function passwordsInUrls(text: string): string[] {
  return Array.from(text.matchAll(PASSWORD_IN_URL), ([, , password = '']) => password);
}

function headerValuesIn(headers: string): string[] {
  return (
    headers.match(/(?=\S)(?<=[:\s])(?<=^[^:\n]*(?:key|token|secret|auth)[^:\n]*:\s*(?:Bearer )?)\S+(?=\s*$)/gim) ?? []
  );
}

/** A variable that a check lists was kept out of the repository, so it counts as a secret whatever it is called. */
export function secretsAmong(env: NodeJS.ProcessEnv, names: string[]): string[] {
  return names.flatMap((name) => {
    const value = env[name] ?? '';
    if (isPath(value)) return [];
    const settings = secretsInFile('', value.replaceAll(/[;&]/g, '\n'));
    const parts = [value, ...value.split('\n'), ...passwordsInUrls(value), ...settings].filter(isDistinctive);
    return hasSecretName(name) && isNamedSecret(value) ? [value, ...parts] : parts;
  });
}

/** For a value that the rubric points at, and whose name says that it is a secret. */
function isNamedSecret(value: string): boolean {
  return value.length >= MIN_NAMED_CHARS && !WELL_KNOWN_VALUE.test(value);
}

/** For a value whose name or place says that it is a secret. */
function isWorthHiding(value: string): boolean {
  return value.length >= MIN_CHARS && !WELL_KNOWN_VALUE.test(value);
}

/** For a value that may be no secret at all. It is hidden only if ordinary output would not hold it. */
function isDistinctive(value: string): boolean {
  return value.length >= MIN_CHARS && !isPlainWord(value);
}

const SECRET_KEY = /key|token|secret|passw|credential|auth/i;
/** A setting in JSON, YAML, TOML or an ini file. */
const SETTING = /(?<![\w.-])([\w.-]+)["']?[ \t]*[:=][ \t]*(?:"([^"\n]+)"|'([^'\n]+)'|([^\s,"']+))/g;
/** A line that is one long word: a token by itself, or a line of a private key. */
const BARE_TOKEN = /^[\w+/.-]{16,}=*$/gm;

export function isEnvFile(path: string): boolean {
  return /(^|\.)(env|envrc|vars)($|\.)/.test(posix.basename(path));
}

/** The values of a file such as `.env`, except short and ordinary ones under an ordinary name. */
export function secretsInFile(path: string, text: string): string[] {
  const variables = isEnvFile(path) ? Object.entries(parseEnv(text.trimStart())) : [];
  const settings = [...text.matchAll(SETTING)].map(([, key = '', ...forms]) => [key, forms.join('')] as const);
  const named = [...variables, ...settings].flatMap(([key, value]) => (SECRET_KEY.test(key) ? String(value) : []));
  const others = variables.flatMap(([, value]) => String(value).split('\n'));
  return [
    ...named.filter(isNamedSecret),
    ...[...others, ...passwordsInUrls(text)].filter(isDistinctive),
    ...(text.match(BARE_TOKEN) ?? []),
  ];
}

/** Unlike `SECRET_KEY`, it passes over the columns of ordinary data, such as `key`, `author` and `tokens`. */
const SECRET_SETTING =
  /(?:passw(?:or)?d|passphrase|secret|token|credentials?|[_.-](?:auth|pass|pwd)|(?:api|access|secret|private|client|signing|encryption|master|licen[cs]e)[_.-]?key(?:[_-]data|[_-]base)?)["']?[ \t]*[:=][ \t]*(?:"([^"\n]+)"|'([^'\n]+)'|([^\s,"']+))/gi;
/** The usual spelling of a variable, which no column of data has. */
const KEY_VARIABLE = /_KEY["']?[ \t]*[:=][ \t]*(?:"([^"\n]+)"|'([^'\n]+)'|([^\s,"']+))/g;
const PRIVATE_KEY = /PRIVATE KEY(?: BLOCK)?-----([^]{0,16384}?)-----END/g;

/**
 * The secrets in a large file. Most of such a file is data that tests may print, such as ids and hashes. So a value
 * counts only if its name or its form leaves no doubt.
 */
export function secretsInData(text: string): string[] {
  const settings = [...text.matchAll(SECRET_SETTING), ...text.matchAll(KEY_VARIABLE)];
  const named = settings.map(([, ...forms]) => forms.join(''));
  // In JSON, the lines of a key are joined by a written `\n`.
  const keyLines = [...text.matchAll(PRIVATE_KEY)].flatMap(
    ([, body = '']) => body.replaceAll('\\n', '\n').match(/[\w+/]{16,}=*/g) ?? [],
  );
  return [...named, ...credentialsIn(text), ...keyLines].filter(isWorthHiding);
}

/**
 * Gives a function that replaces the secrets among `env`, and the values in `more`, by `[redacted]`.
 * `isPublic` is asked about a plain word of `env` once it turns up. If it says yes, the word is left as it is.
 */
export function redactor(
  env: NodeJS.ProcessEnv,
  more: string[] = [],
  isPublic: (word: string) => boolean = () => false,
): (text: string) => string {
  const own = secretsIn(env).map(({ value }) => value);
  const words = new Set(own.filter((value) => isPlainWord(value) && !more.includes(value)));
  const find = finderOf(new Set([...own, ...more]));
  return (text) => {
    let clean = '';
    let done = 0;
    for (const { start, value } of find(text)) {
      if (words.has(value) && isPublic(value)) continue;
      // Secrets that overlap become one mark.
      if (start >= done) clean += `${text.slice(done, start)}[redacted]`;
      done = Math.max(done, start + value.length);
    }
    return clean + text.slice(done);
  };
}

interface Occurrence {
  start: number;
  value: string;
}

/** Finds secrets in order, in one pass over a text. A copied file may hold too many to search for each in turn. */
function finderOf(secrets: Set<string>): (text: string) => Occurrence[] {
  const lengthsByPrefix = new Map<string, Set<number>>();
  // Spares most places in a text the cost of a look-up.
  const firstChars = new Set<number>();
  for (const secret of secrets) {
    const prefix = secret.slice(0, MIN_NAMED_CHARS);
    lengthsByPrefix.set(prefix, (lengthsByPrefix.get(prefix) ?? new Set<number>()).add(secret.length));
    firstChars.add(secret.charCodeAt(0));
  }
  return (text) => {
    const found: Occurrence[] = [];
    for (let start = 0; start < text.length; start++) {
      if (!firstChars.has(text.charCodeAt(start))) continue;
      for (const length of lengthsByPrefix.get(text.slice(start, start + MIN_NAMED_CHARS)) ?? []) {
        const value = text.slice(start, start + length);
        if (secrets.has(value)) found.push({ start, value });
      }
    }
    return found;
  };
}
