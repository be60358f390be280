const SECRET_NAME = /(KEY|TOKEN|SECRET|PASSWORD)$|^COUNTERSIGN_DATABASE_URL$/;
/** A value such as `password` also stands in ordinary output, which redacting would garble. */
const PLAIN_WORD = /^[a-z]{1,15}$/i;

/** Variables that look like credentials. Shorter ones would match ordinary text. */
export function secretsIn(env: NodeJS.ProcessEnv, minChars: number): { name: string; value: string }[] {
  return Object.entries(env).flatMap(([name, value = '']) =>
    SECRET_NAME.test(name) && value.length >= minChars && !value.startsWith('/') ? [{ name, value }] : [],
  );
}

export function redactor(env: NodeJS.ProcessEnv): (text: string) => string {
  const secrets = secretsIn(env, 8)
    .map(({ value }) => value)
    .filter((value) => !PLAIN_WORD.test(value));
  return (text) => secrets.reduce((clean, secret) => clean.replaceAll(secret, '[redacted]'), text);
}
