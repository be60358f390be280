import { posix } from 'node:path';
import { parseEnv } from 'node:util';

const SECRET_NAME = /(KEY|TOKEN|SECRET|PASSWORD)$|^COUNTERSIGN_DATABASE_URL$/;
/** A value such as `password` also stands in ordinary output, which redacting would garble. */
const PLAIN_WORD = /^[a-z]{1,15}$/i;

/** Variables that look like credentials. Shorter ones would match ordinary text. */
export function secretsIn(env: NodeJS.ProcessEnv, minChars: number): { name: string; value: string }[] {
  return Object.entries(env).flatMap(([name, value = '']) =>
    SECRET_NAME.test(name) && value.length >= minChars && !value.startsWith('/') ? [{ name, value }] : [],
  );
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
    ...[...others, ...passwords].filter((value) => value.length >= 8 && !PLAIN_WORD.test(value)),
    ...(text.match(BARE_TOKEN) ?? []),
  ];
}

export function redactor(env: NodeJS.ProcessEnv, more: string[] = []): (text: string) => string {
  const own = secretsIn(env, 8)
    .map(({ value }) => value)
    .filter((value) => !PLAIN_WORD.test(value));
  // The longest first, since one may be a part of another.
  const secrets = [...new Set([...own, ...more])].toSorted((a, b) => b.length - a.length);
  return (text) => secrets.reduce((clean, secret) => clean.replaceAll(secret, '[redacted]'), text);
}
