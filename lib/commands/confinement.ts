import type { Workspace } from '../disk/workspace.js';
import type { Command } from '../sandbox/command.js';
import type { Sandbox } from '../sandbox/sandbox.js';
import type { Purpose } from './environment.js';
import type { MiseSettings } from './mise.js';

/** The limits and settings that every command of one loop runs under. */
export interface Confinement {
  sandbox: Sandbox | null;
  /** The loop's variables. */
  env: NodeJS.ProcessEnv;
  /** Where commands run, relative to the workspace's root. */
  dir: string;
  /** The rubric's `mount`, as absolute paths. */
  readable: string[];
  /** Never readable, even under a folder that is. */
  secret: string[];
  mise: MiseSettings | null;
  hasSetup: boolean;
  /** Takes the loop's keys, and the values of the rubric's `copy`, out of a command's output. */
  redact: (text: string) => string;
  signal: AbortSignal;
}

/**
 * What a program such as Claude Code may reach.
 * It is kept apart from its model's commands, which must not get its login.
 */
export interface ProgramAccess {
  /** A folder of its own, at the same path inside the sandbox. It takes the place of the workspace's home and temp. */
  dir: string;
  /** With `none`, it starts in an empty folder. */
  workspace: 'write' | 'read' | 'none';
  /** What its login needs, as absolute paths, in place of every agent's settings and logins. Not all of it exists. */
  readable: string[];
  writable: string[];
}

type Passed = 'shell' | 'timeoutMs' | 'input' | 'stop' | 'onLine' | 'onAnyLine';

export interface ConfinedCommand extends Pick<Command, Passed> {
  purpose: Purpose;
  network: boolean;
  /** Whether servers are started beside the command. */
  hasServers?: boolean;
  /** The names of more of the loop's variables to pass on. */
  names?: string[];
  env?: Record<string, string>;
  /** Files of the workspace that the command may not change. */
  readOnly?: string[];
  /** The user's own commands, where `shell` wraps them. */
  parts?: string[];
  programAccess?: ProgramAccess;
}

export type OwnFolders = Pick<Workspace, 'home' | 'tmp'>;
