import type { Action } from '../terminal.js';

export const dashboard: Action<[]> = () => Promise.reject(new Error('This command is not built yet.'));
