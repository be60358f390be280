import type { Agent } from '../agent.js';
export declare function codexAgent(model: string | null, env: NodeJS.ProcessEnv): Agent;
