import { type Fault, faultsOf, isRecord, type Path } from '../rubric/parser/fields.js';
import { decodeText, readYaml, refusal, refusalAtKeys } from '../rubric/parser/yaml.js';
import { conflicts, teamOptions, TEXT_KEYS } from './options.js';
import type { StartOptions } from './spec.js';

export const DEFAULTS_FILE = 'countersign.yaml';

const OF_ONE_LOOP = ['task', 'taskFile', 'id', 'repo', 'document', 'from', 'allow', 'as', 'key'];

/** Reads a team's defaults, and reports all of the file's problems at once. */
export function parseDefaults(label: string, bytes: Uint8Array): Partial<StartOptions> {
  const { value, lineOf, doubts } = readYaml(label, decodeText(label, bytes), TEXT_KEYS);
  const entries = isRecord(value) ? Object.entries(value) : null;
  const misplaced = OF_ONE_LOOP.filter((key) => entries?.some(([name]) => name === key));
  const rest = entries ? Object.fromEntries(entries.filter(([key]) => !misplaced.includes(key))) : (value ?? {});

  const nameOf = ([key = 'the file']: Path): string => String(key);
  const parsed = teamOptions.safeParse(rest, { reportInput: true });
  const faults: Fault[] = [
    ...misplaced.map((key) => ({ path: [key], text: `${key} belongs to one loop, so it can have no default.` })),
    ...(parsed.success ? conflicts(parsed.data, nameOf) : faultsOf(parsed.error, nameOf)),
  ];
  if (!parsed.success || faults.length > 0) throw refusalAtKeys(label, faults, lineOf);
  if (doubts.length > 0) throw refusal(label, doubts);
  return parsed.data;
}
