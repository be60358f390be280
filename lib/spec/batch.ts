import { homedir } from 'node:os';
import { stringify } from 'yaml';
import type * as z from 'zod';
import { InputError } from '../common/errors.js';
import { LIMITS, MIB } from '../common/limits.js';
import { expandHome } from '../common/paths.js';
import { type Fault, faultsOf, isRecord, type Path, unknownKey } from '../rubric/parser/fields.js';
import { decodeText, readYaml, refusal, refusalAtKeys } from '../rubric/parser/yaml.js';
import { batchOptions, budget, conflicts, TEXT_KEYS, withoutUndefined } from './options.js';
import { cyclesAmong } from './order.js';
import type { StartOptions } from './spec.js';

export interface BatchEntry {
  /** `task` is empty where `taskFile` names it. Paths are as they were written, apart from `~`. */
  options: StartOptions;
  taskFile: string | null;
  /** The ids of the entries that it starts from. */
  after?: string[];
  line: number;
}

interface Batch {
  entries: BatchEntry[];
  /** US dollars, for all of its loops together. */
  budget?: number;
  /** What its loops are to do together. */
  request?: string;
}

type Given = z.output<typeof batchOptions>;

const PATH_KEYS = ['repo', 'rubric', 'document', 'dir'] as const;

/** Reads `{request, budget, defaults, loops}`, in YAML or JSON, and reports all of its problems at once. */
export function parseBatch(label: string, bytes: Uint8Array): Batch {
  if (bytes.length > LIMITS.batchBytes)
    throw new InputError(
      `${label} is over the limit of ${LIMITS.batchBytes / MIB} MiB. Split the batch, or move long tasks out with taskFile.`,
    );
  const { value, lineOf, doubts } = readYaml(label, decodeText(label, bytes), [...TEXT_KEYS, 'request']);
  const file = isRecord(value) ? value : {};
  const loops: unknown[] = Array.isArray(file.loops) ? file.loops : [];
  const faults = outlineFaults(file, loops.length);

  const read = (input: unknown, ...at: Path): Given | null => {
    const parsed = batchOptions.safeParse(input, { reportInput: true });
    const whole = at.length > 1 ? 'a loop' : 'defaults';
    const found = parsed.success ? twoTasks(parsed.data) : faultsOf(parsed.error, ([key = whole]) => String(key));
    faults.push(...found.map(({ path, text }) => ({ path: [...at, ...path], text })));
    return parsed.data ?? null;
  };

  const defaults = read('defaults' in file ? file.defaults : {}, 'defaults');
  const firstLines = new Map<string, number>();
  const entries = loops.slice(0, LIMITS.batchLoops).flatMap((loop, i) => {
    const given = read(typeof loop === 'string' ? { task: loop } : loop, 'loops', i);
    if (!given) return [];
    const entry = { ...merge(defaults ?? {}, given), line: lineOf(['loops', i]) };
    const found = conflicts(entry.options, ([key]) => String(key));
    // If the defaults are invalid, the task and id that they would supply are unknown.
    if (defaults) found.push(...noTask(entry), ...repeats(entry, firstLines));
    faults.push(...found.map(({ path, text }) => ({ path: ['loops', i, ...path], text })));
    return [entry];
  });

  const shared = budget.optional().safeParse(file.budget, { reportInput: true });
  if (!shared.success)
    faults.push(...faultsOf(shared.error, () => 'budget').map(({ text }) => ({ path: ['budget'], text })));
  const request = batchOptions.shape.task.safeParse(file.request, { reportInput: true });
  if (!request.success)
    faults.push(...faultsOf(request.error, () => 'request').map(({ text }) => ({ path: ['request'], text })));
  if (request.data && entries.some(({ options }) => options.from ?? options.document))
    faults.push({ path: ['request'], text: 'request does not go with from or document. Leave one out.' });
  if (defaults?.after)
    faults.push({ path: ['defaults', 'after'], text: 'after belongs to one loop, so it can have no default.' });
  // An entry that could not be read would pass for an unknown id.
  if (faults.length === 0) faults.push(...faultsOfOrder(entries));

  if (faults.length === 0 && doubts.length > 0) throw refusal(label, doubts);
  if (faults.length === 0) return { entries, budget: shared.data, request: request.data };
  throw refusalAtKeys(label, faults, lineOf);
}

