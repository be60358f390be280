import { posix } from 'node:path';
import { groupedBy } from '../../common/lists.js';
import type { Base } from '../../workspace/git/base.js';
import { SHELLS, WRAPPERS } from './calls.js';

const SETTING = /\b(\w*PATH)\+?=((?:\$\((?:[^()]|\([^()]*\))*\)|\$\{[^{}]*\}|[^\s;&|()])+)/g;
const ELSEWHERE = /^(~|\/(?!workspace\b)|\$\{?HOME\b)/;
/** All up to the last part that is computed, or that leads upwards. */
const UNKNOWN_START = /^(\/workspace|.*(\$\{?\w+|[)}`]|(^|\/)\.\.(?=\/|$))[^/]*)/;
const ROOT = /^(\.|\/workspace|\$\{?PWD\}?|\$\(pwd\))?\/?$/;
/** As `grep` or `python3.11`, and not `LICENSE` or `a.js`. */
const PROGRAM = /^[a-z[][\w+-]*(\.\d+)*$/;

/**
 * The folders of the repository that commands put on PATH. One text may set it and another use it, each from a folder of
 * its own. So a folder is known only by how its path ends, and counts for all the commands.
 */
export class SearchPath {
  /** `.` is a current folder, and an empty one may be any. */
  private readonly endings = new Set<string>();
  private byName: Map<string, string[]> | undefined;

  /** With other `variables`, it has the folders of modules. */
  constructor(
    private readonly base: Pick<Base, 'files'>,
    private readonly dir: string,
    private readonly variables = /^PATH$/,
  ) {}

  read(shell: string): void {
    for (const [, name = '', value = ''] of shell.matchAll(SETTING)) {
      if (!this.variables.test(name)) continue;
      const itself = new RegExp(String.raw`(^|:)?\$(\{${name}\b[^{}]*\}|${name}\b)`, 'g');
      const added = value.replace(/\\?["']/g, '').replace(itself, ':~');
      for (const entry of added.replace(/^:/, '').split(':')) {
        if (ROOT.test(entry)) this.endings.add('.');
        else if (!ELSEWHERE.test(entry)) this.endings.add(namesOf(entry.replace(UNKNOWN_START, '')).join('/'));
      }
    }
  }

  /** Repeats `scan` while it finds more folders, since an earlier command may run something from those. */
  settle<T>(scan: () => T): T {
    for (;;) {
      const known = this.endings.size;
      const result = scan();
      if (this.endings.size === known) return result;
    }
  }

  /** Whether a folder is, or lies in, one that the commands spell out. */
  names(folder: string): boolean {
    return [...this.endings].some((ending) => ending !== '' && ending !== '.' && `/${folder}/`.includes(`/${ending}/`));
  }

  /** Whether a file at this path could be run in place of a program of its name. */
  wouldRun(path: string): boolean {
    return PROGRAM.test(posix.basename(path)) && this.has(posix.dirname(path));
  }

  /** The files of the base that a call may run. After a wrapper or a shell, any word may name the program. */
  programsOf(words: string[]): string[] {
    if (this.endings.size === 0) return [];
    const byName = (this.byName ??= groupedBy(this.base.files.keys(), (path) => posix.basename(path)));
    const isWrapped = [WRAPPERS, SHELLS, /^(\.|source)$/].some((names) => names.test(words[0] ?? ''));
    return (isWrapped ? words : words.slice(0, 1))
      .flatMap((word) => byName.get(word) ?? [])
      .filter((path) => this.has(posix.dirname(path)));
  }

  private has(folder: string): boolean {
    const { endings, dir } = this;
    if (endings.has('') || (endings.has('.') && [dir, '.'].includes(folder))) return true;
    const names = namesOf(folder);
    return names.some((_, i) => endings.has(names.slice(i).join('/')));
  }
}

function namesOf(path: string): string[] {
  return path.split('/').filter((name) => name !== '' && name !== '.');
}
