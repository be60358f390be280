import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { inject } from 'vitest';

export type Files = Record<string, string | Uint8Array>;

/** A new folder, removed when the run ends. */
export function folder(files: Files = {}): string {
  const dir = realpathSync(mkdtempSync(join(inject('scratch'), 'd-')));
  writeFiles(dir, files);
  return dir;
}

export function writeFiles(dir: string, files: Files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), content);
  }
}

export function git(cwd: string, ...args: string[]): string {
  return execFileSync('git', args, { cwd, encoding: 'utf8', stdio: 'pipe' }).replace(/\n$/, '');
}

/** Starting a process is dear from a test's own, so commands that go together share a shell. */
export function script(cwd: string, lines: string, ...args: string[]): string {
  return execFileSync('sh', ['-ec', lines, 'sh', ...args], { cwd, encoding: 'utf8', stdio: 'pipe' }).trimEnd();
}

const COMMIT = 'git add -A; git -c maintenance.auto=false commit -q --allow-empty -m "$1"';

export function commit(dir: string, files: Files = {}, message = 'A change') {
  writeFiles(dir, files);
  return script(dir, `${COMMIT}; git rev-parse HEAD`, message);
}

export const OWNER = 'owner@example.com';

/** A repository with one commit, whose user is OWNER. */
export function repository(files: Files): string {
  const dir = folder(files);
  const user = `git config user.name 'Test Owner'; git config user.email ${OWNER}`;
  script(dir, `git init -q -b main; ${user}; ${COMMIT}`, 'Base');
  return dir;
}

/** A rubric's text. JSON is YAML too. */
export function rubric(frontMatter: object, items: string[] = []): string {
  return `---\n${JSON.stringify(frontMatter, null, 2)}\n---\n${items.map((item, i) => `${i + 1}. ${item}\n`).join('')}`;
}

export const ANSWER_CHECK = {
  name: 'test',
  run: 'grep -qx 42 answer.txt || { echo "the answer is $(cat answer.txt)"; exit 1; }',
};

/** The smallest task: answer.txt holds 0, and the check wants 42. */
export function answerRepository(frontMatter: object = {}, items: string[] = [], files: Files = {}): string {
  const bar = rubric({ checks: [ANSWER_CHECK], ...frontMatter }, items);
  return repository({ 'answer.txt': '0\n', 'rubrics/default.md': bar, ...files });
}

/** A `command:` writer that runs one shell line a round, and the last of them from then on. */
export function writerOf(...rounds: string[]): string {
  const cases = rounds.map((shell, i) => `${i === rounds.length - 1 ? '*' : i + 1}) ${shell} ;;`);
  return `command:case $COUNTERSIGN_ROUND in ${cases.join(' ')} esac`;
}

export const SOLVE = 'echo 42 > answer.txt';

/** A shell line that prints a verdict with these statuses, for items 1, 2, … */
export function printVerdict(statuses: string[], more: object = {}): string {
  const items = statuses.map((status, i) => ({ id: String(i + 1), status, reason: `It is ${status}.` }));
  return `echo '${JSON.stringify({ items, nits: [], ...more })}'`;
}

/** Commits on a new branch, and goes back to the branch that was checked out. */
export function branch(dir: string, name: string, files: Files, message = 'A change') {
  git(dir, 'switch', '-q', '-c', name);
  const head = commit(dir, files, message);
  git(dir, 'switch', '-q', '-');
  return head;
}
