/** How many replies a model gets for one step. */
export const TURNS = { writer: 100, reviewer: 40, policy: 3, split: 3, plan: 40 } as const;

/** The roles that read a workspace, and change nothing. */
export const READS_FILES: (keyof typeof TURNS)[] = ['reviewer', 'plan'];
