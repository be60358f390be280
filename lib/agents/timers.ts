/** The longest delay that a timer can hold. */
export const MAX_TIMER_MS = 2 ** 31 - 1;
