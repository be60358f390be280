// Apart from waits.ts, so that the library's public types need none of Node's.

/** What can hold up a running loop, apart from its agents and its checks. */
export type Delay = 'start' | 'worker' | 'after' | 'slot' | 'git' | 'setup' | 'base' | 'port';
