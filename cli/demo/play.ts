import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect, type LoopHandle } from '../../client/index.js';
import { eventsOf, readLoop } from '../../client/loops.js';
import { copyProject, type Demo, removeProject, type RubricFix } from '../../examples/demos/demo.js';
import { demoNamed, DEMOS } from '../../examples/demos/index.js';
import type { Script } from '../../examples/model/server.js';
import { ServiceError } from '../../lib/common/errors.js';
import type { SandboxMode } from '../../lib/spec/spec.js';
import type { Loop, LoopEvent } from '../../lib/views/loop.js';
import { findSandbox } from '../../lib/workspace/sandbox/find.js';
import { isAtRest } from '../../workflows/loop/status.js';
import { exitCodeOf } from '../exit.js';
import { follow } from '../follow.js';
import { actLine, eventLines, liveLine } from '../render/events.js';
import { editLines, outcomeLines } from '../render/loop.js';
import type { Line, Terminal } from '../terminal.js';
import type { DemoWorker } from './worker.js';

const SCRIPTED = [
  "Only the model's replies are scripted, so no API key is needed and nothing is spent.",
  'Temporal, Postgres, the checks and the Anthropic SDK are real. Add --live to use Claude.',
];
const LIVE = ['Claude writes and reviews, at your cost, so the rounds may go another way than in the script.'];
const FROM_A_CLONE = 'In this clone, `countersign` is `node dist/cli/main.js`, and `npm link` puts it on your PATH.';
/** In a terminal each reply takes a moment, so that the story can be read as it goes. */
const PACE_MS = 500;
const INTERRUPTED = 130;

export async function playDemo(terminal: Terminal, name = 'code', live = false): Promise<number> {
  const chosen = demoNamed(name);
  const connection = await terminal.connection();
  const dir = await copyProject(chosen, join(connection.settings.home, 'demos'));
  terminal.progress(
    [['bold', `Countersign demo: ${name}`]],
    ...aside(chosen.introduction),
    ...aside(live ? LIVE : SCRIPTED),
    '',
  );

  let worker: DemoWorker | null = null;
  let handle: LoopHandle | undefined;
  let interrupted = false;
  const cancel = (): void => void handle?.cancel().catch(() => process.exit(INTERRUPTED));
  const interrupt = (): void => {
    // `npm start` passes on the Ctrl-C that the terminal has also sent here, so a second one means nothing more.
    if (interrupted) return;
    interrupted = true;
    terminal.warn('\nCancelling the demo.');
    cancel();
  };
  const signals = ['SIGINT', 'SIGTERM', 'SIGHUP'];
  try {
    if (!live) worker = await (await import('./worker.js')).startDemoWorker(connection, scriptOf(chosen, terminal));
    for (const signal of signals) process.on(signal, interrupt);
    handle = (await terminal.library()).get(await start(terminal, chosen, dir, worker));
    if (interrupted) cancel();
    let loop = await watch(terminal, handle.id, chosen, dir, worker);
    if (worker && loop.open) {
      // Cancel a loop that waits, because its worker stops with this process.
      terminal.progress('', ...outcomeLines(loop).slice(0, 2));
      loop = await handle.cancel();
    }
    terminal.result(loop, ['', ...outcomeLines(loop), ...closingLines(chosen, loop, dir)]);
    return interrupted ? INTERRUPTED : exitCodeOf([loop]);
  } catch (error) {
    if (!handle) await removeProject(dir);
    else if (worker) await handle.cancel().catch(() => undefined);
    throw error;
  } finally {
    await worker?.close();
    for (const signal of signals) process.off(signal, interrupt);
  }
}

function scriptOf(chosen: Demo, { isLive }: Terminal): Script {
  return (request) => ({ ...chosen.reply(request), usage: {}, delayMs: isLive ? PACE_MS : 0 });
}

