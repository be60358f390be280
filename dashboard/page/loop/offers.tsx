import { plural, some } from '../../../lib/common/text.js';
import {
  asksQuestion,
  canContinue,
  canResume,
  canRetryGate,
  canSendBack,
  type Round,
} from '../../../lib/views/loop.js';
import type { Offer } from '../parts/act.js';
import { Hash, Prose } from '../parts/text.js';
import { answer, goOn, resume, sendBack, steer } from './note-offers.js';
import type { LoopView } from './view.js';

/** The acts that make sense now. The worker has the last word on each. */
export function offersOn(view: LoopView): Offer[] {
  const { loop, round, path } = view;
  if (loop.continuedBy) return [];
  if (!loop.open) return canContinue(loop) && !view.pruned ? [goOn(view)] : [];
  const offers: Offer[] = [
    {
      label: 'Cancel loop',
      confirm: 'Cancel the loop',
      style: 'danger',
      path: `${path}/cancel`,
      explanation: <p>Ends this loop for good, and delivers nothing. Its drafts and verdicts stay in the ledger.</p>,
    },
  ];
  if (loop.reason === 'broken') return offers;
  if (loop.reason === 'error' || loop.reason === 'limit' || loop.reason === 'evidence') {
    const again = loop.reason === 'evidence' ? 'Captures the evidence and reviews the last draft' : 'Tries the step';
    const explanation = <p>{again} again, now. No round is used.</p>;
    offers.push({ label: 'Retry', confirm: 'Retry now', style: 'primary', path: `${path}/retry`, explanation });
  }
  if (canRetryGate(loop)) {
    const explanation = (
      <p>Runs the checks on the draft of round {loop.rounds.length} again. No round is used, and the report says so.</p>
    );
    offers.push({ label: 'Retry the gate', confirm: 'Retry now', path: `${path}/retry`, explanation });
  }
  const write = loop.request ? loop.rounds.at(-1) : undefined;
  if (write) offers.push(...(asksQuestion(loop) ? [answer(view, write)] : allowOrRefuse(view, write)));
  if (canResume(loop)) offers.push(resume(view));
  if (round && canSendBack(loop) && round.n === loop.round) offers.push(sendBack(view, round));
  if (loop.status === 'running' && loop.hasWriter) offers.push(steer(view));
  if (canContinue(loop)) offers.push(goOn(view));
  if (round && round.files.length > 0 && round.gate !== null && loop.shipIt !== 'off') offers.push(ship(view, round));
  return offers;
}

function allowOrRefuse({ path, loop }: LoopView, { draft }: Round): Offer[] {
  const paths = some(loop.request?.paths ?? [], 10);
  const refuse: Offer = {
    label: 'Refuse',
    confirm: 'Refuse and send back',
    path: `${path}/revise`,
    target: { draft },
    note: 'required',
    explanation: <p>Takes the changes to {paths} out, and gives the writer your note. No round is used.</p>,
  };
  const allow: Offer = {
    label: 'Allow',
    confirm: 'Allow these changes',
    style: 'primary',
    path: `${path}/allow`,
    target: { draft },
    note: 'optional',
    explanation: (
      <p>
        Lets the changes to {paths} be run: by the checks, and by the set-up, which has the network and your registry
        tokens. The write <Hash of={draft} /> is then judged whole, and may be approved with no further question.
      </p>
    ),
  };
  return loop.hasWriter ? [refuse, allow] : [allow];
}

function ship({ path, loop }: LoopView, round: Round): Offer {
  const blocking = round.findings.filter((finding) => finding.blocking);
  const clean = round.passed && !loop.rubric.pending && round.rubricVersion === loop.rubric.version;
  return {
    label: `Ship round ${round.n}${clean ? '' : ' anyway'}`,
    confirm: clean ? 'Ship it' : 'Override and ship',
    style: clean ? 'primary' : 'danger',
    path: `${path}/ship`,
    target: { draft: round.draft },
    note: 'optional',
    ...(loop.base.commit && loop.hasWriter && { takesMessage: true }),
    explanation: (
      <>
        <p>
          Delivers draft <Hash of={round.draft} />, which changes {plural(round.files.length, 'file')}, and ends the
          loop.
        </p>
        {round.retired.length > 0 && (
          <p class="notice warn">
            <b>It retires {plural(round.retired.length, 'test')}:</b> {some(round.retired)}
          </p>
        )}
        {!clean && (
          <div class="notice bad">
            <b>{whyOverridden(round)}</b> The loop will end as overridden.
            <ul class="sentences">
              {blocking.slice(0, 5).map(({ text }) => (
                <li>
                  <Prose text={text} />
                </li>
              ))}
            </ul>
            {blocking.length > 5 && `And ${blocking.length - 5} more.`}
          </div>
        )}
      </>
    ),
  };
}

function whyOverridden({ passed, sentBack }: Round): string {
  if (sentBack.length > 0) return 'This draft was sent back.';
  return passed ? 'The rubric has been edited since this draft passed.' : 'This draft has not passed.';
}
