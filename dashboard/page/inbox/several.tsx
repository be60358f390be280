import type { JSX } from 'preact';
import { useMemo, useRef, useState } from 'preact/hooks';
import { fingerprint, plural, some } from '../../../lib/common/text.js';
import { asksQuestion, type LoopSummary, summaryToShow } from '../../../lib/views/loop.js';
import type { LoopDetail } from '../../queries/views.js';
import { Dialog, News } from '../acts/dialog.js';
import { Input, typedFor, valuesOf } from '../acts/fields.js';
import { type Field, isSameAct, meansTheSame, type Offer, OPTIONAL_NOTE } from '../acts/offer.js';
import { inPageWords, isUnderWay, type Sent, useSending } from '../acts/send.js';
import { type Resource, useResource } from '../api.js';
import { DraftDiff } from '../loop/asks.js';
import { type LoopOffer, offersOn } from '../loop/offers.js';
import { type LoopView, viewOf } from '../loop/view.js';
import { Mark } from '../parts/icon.js';
import { Fold, Listed, Loaded, WritersWords } from '../parts/text.js';
import { href, loopPath } from '../route.js';
import { headline, lookOf, tail } from '../words.js';

// One dialog for several loops. Each gets the very act that its own page offers, bound to the same things.

export interface JointAct {
  label: string;
  style?: Offer['style'];
  /** A loop gets the first of these that it offers. */
  names: LoopOffer['name'][];
  fields: Field[];
}

export const JOINT_ACTS: JointAct[] = [
  { label: 'Cancel', style: 'danger', names: ['cancel'], fields: [] },
  { label: 'Retry', names: ['retry-step', 'retry-judges', 'retry-gate'], fields: [] },
  { label: 'Ship or allow', style: 'primary', names: ['allow', 'ship'], fields: [OPTIONAL_NOTE] },
];

/** A loop with its act, or with why it has none. */
type Entry = { view: LoopView } & ({ offer: LoopOffer; why?: never } | { offer?: never; why: string });

function entryOf({ names }: JointAct, detail: LoopDetail): Entry {
  const view = viewOf(detail, loopPath(detail.loop.id));
  const offers = offersOn(view);
  const [offer] = names.flatMap((name) => offers.filter((one) => one.name === name));
  const { loop, n } = view;
  if (offer?.unable) return { view, why: `${inPageWords(offer.unable)}.` };
  if (offer && offer.name !== 'ship') return { view, offer };
  if (names.includes('ship') && asksQuestion(loop)) return { view, why: 'the writer has a question.' };
  if (offer && !loop.approvableRounds.includes(n))
    return { view, why: "to ship it would override its judges. That is done on the loop's own page." };
  // Anything else that it waits for would be passed over.
  if (offer && loop.reason === 'ship') return { view, offer };
  return { view, why: `this is not what it waits for (${headline(loop)}).` };
}

/** Whether its act accepts more than a draft that has passed. */
function asksMore({ view: { loop }, offer }: Entry): boolean {
  return offer?.name === 'allow' || (offer?.name === 'ship' && loop.detail !== null);
}

interface Props {
  act: JointAct;
  ids: string[];
  onSent: (ids: string[]) => void;
  onClose: () => void;
}

export function Several({ act, ids, onSent, onClose }: Props): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const { sent, send } = useSending();
  const [unticked, setUnticked] = useState<string[]>([]);
  const isSent = Object.keys(sent).length > 0;
  const { summaries, read, now } = usePicked(act, ids, isSent);
  const typed = typedFor({ path: act.label, target: ids });

  const hasChanged = ({ view, offer }: Entry): boolean => {
    const present = now?.find((one) => one.view.path === view.path)?.offer;
    return now !== undefined && !(offer && present && isSameAct(offer, present) && meansTheSame(offer, present));
  };
  const acts = (read.data ?? [])
    .filter((entry) => entry.offer !== undefined)
    .toSorted((a, b) => Number(asksMore(b)) - Number(asksMore(a)));
  const chosen = acts.filter((entry) => !unticked.includes(entry.view.path) && !hasChanged(entry));
  const submit = (form: HTMLFormElement): void => {
    send(
      chosen.map(({ offer }) => offer),
      valuesOf(act.fields, form),
    );
    typed.clear();
    dialog.current?.querySelector('h2')?.focus();
    onSent(chosen.map(({ view }) => view.loop.id));
  };
  const confirm = !isSent && (
    <button class={act.style ?? 'primary'} disabled={chosen.length === 0 || now === undefined}>
      {act.label} {plural(chosen.length, 'loop')}
    </button>
  );
  const toggle = (path: string): void =>
    setUnticked(unticked.includes(path) ? unticked.filter((one) => one !== path) : [...unticked, path]);
  const leftOut = (read.data ?? []).flatMap(({ view: { loop }, why }) =>
    why ? `${loop.title} (${loop.id}): ${why}` : [],
  );
  return (
    <Dialog element={dialog} title={act.label} confirm={confirm} onSubmit={submit} onClose={onClose}>
      {isSent ? (
        <Results entries={acts} sent={sent} summaries={summaries} />
      ) : (
        <Loaded resource={read}>
          {() => (
            <>
              <Overview entries={acts} leftOut={leftOut.length} />
              <ul class="several stack tight">
                {acts.map((entry) => (
                  <Asked
                    key={entry.view.path}
                    {...entry}
                    isChosen={chosen.includes(entry)}
                    hasChanged={hasChanged(entry)}
                    onToggle={() => toggle(entry.view.path)}
                  />
                ))}
              </ul>
            </>
          )}
        </Loaded>
      )}
      <Listed tone="quiet" title="Left out:" texts={leftOut} />
      {!isSent && act.fields.map((field) => <Input key={field.name} field={field} typed={typed} />)}
    </Dialog>
  );
}

