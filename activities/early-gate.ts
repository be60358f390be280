import { isLeftAsChecked, type Preview, standsForGate } from '../lib/agents/writing/workspace-tools.js';
import { hashOf } from '../lib/common/hash.js';
import { unwatched } from '../lib/common/waits.js';
import { canRunSideBySide } from '../lib/judging/gate/check.js';
import type { Harness } from '../lib/judging/gate/harness.js';
import { type DraftToJudge, judgeDraft, type Judgement } from '../lib/judging/judge.js';
import { baselinesOf } from '../lib/ledger/verdicts.js';
import type { Attempt } from './attempt.js';
import { shareKeyOf } from './check-base.js';

// Once a writer's `check` has passed, its next turn is mostly its last. So the gate's own run begins meanwhile. The writer
// never learns how that went, and so cannot choose among runs. It lives in this process alone, and only saves time.

interface EarlyRun {
  key: string;
  work: Preview['work'];
  stop: AbortController;
  logs: [name: string, text: string][];
  /** Null where it broke off. */
  judgement: Promise<Judgement | null>;
}

/** By loop, between the write's step and the gate's. */
const handedOver = new Map<string, EarlyRun>();
/** After that, the gate has gone to another worker, or will not come. */
const CLAIMED_WITHIN_MS = 10_000;

/** Of one attempt at a write. */
export class EarlyGate {
  private run: EarlyRun | null = null;

  constructor(
    private readonly current: Attempt,
    private readonly harness: Harness,
  ) {}

  /** It may be in vain, so it takes only an idle machine. A check that shares the network could meet the writer there. */
  start(preview: Preview): void {
    const { current, harness } = this;
    const { ledger, areChecksIdle } = current.services;
    const { work, prepared } = preview;
    const isApart = harness.rubric.checks.every((check) => canRunSideBySide(harness, check));
    if (this.run || !isApart || !areChecksIdle() || !standsForGate(harness, preview)) return;
    // For a draft that changes nothing, the gate runs the base afresh.
    if (prepared.changes.files.length === 0) return;

    const stop = new AbortController();
    const { signal } = stop;
    const own: Harness = {
      ...harness,
      confinement: { ...harness.confinement, signal },
      waits: unwatched(signal),
      inSlot: current.services.checkQueue,
    };
    const logs: EarlyRun['logs'] = [];
    const log = (name: string, text: string): void => void logs.push([name, text]);
    const draft = { changes: prepared.changes, ignoredWork: work.ignoredWork, verdicts: {}, evidence: [] };
    const judgement = baselinesOf(ledger, current.about(harness.base.tree))
      .then((base) => judgeDraft(own, draft, { judges: ['gate'], base, log }))
      .catch(() => null);
    this.run = { key: keyOf(current, harness, draft), work, stop, logs, judgement };
  }

  /** Call it before each command of the writer's, and when the attempt ends. */
  async stop(): Promise<void> {
    const { run } = this;
    this.run = null;
    if (run) await end(run);
  }

  /** Lets the run go on past this step, if it is on the files that the writer has left. */
  handOver(left: Pick<Preview['work'], 'changes' | 'ignoredWork'>): void {
    const { run } = this;
    if (!run || !isLeftAsChecked(run.work, left)) return;
    const { id } = this.current.loop;
    this.run = null;
    handedOver.get(id)?.stop.abort();
    handedOver.set(id, run);
    const giveUp = (): void => {
      if (handedOver.get(id) === run && handedOver.delete(id)) run.stop.abort();
    };
    setTimeout(giveUp, CLAIMED_WITHIN_MS).unref();
  }
}

/** What the early run finds, pass or fail. Null where there is none of this very draft, so the gate has yet to run. */
export async function takeEarlyGate(
  current: Attempt,
  harness: Harness,
  draft: DraftToJudge,
): Promise<Judgement | null> {
  const run = handedOver.get(current.loop.id);
  if (!run) return null;
  handedOver.delete(current.loop.id);
  const { signal } = current;
  if (signal.aborted || run.key !== keyOf(current, harness, draft)) return end(run);

  const stop = (): void => run.stop.abort();
  signal.addEventListener('abort', stop);
  const judgement = await run.judgement;
  signal.removeEventListener('abort', stop);
  signal.throwIfAborted();
  if (judgement) for (const [name, text] of run.logs) current.log(name, text);
  return judgement;
}

/** For a loop that has not needed its early run. No command may outlive a loop. */
export async function dropEarlyGate(loopId: string): Promise<void> {
  const run = handedOver.get(loopId);
  handedOver.delete(loopId);
  if (run) await end(run);
}

async function end({ stop, judgement }: EarlyRun): Promise<null> {
  stop.abort();
  await judgement;
  return null;
}

function keyOf(current: Attempt, harness: Harness, { changes, ignoredWork }: DraftToJudge): string {
  const { allow, seen } = harness.spec;
  const surroundings = shareKeyOf(current, harness, harness.base.tree, []);
  const files = changes.files.map(({ path, file }) => [path, file?.mode, file?.blob]);
  return hashOf(
    surroundings,
    current.round,
    files,
    ignoredWork?.map(({ path }) => path),
    allow,
    seen?.files,
  );
}
