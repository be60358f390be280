/** How many length-prefixed fields a public key of each type holds, its own name included. */
const FIELDS = new Map([
  ['ssh-ed25519', 2],
  ['ssh-rsa', 3],
  ['ecdsa-sha2-nistp256', 3],
  ['ecdsa-sha2-nistp384', 3],
  ['ecdsa-sha2-nistp521', 3],
  ['sk-ssh-ed25519@openssh.com', 3],
  ['sk-ecdsa-sha2-nistp256@openssh.com', 4],
]);

/** The type and base64 of a `.pub` file's line, without its comment. Null unless it is one whole key. */
export function parseSshKey(line: string): string | null {
  const [, type = '', base64 = ''] = /^(\S+)\s+([A-Za-z0-9+/]+={0,2})(?:[ \t].*)?$/.exec(line.trim()) ?? [];
  const blob = Buffer.from(base64, 'base64');
  const fields: Buffer[] = [];
  let at = 0;
  while (at + 4 <= blob.length) {
    const end = at + 4 + blob.readUInt32BE(at);
    fields.push(blob.subarray(at + 4, end));
    at = end;
  }
  const isWhole = at === blob.length && fields.length === FIELDS.get(type) && fields[0]?.toString() === type;
  return isWhole ? `${type} ${base64}` : null;
}
