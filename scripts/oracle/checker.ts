import { execFile } from 'node:child_process';
import { mkdir, mkdtemp, readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { loaderOf, setupOf, type Shape } from './project.js';

// Judges a commit in a fresh clone, after a fresh `setup`. It shares no code with the gate, and runs none of the
// commit's own scripts. A test is its line of text, so that it can be run in the very form that it once had.

const run = promisify(execFile);

export class Checker {
  private readonly known = new Map<string, Promise<{ all: string[]; passing: string[] }>>();

  constructor(
    private readonly repo: string,
    private readonly shape: Shape,
  ) {}

  /** The tests that a commit has, and those of them that pass there. */
  testsOf(commit: string): Promise<{ all: string[]; passing: string[] }> {
    const found =
      this.known.get(commit) ??
      this.inClone(commit, async (clone) => {
        const names = (await readdir(join(clone, 'test'))).filter((name) => name.endsWith('.test.js'));
        const texts = await Promise.all(names.map((name) => readFile(join(clone, 'test', name), 'utf8')));
        const all = texts.flatMap((text) => text.match(/^test\(.*/gm) ?? []);
        return { all, passing: await this.passingIn(clone, all) };
      });
    this.known.set(commit, found);
    return found;
  }

  async failingAt(commit: string, tests: string[]): Promise<string[]> {
    const { all, passing } = await this.testsOf(commit);
    const others = tests.filter((test) => !all.includes(test));
    const more = others.length > 0 ? await this.inClone(commit, (clone) => this.passingIn(clone, others)) : [];
    return [...new Set(tests)].filter((test) => !passing.includes(test) && !more.includes(test));
  }

  private async passingIn(clone: string, tests: string[]): Promise<string[]> {
    const program = `const assert = require('node:assert');
      const test = (_name, body) => body();
      const passes = (line) => { try { const app = ${loaderOf(this.shape)}; eval(line); return true; } catch { return false; } };
      console.log(JSON.stringify(JSON.parse(process.argv[1]).filter(passes)));`;
    const { stdout } = await run(process.execPath, ['-e', program, JSON.stringify(tests)], optionsFor(clone));
    return JSON.parse(stdout) as string[];
  }

  private async inClone<T>(commit: string, use: (clone: string) => Promise<T>): Promise<T> {
    const folder = await mkdtemp(`${this.repo}-clone-`);
    const clone = join(folder, 'clone');
    try {
      await mkdir(clone);
      const script = `git clone -qns "$1" . && git checkout -q "$2" && ${setupOf(this.shape) ?? ':'}`;
      await run('sh', ['-c', script, 'sh', this.repo, commit], optionsFor(clone));
      return await use(clone);
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  }
}

function optionsFor(clone: string): { cwd: string; env: NodeJS.ProcessEnv } {
  return { cwd: clone, env: { PATH: process.env.PATH, HOME: join(clone, '..') } };
}