export function formatBatch({
  request,
  defaults,
  loops,
}: {
  request?: string;
  defaults: Partial<StartOptions>;
  loops: { task: string }[];
}): string {
  const shared = withoutUndefined(defaults);
  return stringify({ request, defaults: Object.keys(shared).length > 0 ? shared : undefined, loops }, { lineWidth: 0 });
}

function outlineFaults(file: Record<string, unknown>, loopCount: number): Fault[] {
  // As in a Compose file, a key that begins with "x-" is a place for anchors.
  const faults = Object.keys(file)
    .filter((key) => !/^(request$|budget$|defaults$|loops$|x-)/.test(key))
    .map((key) => ({ path: [key], text: unknownKey(key, ['request', 'budget', 'defaults', 'loops']) }));
  if (loopCount === 0) {
    faults.push({ path: ['loops'], text: 'a batch needs "loops": a list of entries such as "- task: Fix the bug".' });
  }
  if (loopCount > LIMITS.batchLoops) {
    faults.push({ path: ['loops'], text: `there are more than ${LIMITS.batchLoops} loops. Split the batch.` });
  }
  return faults;
}

function merge(defaults: Given, given: Given): Omit<BatchEntry, 'line'> {
  // An entry's own task, in either form, replaces the default one in either form.
  const { task = '', taskFile = null } = (given.task ?? given.taskFile) ? given : defaults;
  const { taskFile: _merged, after = [], ...options } = { ...defaults, ...given, task };
  // These paths come from a file, so no shell has expanded `~`.
  for (const key of PATH_KEYS) if (options[key] !== undefined) options[key] = expandHome(options[key], homedir());
  const before = [...new Set([after].flat())];
  return {
    options,
    taskFile: taskFile && expandHome(taskFile, homedir()),
    ...(before.length > 0 && { after: before }),
  };
}

function twoTasks({ task, taskFile }: Given): Fault[] {
  return task && taskFile ? [{ path: ['taskFile'], text: 'both task and taskFile are given. Keep one.' }] : [];
}

function noTask({ options, taskFile }: BatchEntry): Fault[] {
  return options.task || taskFile ? [] : [{ path: [], text: 'this loop has no task. Give it task or taskFile.' }];
}

function repeats({ options, taskFile, line }: BatchEntry, firstLines: Map<string, number>): Fault[] {
  const identity = options.id ?? JSON.stringify([taskFile, options], Object.keys(options).toSorted());
  const first = firstLines.get(identity);
  if (first === undefined) {
    firstLines.set(identity, line);
    return [];
  }
  return options.id
    ? [{ path: ['id'], text: `the loop on line ${first} already has the id "${options.id}". Change one.` }]
    : [{ path: [], text: `this loop repeats the one on line ${first}. Remove it, or give each an id.` }];
}

interface Step {
  options: Pick<StartOptions, 'id' | 'from' | 'document'>;
  after?: string[];
}

/** What is wrong with the graph that `after` makes of a batch's entries. */
function faultsOfOrder(steps: Step[]): Fault[] {
  const named = steps.flatMap(({ options: { id }, after = [] }) => (id === undefined ? [] : { id, after }));
  const known = new Set(named.map(({ id }) => id));
  const cycles = new Map(cyclesAmong(named).map((cycle) => [cycle[0], cycle]));
  return steps.flatMap(({ options, after = [] }, i): Fault[] => {
    const path = ['loops', i, 'after'];
    const conflicting = (['from', 'document'] as const).find((key) => options[key] !== undefined);
    if (conflicting && after.length > 0)
      return [{ path, text: `after does not go with ${conflicting}. Leave one out.` }];
    const unknown = after.filter((id) => !known.has(id));
    if (unknown.length > 0)
      return unknown.map((id) => ({ path, text: `after names "${id}", but no loop of this file has that id.` }));

    const cycle = cycles.get(options.id);
    return cycle
      ? [{ path, text: `these loops wait for one another: ${cycleText(cycle)}. Take one out of after.` }]
      : [];
  });
}

const CYCLE_SHOWN = 10;

function cycleText(cycle: string[]): string {
  const hidden = cycle.length - CYCLE_SHOWN;
  const shown = hidden > 1 ? [...cycle.slice(0, CYCLE_SHOWN - 1), `${hidden} others`, cycle.at(-1)] : cycle;
  return [...shown, cycle[0]].join(' after ');
}
