/** How many replies a model gets for one step. */
export const TURNS = { writer: 100, reviewer: 40, policy: 3, split: 3 } as const;
