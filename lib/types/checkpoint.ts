/** One entry of a writer's workspace, as a checkpoint holds it. */
export interface SavedFile {
  /** From the workspace's own folder, as in `work/src/a.ts` or `tmp/notes`. */
  path: string;
  /** `left-out` marks a checkpoint that had no room for everything. */
  kind: 'file' | 'link' | 'folder' | 'removed' | 'left-out';
  mode: number;
  modifiedMs: number;
  /** A file's bytes, or a link's target. */
  content: Uint8Array;
}
