/** What can hold up a running loop, apart from its agents and its checks. */
export type Delay = 'worker' | 'slot' | 'git' | 'setup' | 'base' | 'port';
