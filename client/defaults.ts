import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { InputError } from '../lib/common/errors.js';
import { expandHome } from '../lib/common/paths.js';
import { DEFAULTS_FILE, parseDefaults } from '../lib/formats/defaults.js';
import { conflicts } from '../lib/formats/options.js';
import { whyUnreadable } from '../lib/formats/rubric-files.js';
import { isBuiltin } from '../lib/rubric/builtin.js';
import type { StartOptions } from '../lib/types/options.js';
import type { RubricOptions } from './choose-rubric.js';
import type { Origin } from './origin.js';
import { checkoutOf } from './source.js';

type Options = Partial<StartOptions> & RubricOptions;

export interface Defaults {
  /** As it is shown. */
  file: string;
  options: Options;
  warnings: string[];
}

const NONE: Defaults = { file: DEFAULTS_FILE, options: {}, warnings: [] };

/** A team's defaults. They choose judges, so a change that is to be judged cannot bring its own. */
export async function readDefaults({ open, target }: Omit<Origin, 'readDraft'>): Promise<Defaults> {
  if (open.source.kind !== 'repo') return NONE;
  const root = checkoutOf(open.source);
  const committed = target ?? (root ? null : { ...open, name: 'the base' });
  if (committed?.paths.includes(DEFAULTS_FILE))
    return parse(`${DEFAULTS_FILE} of ${committed.name}`, await committed.read(DEFAULTS_FILE), root);

  const path = root && join(root, DEFAULTS_FILE);
  if (!path || !existsSync(path)) return NONE;
  if (await target?.mayBeFromChange(DEFAULTS_FILE))
    return { ...NONE, warnings: [`${path} does not apply, since ${target?.name} does not have it. Commit it there.`] };
  const bytes = await readFile(path).catch((error: unknown) => {
    throw new InputError(`${path} cannot be read: ${whyUnreadable(error)}.`);
  });
  return parse(path, bytes, root);
}

/** Its paths start at the repository's root. */
function parse(file: string, bytes: Uint8Array, root: string | null): Defaults {
  const options = parseDefaults(file, bytes);
  const placed: Options = { ...options };
  if (root && options.dir !== undefined) placed.dir = resolve(root, options.dir);
  if (options.rubric !== undefined && !isBuiltin(options.rubric)) {
    if (root) placed.rubric = resolve(root, expandHome(options.rubric, homedir()));
    else placed.committedRubric = options.rubric;
  }
  return { file, options: placed, warnings: [] };
}

/** Fills in what was not asked for, apart from defaults that do not go with what was. `keys` says which. */
export function withDefaults<Asked extends Options>(
  asked: Asked,
  defaults: Options,
): { options: Asked & Options; keys: string[] } {
  const hasRubricFile = asked.rubric !== undefined && !isBuiltin(asked.rubric);
  const fits = ([key, value]: [string, unknown]): boolean => {
    if (value === undefined || asked[key as keyof Options] !== undefined) return false;
    if (key === 'committedRubric') return asked.rubric === undefined;
    if (hasRubricFile && ['check', 'setup', 'review'].includes(key)) return false;
    return conflicts({ ...asked, [key]: value }, String).length === 0;
  };
  const taken = Object.entries(defaults).filter(fits);
  const keys = taken.map(([key]) => key).filter((key) => key !== 'committedRubric');
  return { options: { ...asked, ...Object.fromEntries(taken) }, keys };
}
