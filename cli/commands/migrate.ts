import { EXIT } from '../exit.js';
import type { Action } from '../terminal.js';

export const migrate: Action<[]> = async (terminal) => {
  const { migrated } = await (await terminal.connection()).open();
  terminal.result({ applied: migrated }, [
    ...migrated.map((name) => `Applied ${name}.`),
    "The ledger's schema is up to date.",
  ]);
  return EXIT.ok;
};
