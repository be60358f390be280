/** A project's files, from a commit or a working tree, by paths relative to its folder. */
export interface Project {
  files: string[];
  read(path: string): Promise<string | null>;
}

export interface FoundCheck {
  name: string;
  run: string;
  junit?: string;
  ifBasePasses?: true;
  timeout?: string;
  retries?: number;
}

export type Test = Pick<FoundCheck, 'run' | 'junit'>;

export interface Lint {
  name: 'lint' | 'typecheck';
  run: string;
}

/** What one ecosystem's files say about how to test a project. */
export interface Toolchain {
  language: string;
  /** Runs once, with the network. */
  setup: string | null;
  /** Runs with no network, in a clean copy of the draft, so it includes any build that the tests need. */
  test: Test | null;
  /** Further tests, which cannot write a report. */
  unreported?: Test;
  lints?: Lint[];
  scripts: string[];
  calledByTest?: string[];
  notes: string[];
}

export const REPORT = 'junit.xml';
export const TAP_REPORT = 'tap-report.txt';

/** A line of a block that stops it. By itself, bash goes on past a failure before `&&`. */
export function orExit(command: string | false): string | false {
  return command && `${command} || exit`;
}

/** Goes after a command whose output is its report. */
export function tee(report: string): string {
  return ` 2>&1 | tee ${report}`;
}

export function teed(command: string, report: string): Test {
  return { run: command + tee(report), junit: report };
}

/** Fails a linter that passes by mending its copy of the files, and shows what it would change. */
export function withoutRewriting(command: string): string {
  return inOrder('git add --update', command, 'git diff --exit-code');
}

const MOST_FILES_READ = 40;

/** The texts of the first few of these files. */
export async function readSome(project: Project, files: string[]): Promise<string[]> {
  const texts: string[] = [];
  for (const file of files.slice(0, MOST_FILES_READ)) texts.push((await project.read(file)) ?? '');
  return texts;
}

export function inOrder(...commands: (string | false | null | undefined)[]): string {
  return commands.filter(Boolean).join(' && ');
}