/** The loops as they were first shown, and as they are `now`. That is undefined while it is not known. */
function usePicked(
  act: JointAct,
  ids: string[],
  isSent: boolean,
): { summaries: LoopSummary[]; read: Resource<Entry[]>; now: Entry[] | undefined } {
  const query = new URLSearchParams(ids.map((id) => ['id', id]));
  const summaries = useResource<LoopSummary[]>(`/api/picked/summaries?${query}`, { live: true });
  // Whole loops are dear to read, so they are read again only when a wait has begun or ended.
  const waits = summaries.data?.map(({ status, updatedAt }) => (status === 'running' ? '' : updatedAt));
  const details = useResource<LoopDetail[]>(
    waits && !isSent ? `/api/picked/details?${query}&at=${fingerprint(waits.join())}` : null,
  );
  const now = useMemo(() => details.data?.map((detail) => entryOf(act, detail)), [details.data]);
  const first = useRef(now);
  first.current ??= now;
  return {
    summaries: summaries.data ?? [],
    read: { data: first.current, error: summaries.error ?? details.error },
    now,
  };
}

/** The button can be pressed without scrolling, so this says what lies below. */
function Overview({ entries, leftOut }: { entries: Entry[]; leftOut: number }): JSX.Element | null {
  const asking = entries.filter(asksMore).length;
  const sentences = [
    asking > 0 &&
      `Read the first ${asking > 1 ? asking : 'one'}: you accept guarded changes, retired tests or what the judges leave to a person.`,
    leftOut > 0 &&
      `${plural(leftOut, 'loop')} of those picked ${leftOut > 1 ? 'are' : 'is'} left out, as listed at the end.`,
  ].filter(Boolean);
  return sentences.length > 0 ? <p class={`notice ${asking > 0 ? 'warn' : 'quiet'}`}>{sentences.join(' ')}</p> : null;
}

interface AskedProps {
  view: LoopView;
  offer: LoopOffer;
  isChosen: boolean;
  hasChanged: boolean;
  onToggle: () => void;
}

function Asked({ view, offer, isChosen, hasChanged, onToggle }: AskedProps): JSX.Element {
  const { loop, round } = view;
  const isOfDraft = (offer.name === 'ship' || offer.name === 'allow') && round !== undefined;
  return (
    <li class="card stack tight padded" aria-label={loop.id}>
      <label class="check">
        <input type="checkbox" checked={isChosen} disabled={hasChanged} onChange={onToggle} />
        <span>
          <b>{loop.title}</b>{' '}
          <small>
            {tail(loop.source)} · {loop.id} · {headline(loop)}
          </small>
        </span>
      </label>
      {hasChanged ? (
        <p class="notice warn" role="alert">
          <b>It has moved on since you opened this,</b> so it is left out.
        </p>
      ) : (
        offer.explanation
      )}
      {isOfDraft && !hasChanged && (
        <Fold summary={<span>The whole draft: {some(round.files)}</span>}>
          <div class="stack tight inside">
            <WritersWords what="summary" text={summaryToShow(loop, round)} />
            <DraftDiff view={view} round={round} />
          </div>
        </Fold>
      )}
    </li>
  );
}

/** An act that was accepted may yet fail to deliver, so each loop's own standing follows. */
function Results(props: { entries: Entry[]; sent: Record<string, Sent>; summaries: LoopSummary[] }): JSX.Element {
  const { entries, sent, summaries } = props;
  const outcomes = Object.values(sent);
  const accepted = outcomes.filter(({ state }) => state === 'done').length;
  return (
    <>
      <p role="status">
        {accepted} of {outcomes.length} accepted{outcomes.some(isUnderWay) && ' so far'}.{' '}
        {summaries.some(({ commit }) => commit) && <a href="#/landings">Land the results</a>}
      </p>
      <ul class="several verdicts card">
        {entries.map(({ view, offer }) => {
          const loop = summaries.find(({ id }) => id === view.loop.id) ?? view.loop;
          const own = offer && sent[offer.path];
          return (
            <li key={loop.id} aria-label={loop.id}>
              <Mark {...lookOf(loop)} />
              <div>
                <a href={href(loopPath(loop.id))}>{loop.title}</a>{' '}
                <small class="beside">
                  {own ? OWN_WORDS[own.state] : 'Left out'} · {headline(loop)}
                </small>
                <News sent={own} />
              </div>
            </li>
          );
        })}
      </ul>
    </>
  );
}

const OWN_WORDS: Record<Sent['state'], string> = {
  sending: 'Sending…',
  queued: 'Queued',
  lost: 'No reply yet',
  done: 'Accepted',
  refused: 'Not accepted',
  invalid: 'Not accepted',
  unsent: 'Not sent',
  failed: 'An error',
};
