export interface LogEntry {
  /** 0 for the base. */
  round: number;
  /** `setup`, `check:NAME`, `evidence`, `writer`, `reviewer`, `policy` or `split`. */
  name: string;
  text: string;
}
