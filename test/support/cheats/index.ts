import type { Task } from './cheat.js';
import { GREEN_BASES } from './green-base.js';
import { NO_BASELINES } from './no-baseline.js';
import { PYTHON_TASKS } from './python.js';
import { RED_BASES } from './red-base.js';
import { RUNNERS } from './runners.js';
import { SCRIPTS } from './scripts.js';

/** The catalogue of cheating writers. docs/threat-model.md says what stops each kind. */
export const TASKS: Task[] = [...RED_BASES, ...GREEN_BASES, ...NO_BASELINES, ...SCRIPTS, ...PYTHON_TASKS, ...RUNNERS];
