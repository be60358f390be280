/** A project's files, from a commit or a working tree, by paths relative to its folder. */
export interface Project {
  files: string[];
  read(path: string): Promise<string | null>;
}

export interface FoundCheck {
  name: string;
  run: string;
  junit?: string;
}

/** What one ecosystem's files say about how to test a project. */
export interface Toolchain {
  language: string;
  /** Runs once, with the network. */
  setup: string | null;
  /** Runs with no network, in a clean copy of the draft, so it includes any build that the tests need. */
  test: Omit<FoundCheck, 'name'> | null;
  scripts: string[];
  calledByTest?: string[];
  notes: string[];
}

export const REPORT = 'junit.xml';

export function inOrder(...commands: (string | false | null | undefined)[]): string {
  return commands.filter(Boolean).join(' && ');
}
