import { findPostgres } from './postgres-program.js';
import type { Settings } from './settings.js';
import { findTemporal } from './temporal-program.js';

export interface Programs {
  temporal: string | null;
  postgres: string | null;
}

/** The programs that the local stack would run. Installs nothing. */
export async function findPrograms({ home, env }: Settings): Promise<Programs> {
  return { temporal: await findTemporal(home, env), postgres: await findPostgres(home, env) };
}
