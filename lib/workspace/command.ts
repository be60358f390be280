/** How a command is run. The implementation follows. */
export interface CommandResult {
  /** Null where it was killed. */
  exitCode: number | null;
  timedOut: boolean;
  /** Standard output and standard error together, bounded by `LIMITS.logBytes`. */
  output: string;
  /** Standard output alone, under the same bound. */
  stdout: string;
  durationMs: number;
}
