import { chmodSync, chownSync, statSync } from 'node:fs';
import { ServiceError } from '../common/errors.js';
import { type Command, runTool } from './tools.js';

/** Who Postgres runs as, since it refuses to run as root. */
export interface Account {
  command(file: string, args: string[]): Command;
  /** Makes a folder and its content the account's own. */
  own(folder: string): Promise<void>;
}

interface Ids {
  uid: number;
  gid: number;
}

export async function chooseAccount(home: string, postgres: string, env: NodeJS.ProcessEnv): Promise<Account> {
  if (process.getuid?.() !== 0) return { command: (file, args) => ({ file, args, env }), own: async () => {} };

  const ownedBy = (ids: Ids) => async (folder: string) => {
    if (statSync(folder).uid === ids.uid) return;
    await runTool({ file: 'chown', args: ['-R', `${ids.uid}:${ids.gid}`, folder], env });
  };
  // initdb looks its user up, so the id has to be a real account's.
  const ids = (await idsOf('postgres', env)) ?? (await idsOf('nobody', env));
  if (ids) {
    // In a user namespace root goes by another id and keeps its own files, even those inside a 0700 folder.
    const mapping = ['--user', `--map-user=${ids.uid}`, `--map-group=${ids.gid}`];
    const mapped: Account = {
      command: (file, args) => ({ file: 'unshare', args: [...mapping, file, ...args], env }),
      own: ownedBy({ uid: 0, gid: 0 }),
    };
    if (await canRun(mapped, home, postgres)) return mapped;

    const other: Account = { command: (file, args) => ({ file, args, env, ...ids }), own: ownedBy(ids) };
    const before = statSync(home);
    chownSync(home, before.uid, ids.gid);
    chmodSync(home, 0o710);
    if (await canRun(other, home, postgres)) return other;
    chownSync(home, before.uid, before.gid);
    chmodSync(home, 0o700);
  }
  throw new ServiceError(
    'Postgres does not run as root, `unshare --user` does not work here, and no unprivileged account can reach ' +
      `both ${home} and ${postgres}. Run as an ordinary user, or set COUNTERSIGN_HOME and XDG_CACHE_HOME to folders ` +
      'that other accounts can reach, or set COUNTERSIGN_DATABASE_URL to a Postgres that is already running.',
  );
}

function canRun(account: Account, home: string, postgres: string): Promise<boolean> {
  return runTool(account.command('/bin/sh', ['-c', 'cd "$1" && "$2" --version', 'sh', home, postgres])).then(
    () => true,
    () => false,
  );
}

async function idsOf(name: string, env: NodeJS.ProcessEnv): Promise<Ids | null> {
  const output = await runTool({ file: 'id', args: [name], env }).catch(() => '');
  const match = /uid=(\d+).*?gid=(\d+)/.exec(output);
  return match ? { uid: Number(match[1]), gid: Number(match[2]) } : null;
}
