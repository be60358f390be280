import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { connect, type Countersign, type Loop } from '../../client/index.js';
import { startModelServer } from '../../examples/model/server.js';
import type { ModelRequest, Reply } from '../../examples/model/types.js';
import { packagePath } from '../../lib/common/package.js';
import { removeTree } from '../../lib/workspace/disk/scan.js';
import { readSettings } from '../../stack/settings.js';
import { ensureStack, type Stack, stopStack } from '../../stack/stack.js';

/** With a baseline the target is a ratio; without one it is in `unit`. */
export interface Figure {
  name: string;
  ours: number;
  baseline?: number;
  unit: 's' | 'ms' | 'MB' | 'runs';
  target: number | null;
}

/** A scratch folder, a home with a local stack, and a scripted model. */
export class Bench {
  script: (request: ModelRequest) => Reply = () => ({ text: 'Nothing is scripted.' });
  readonly dir = mkdtempSync(join(tmpdir(), 'countersign-bench-'));
  env: NodeJS.ProcessEnv = {};
  countersign!: Countersign;
  private model!: Awaited<ReturnType<typeof startModelServer>>;
  private repositories = 0;

  static async open(): Promise<Bench> {
    const bench = new Bench();
    bench.model = await startModelServer((request) => bench.script(request), { record: false });
    // Extra certificates slow every start of Node, which would flatter a ratio to it.
    const own = Object.entries(process.env).filter(
      ([name]) => !/^(ANTHROPIC_|CLAUDE_|COUNTERSIGN_(?!TEMPORAL_CLI)|NODE_EXTRA)/.test(name),
    );
    const model = { ANTHROPIC_API_KEY: 'sk-ant-dummy-for-bench', ANTHROPIC_BASE_URL: bench.model.url };
    bench.env = {
      ...Object.fromEntries(own),
      ...model,
      COUNTERSIGN_HOME: join(bench.dir, 'home'),
      GIT_CONFIG_GLOBAL: '/dev/null',
    };
    bench.countersign = await connect({ env: bench.env, cwd: bench.dir });
    return bench;
  }

  up(): Promise<Stack> {
    return ensureStack(readSettings(this.env));
  }

  async workerPid(): Promise<number> {
    const { worker } = await this.up();
    if (!worker) throw new Error('The local stack has no worker.');
    return worker.pid;
  }

  async exec(program: string, args: string[], cwd = this.dir): Promise<string> {
    return (await promisify(execFile)(program, args, { cwd, env: this.env, maxBuffer: 2 ** 28 })).stdout;
  }

  bash(script: string, ...args: string[]): Promise<string> {
    return this.exec('bash', ['--norc', '-ec', script, 'bench', ...args]);
  }

  cli(args: string[], cwd?: string): Promise<string> {
    return this.exec(process.execPath, [packagePath('dist/cli/main.js'), ...args], cwd);
  }

  async repository(files: Record<string, string>, frontMatter: object, items = ''): Promise<string> {
    const repo = join(this.dir, `repo-${++this.repositories}`);
    for (const [path, text] of Object.entries({
      ...files,
      'rubrics/default.md': `---\n${JSON.stringify(frontMatter)}\n---\n${items}`,
    })) {
      mkdirSync(dirname(join(repo, path)), { recursive: true });
      writeFileSync(join(repo, path), text);
    }
    await this.bash(`cd "$1"; git init -q -b main; git add -A; ${COMMIT}; git repack -adq`, repo);
    return repo;
  }

  async close(): Promise<void> {
    await this.countersign.close();
    await Promise.all([stopStack(readSettings(this.env)), this.model.close()]);
    await removeTree(this.dir);
  }
}

export const COMMIT = 'git -c gc.auto=0 -c user.name=Bench -c user.email=bench@example.com commit -qm Change';

/** Gives a bare script the function `call`, which asks the scripted model. */
export const BARE_CALL = `
call() {
  curl -fsS -o /dev/null "$ANTHROPIC_BASE_URL/v1/messages" -H "x-api-key: $ANTHROPIC_API_KEY" -H 'anthropic-version: 2023-06-01' \\
    -H 'content-type: application/json' -d '{"model":"claude-sonnet-5-6","max_tokens":99,"messages":[{"role":"user","content":"Go"}]}'
}`;

/** A reviewer that is content in round 3. */
export const THIRD_TIME = `s=FAIL; [ "$COUNTERSIGN_ROUND" != 3 ] || s=PASS; echo '{"items":[{"id":"1","status":"'$s'","reason":"So it is."}]}'`;

export async function seconds(work: () => Promise<unknown>): Promise<number> {
  const started = performance.now();
  await work();
  return (performance.now() - started) / 1000;
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? NaN;
}

/** The median seconds of each work. They take turns, so that a busy moment falls on all alike. */
export async function inTurns(times: number, works: (() => Promise<unknown>)[]): Promise<number[]> {
  const samples = works.map((): number[] => []);
  for (let i = 0; i < times; i++) for (const [n, work] of works.entries()) samples[n]?.push(await seconds(work));
  return samples.map(median);
}

/** A figure counts only where the loops did what the baseline does. */
export function expectAll(loops: Loop[], status: Loop['status'], rounds: number): void {
  const odd = loops.find((loop) => loop.status !== status || loop.rounds.length !== rounds);
  if (odd)
    throw new Error(
      `${odd.id} is ${odd.status} (${odd.reason}) after ${odd.rounds.length} rounds. ${odd.detail ?? ''}`,
    );
}
