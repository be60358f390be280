export interface Owner {
  name: string;
  /** An SSH public key: its type and its base64, with no comment. */
  key: string | null;
}

/** What a check and the evidence capture have in common. */
export interface RubricCommand {
  run: string;
  timeoutMs: number;
  network: boolean;
  /** Names of the worker's variables that the command may see. */
  env: string[];
  /** Keys of `Rubric.files`. Each appears as `.rubric/<key>`, for this command alone. */
  files: string[];
  serve: Server | Server[] | null;
}

/** A program that runs beside a command. `ready` is an http(s) or tcp URL on loopback. */
export interface Server {
  run: string;
  ready: string;
}

export function serversOf({ serve }: RubricCommand): Server[] {
  return [serve ?? []].flat();
}

export interface Check extends RubricCommand {
  name: string;
  weight: number;
  required: boolean;
  hidden: boolean;
  expectExit: number;
  /** The report's path or glob, relative to where the check runs. */
  junit: string | null;
  minTests: number;
  /** How often a run that fails is repeated. */
  retries: number;
  /** Whether it counts only where it passes on the base. */
  ifBasePasses: boolean;
  /** Set where a loop has found that it does, so that another run of the base cannot take it away. */
  isAdmitted?: true;
  /** `pattern` has one capture group; its last match in the output counts. */
  metric: { pattern: string; min: number | null; max: number | null } | null;
}

/** An item of the rubric, or a rule of the policy. */
export interface Item {
  /** "1", "2", … in the order of the file. */
  id: string;
  text: string;
  nit: boolean;
  /** The heading that it stands under, which can turn its sense round ("Fail if any"). */
  heading: string | null;
}

/** One version of the whole bar, complete in itself and plain JSON. */
export interface Rubric {
  /** SHA-256, in hex, of `source` and of every file in `files`. */
  version: string;
  /** The file's text, with LF line endings and no byte-order mark. */
  source: string;
  /** The Markdown after the front matter: all of the rubric that an agent is shown. */
  body: string;
  name: string | null;
  owners: Owner[];
  setup: string | null;
  threshold: number;
  checks: Check[];
  /** Within a loop, the checks with `ifBasePasses` that did not pass on its base. */
  leftOut?: Check[];
  evidence: RubricCommand | null;
  items: Item[];
  policy: { file: string; text: string; rules: Item[] } | null;
  schema: { file: string; text: string } | null;
  protect: string[];
  writable: string[] | null;
  mount: string[];
  /** Files and folders of the user's checkout, and of no commit, that checks get. */
  copy: string[];
  /** A list is a panel. */
  reviewer: string | string[] | null;
  /** Whether reviewers can run commands, where there is a sandbox. */
  reviewerRuns: boolean;
  /** Whether a draft that the reviewers pass is read once more, blind, before it counts as passed. */
  secondReading: boolean;
  /** Who may accept that a draft retires a test. */
  retiredTests: 'person' | 'reviewer';
  /** Base64 content of the policy, the schema and all `files`, by normalised path relative to the rubric. */
  files: Record<string, string>;
  warnings: string[];
  /** Those of the warnings that say that a part of the bar might go unused. No loop starts with one. */
  omissions: string[];
}

/** With no item there is no reviewer, and a retired test always takes a person. */
export function reviewerRetires({ retiredTests, items }: Rubric): boolean {
  return retiredTests === 'reviewer' && items.length > 0;
}

/** The keys that release 0.1.0 stored. Any other has to have a default below, or this file does not compile. */
type FirstKeys =
  | 'version'
  | 'source'
  | 'body'
  | 'name'
  | 'owners'
  | 'setup'
  | 'threshold'
  | 'checks'
  | 'evidence'
  | 'items'
  | 'policy'
  | 'schema'
  | 'protect'
  | 'writable'
  | 'mount'
  | 'reviewer'
  | 'files'
  | 'warnings';
type FirstCheckKeys =
  | 'run'
  | 'timeoutMs'
  | 'network'
  | 'env'
  | 'files'
  | 'serve'
  | 'name'
  | 'weight'
  | 'required'
  | 'hidden'
  | 'expectExit'
  | 'junit'
  | 'minTests'
  | 'metric';

export const DEFAULT_RUBRIC = 'rubrics/default.md';

export const BUILTIN_RUBRICS = ['code', 'adversarial', 'ui', 'document'] as const;

export type BuiltinName = (typeof BUILTIN_RUBRICS)[number];

export function isBuiltin(name: string): name is BuiltinName {
  return BUILTIN_RUBRICS.some((builtin) => builtin === name);
}

export const RUBRIC_DEFAULTS: Omit<Rubric, FirstKeys> = {
  retiredTests: 'person',
  copy: [],
  reviewerRuns: false,
  secondReading: false,
  omissions: [],
};
export const CHECK_DEFAULTS: Omit<Check, FirstCheckKeys> = { retries: 0, ifBasePasses: false };

/** Gives a stored rubric the keys that were added after it was stored. Its version stays as it is. */
export function withDefaults(stored: Rubric): Rubric {
  return { ...RUBRIC_DEFAULTS, ...stored, checks: stored.checks.map((check) => ({ ...CHECK_DEFAULTS, ...check })) };
}

/** The checks that a writer and a reviewer may know of. */
export function visibleChecks({ checks }: Pick<Rubric, 'checks'>): Check[] {
  return checks.filter(({ hidden }) => !hidden);
}

/** The names that its checks and its capture list under `env`. */
export function variablesListedIn({ checks, evidence }: Rubric): string[] {
  return [...checks, evidence].flatMap((command) => command?.env ?? []);
}
