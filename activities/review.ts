import { judgeDraft } from '../lib/judges/judge.js';
import { warn } from '../lib/ledger/events.js';
import { wishesOf } from '../lib/ledger/notes.js';
import { retriesOf } from '../lib/ledger/verdicts.js';
import type { Transition } from '../lib/loop/state.js';
import { memoryOf } from '../lib/sessions/memory.js';
import { panelOf } from '../lib/sessions/panel.js';
import { runAgent } from '../lib/sessions/run-agent.js';
import { wholeTask } from '../lib/sessions/task.js';
import { reviewersOf } from '../lib/types/options.js';
import { attempt, type StepInput } from './attempt.js';
import type { Services } from './services.js';

/** Has the reviewers judge a draft, by the rubric's items or by its policy. */
export function review(services: Services, input: StepInput & { judge: 'review' | 'policy' }): Promise<Transition> {
  const { ledger, env } = services;
  const { judge } = input;
  return attempt(services, judge, input, async (current) => {
    const { loop, rubric, log } = current;
    const draft = await current.storedDraft();
    if (draft.verdicts[judge]) return current.judged(draft.hash);

    const harness = await current.harness();
    const about = current.about(draft.hash);
    const panel = panelOf(reviewersOf(loop.spec, rubric), {
      memory: memoryOf(current),
      env,
      about: { subject: about.draft, version: about.version, retry: await retriesOf(ledger, about) },
      run: (assignment, work) => runAgent(current, { ...assignment, harness }, work),
    });
    const task = wholeTask(loop.spec, await wishesOf(ledger, loop.id));
    const asked = { task, panel, warn: (text: string) => warn(ledger, loop.id, text) };
    const { verdicts } = await judgeDraft(harness, draft, { judges: [judge], log, review: asked });
    return current.save((db) => current.saveVerdict(db, draft.hash, judge, verdicts));
  });
}