async function start(terminal: Terminal, chosen: Demo, cwd: string, worker: DemoWorker | null): Promise<string> {
  // Hide progress for a scripted demo: its worker has only just started, and Temporal may not list it yet.
  const onProgress = worker ? undefined : (text: string): void => terminal.warn(text);
  const countersign = await connect({ env: worker?.env, cwd, onProgress });
  try {
    const sandbox = worker ? await sandboxOfScript(terminal) : 'auto';
    return (await chosen.start(countersign, { id: `demo-${basename(cwd).toLowerCase()}`, sandbox })).id;
  } finally {
    await countersign.close();
  }
}

/** A scripted writer runs only our own code, so it may run on a machine that has no sandbox. */
async function sandboxOfScript(terminal: Terminal): Promise<SandboxMode> {
  const { problem } = await findSandbox(process.env, { progress: (text) => terminal.warn(text) });
  if (problem === null) return 'auto';
  terminal.warn(`warning: This demo runs without a sandbox, which a loop of your own needs. ${problem}`);
  return 'off';
}

async function watch(
  terminal: Terminal,
  id: string,
  chosen: Demo,
  dir: string,
  worker: DemoWorker | null,
): Promise<Loop> {
  const from = (seq: number): Promise<Followed> =>
    worker
      ? followWithNarration(terminal, id, seq, (event) => chosen.narrate(event, worker.requests))
      : follow(terminal, id, seq);
  const { loop, seq } = await from(0);
  if (!chosen.rubricFix?.applies(loop)) return loop;
  terminal.progress('', ...outcomeLines(loop).slice(0, 2));
  await playOwner(terminal, loop, chosen.rubricFix, dir);
  return (await from(seq)).loop;
}

function closingLines(chosen: Demo, loop: Loop, dir: string): Line[] {
  const others = DEMOS.filter((other) => other !== chosen).map(({ name }) => `countersign demo ${name}`);
  const hasEvidence = loop.rounds.some(({ evidence }) => evidence.length > 0);
  return aside([
    ...(hasEvidence ? [`To see what the reviewer saw: countersign export ${loop.id} DIR`] : []),
    `The project stays in ${dir}`,
    `Other demos: ${others.join(', ')}`,
    'The local stack runs in the background until: countersign down',
    ...(process.env.npm_lifecycle_event === 'start' ? [FROM_A_CLONE] : []),
  ]);
}

interface Followed {
  loop: Loop;
  /** The last event that was shown. */
  seq: number;
}

function aside(texts: string[]): Line[] {
  return texts.length > 0 ? ['', ...texts.map((text): Line => [['cyan', `│ ${text}`]])] : [];
}

/** Follows a loop as `run` does, with a narrator's words between its events. */
async function followWithNarration(
  terminal: Terminal,
  id: string,
  afterSeq: number,
  narrate: (event: LoopEvent) => string[],
): Promise<Followed> {
  const handle = (await terminal.library()).get(id);
  for (let seq = afterSeq; ;) {
    for await (const event of eventsOf(await terminal.connection(), id, seq)) {
      const loop = await handle.status();
      terminal.progress(...aside(narrate(event)), ...eventLines(event, loop, true));
      terminal.live(isAtRest(loop) ? [] : [liveLine(loop)]);
      seq = event.seq;
    }
    const loop = await readLoop(await terminal.connection(), id);
    if (isAtRest(loop)) return { loop, seq };
  }
}

/** Edits the rubric and approves the edit, as an owner would, and resolves once the loop has taken it up. */
async function playOwner(terminal: Terminal, loop: Loop, rubricFix: RubricFix, dir: string): Promise<void> {
  terminal.progress(...aside(rubricFix.introduction), '');
  const countersign = await terminal.library();
  const rubric = countersign.rubric(join(dir, 'rubrics/default.md'));
  await rubricFix.edit(dir);
  const { pending } = await rubric.propose();
  if (pending) terminal.progress(...editLines(pending), '');
  const act = await rubric.approve({ as: rubricFix.owner, version: pending?.version });
  terminal.progress(actLine(act), '');
  if (!act.accepted) throw new ServiceError("The demo's edit of its rubric was not approved.");

  const stillWaits = (now: Loop): boolean =>
    (now.reason === 'rubric' || now.reason === 'evidence') && now.rounds.at(-1)?.rubricVersion === loop.rubric.version;
  while (stillWaits(await countersign.get(loop.id).status())) await sleep(100);
}
