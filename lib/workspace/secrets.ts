const SECRET_NAME = /(KEY|TOKEN|SECRET|PASSWORD)$|^COUNTERSIGN_DATABASE_URL$/;

/** Values of variables that look like credentials. Shorter ones would match ordinary text. */
export function secretsIn(env: NodeJS.ProcessEnv, minChars: number): string[] {
  return Object.entries(env).flatMap(([name, value = '']) =>
    SECRET_NAME.test(name) && value.length >= minChars && !value.startsWith('/') ? [value] : [],
  );
}

export function redactor(env: NodeJS.ProcessEnv): (text: string) => string {
  const secrets = secretsIn(env, 8);
  return (text) => secrets.reduce((clean, secret) => clean.replaceAll(secret, '[redacted]'), text);
}
