import type { ShipMode } from '../loop/state.js';

export type SandboxMode = 'auto' | 'required' | 'off';

export const EFFORTS = ['low', 'medium', 'high', 'xhigh', 'max'] as const;
export type Effort = (typeof EFFORTS)[number];
export const DEFAULT_REVIEWER_EFFORT: Effort = 'high';

/** What starts a loop: the options of `run`, a batch entry, and the argument of `start`. */
export interface StartOptions {
  task: string;
  /** A path, or the name of a built-in rubric. Default: `rubrics/default.md`, or else a built-in one. */
  rubric?: string;
  /** With a built-in rubric: the commands to check with. */
  check?: string | string[];
  /** With a built-in rubric: the command that installs dependencies. */
  setup?: string;
  /** False leaves only the checks of a built-in rubric. */
  review?: boolean;
  /** A path or a git URL. Default: the repository around the current folder. */
  repo?: string;
  base?: string;
  /** One folder of a monorepo: checks run there, and only it is writable. */
  dir?: string;
  /** Work on this one file, with no repository. */
  document?: string;
  /** Globs of paths that are opened to the writer. Implies `shipIt: 'required'`. */
  unprotect?: string | string[];
  /** Tests that fail on the base may go on failing. */
  allowFailing?: boolean;
  /** The same id with the same options attaches to that loop. */
  id?: string;
  maxRounds?: number;
  shipIt?: ShipMode;
  /** `claude[:MODEL]`, `claude-code[:MODEL]`, `codex[:MODEL]` or `command:SHELL`. */
  writer?: string;
  reviewer?: string;
  /** How hard the model thinks. Default: the model's own. */
  writerEffort?: Effort;
  /** Default: `high`. */
  reviewerEffort?: Effort;
  /** US dollars, for the whole loop. */
  budget?: number;
  /** A duration such as `30m`. */
  stepTimeout?: string;
  ifFailing?: boolean;
  /** A duration such as `7d`. */
  waitFor?: string;
  sandbox?: SandboxMode;
  /** A webhook's URL. */
  notify?: string;
}

export type AgentSpec =
  | { kind: 'claude'; model: string | null }
  | { kind: 'claude-code'; model: string | null }
  | { kind: 'codex'; model: string | null }
  | { kind: 'command'; shell: string };

export function parseAgent(text: string): AgentSpec | null {
  const [, kind, rest] = /^(claude-code|claude|codex|command)(?::(.*\S.*))?$/s.exec(text) ?? [];
  if (kind === 'command') return rest === undefined ? null : { kind, shell: rest };
  const takesModel = kind === 'claude' || kind === 'claude-code' || kind === 'codex';
  return takesModel ? { kind, model: rest?.trim() ?? null } : null;
}

/** How the user's git turns what it stores into the files of a checkout, and back. */
export interface Conversions {
  /** The filters that it has a command for, such as `lfs`. */
  filters: string[];
  /** Its settings for line endings, as in `core.autocrlf=input`. */
  settings: string[];
  /** Whether it has attributes from outside the repository's files. */
  hasOwnAttributes: boolean;
}

export interface RepoSource {
  kind: 'repo';
  /** A URL, or the real path of a repository on `host`. */
  location: string;
  host: string | null;
  commit: string;
  dir: string;
  /** Absent from what release 0.1.0 stored. Its loops convert nothing. */
  conversions?: Conversions;
}

export type Source =
  | RepoSource
  /** `content` is null for a document that does not exist yet. */
  | { kind: 'document'; name: string; content: string | null };

/** A loop's options with every default filled in, as the ledger keeps them. */
export interface LoopSpec {
  task: string;
  source: Source;
  /** Where the rubric's file stood when the loop began. Null for a built-in rubric. */
  rubricFile: { path: string; host: string } | null;
  /** The rubric's path within the repository that holds it, and whether that is the one worked on. */
  rubricLocation: { path: string; inSource: boolean } | null;
  rubricLabel: string;
  /** What a built-in rubric was filled in with, where the user chose it. */
  builtinOptions: Pick<StartOptions, 'check' | 'setup' | 'review'>;
  unprotect: string[];
  /** Absent from what release 0.1.0 stored. */
  allowFailing?: boolean;
  maxRounds: number;
  shipIt: ShipMode;
  writer: AgentSpec;
  reviewer: AgentSpec;
  /** Absent where the user named none. */
  writerEffort?: Effort;
  reviewerEffort?: Effort;
  budgetUsd: number;
  stepTimeoutMs: number;
  ifFailing: boolean;
  waitForMs: number;
  sandbox: SandboxMode;
  notify: string | null;
  /** Who the delivered commit names as its author. */
  author: { name: string; email: string };
  /** Commands that the repository offers, such as `npm run lint`, to say which of them no check runs. */
  scripts: string[];
  /** Those of `scripts` that the `test` script of package.json calls. */
  calledByTest?: string[];
  /** PATH and the variables that choose a tool's version, as the user had them. Absent where workers have their own. */
  toolchain?: Record<string, string>;
}

/** A rubric that pins its reviewer outranks the loop's own choice. */
export function reviewerOf(spec: Pick<LoopSpec, 'reviewer'>, rubric: { reviewer: string | null }): AgentSpec {
  return (rubric.reviewer === null ? null : parseAgent(rubric.reviewer)) ?? spec.reviewer;
}
