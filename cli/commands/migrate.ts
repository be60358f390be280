import { migrateLedger } from '../../client/stack.js';
import { EXIT } from '../exit.js';
import type { Action } from '../terminal.js';

export const migrate: Action<[]> = async (terminal) => {
  const migrated = await migrateLedger(await terminal.connection());
  terminal.result({ applied: migrated }, [
    ...migrated.map((name) => `Applied ${name}.`),
    "The ledger's schema is up to date.",
  ]);
  return EXIT.ok;
};
