import { useEffect, useState } from 'preact/hooks';
import type { Outcome } from '../../queries/views.js';
import { ErrorReply, refreshAll, request, useResource } from '../api.js';
import type { Tone } from '../words.js';
import type { Field, Offer } from './offer.js';

// Sends an act, and follows it until it is known what became of it.

/** It is `lost` while the dashboard cannot be reached to say. */
export type Sent = Omit<Outcome, 'state'> & { state: Outcome['state'] | 'lost' };

const ASK_AGAIN_MS = 200;

export function isUnderWay({ state }: Sent): boolean {
  return state === 'sending' || state === 'queued' || state === 'lost';
}

const SENDING: Sent = { state: 'sending' };

interface Posted {
  path: string;
  key: string;
  /** Set where the dashboard has turned the request away. */
  reply?: Sent;
}

/** Sends acts together, and gives how each stands, by its path. */
export function useSending(): { sent: Record<string, Sent>; send: (offers: Offer[], values: object) => void } {
  const [posted, setPosted] = useState<Posted[]>([]);
  const [phase, setPhase] = useState<'posting' | 'asking' | 'settled'>('posting');
  const query = new URLSearchParams(posted.map(({ key }) => ['key', key]));
  const { data, error } = useResource<Outcome[]>(phase === 'posting' ? null : `/api/outcomes?${query}`, {
    live: phase === 'asking',
    everyMs: ASK_AGAIN_MS,
    evenHidden: true,
  });
  const sentOf = ({ reply }: Posted, i: number): Sent => {
    const known = reply ?? data?.[i] ?? SENDING;
    return error && isUnderWay(known) ? { state: 'lost', text: error } : known;
  };
  const sent = Object.fromEntries(posted.map((one, i) => [one.path, sentOf(one, i)]));
  const isSettled = phase !== 'posting' && !Object.values(sent).some(isUnderWay);
  useEffect(() => {
    if (!isSettled) return;
    setPhase((now) => (now === 'asking' ? 'settled' : now));
    refreshAll();
  }, [isSettled]);

  const send = async (offers: Offer[], values: object): Promise<void> => {
    const keyed = offers.map((offer) => ({ ...offer, key: crypto.randomUUID() }));
    setPosted(keyed);
    setPhase('posting');
    setPosted(await Promise.all(keyed.map((one) => postAct(one, values))));
    setPhase('asking');
  };
  return { sent, send: (offers, values) => void send(offers, values) };
}

async function postAct({ path, key, target, conditions }: Offer & { key: string }, values: object): Promise<Posted> {
  const body = JSON.stringify({ ...target, ...conditions, ...values });
  try {
    await request(`/api${path}?key=${key}`, { method: 'POST', body });
  } catch (error) {
    // With no reply at all, it may have arrived. Its key will tell.
    if (error instanceof ErrorReply) return { path, key, reply: { state: 'invalid', text: error.message } };
  }
  return { path, key };
}

/** What to tell the person. Null while there is no news, and once it is done. */
export function newsOf({ state, text = '' }: Sent, fields?: Field[]): { tone: Tone; text: string } | null {
  const words = inPageWords(text, fields);
  switch (state) {
    case 'sending':
    case 'done':
      return null;
    case 'queued':
      return { tone: 'warn', text: words };
    case 'lost':
      return { tone: 'warn', text: `It is not known yet whether this was done. ${words}` };
    case 'unsent':
      return { tone: 'bad', text: 'It never reached the dashboard, so nothing was done.' };
    case 'refused':
      return { tone: 'bad', text: `Refused: ${words.replace(/\.$/, '')}.` };
    case 'invalid':
    case 'failed':
      return { tone: 'bad', text: words };
  }
}

const LOOP_COMMAND = /`countersign (status|wait|diff|list|ship|allow|revise|retry|dismiss|continue|cancel)\b/;

/** The product's refusals are worded for a terminal. On the page, options are fields and commands are buttons. */
export function inPageWords(text: string, fields: Field[] = []): string {
  const labelOf = (flag: string): string | undefined => {
    const key = flag.replace(/-(\w)/g, (_, letter: string) => letter.toUpperCase());
    return fields.find(({ name }) => name === key)?.label.replace(' (optional)', '');
  };
  return text
    .split(/(?<=\.) (?=[A-Z`])/)
    .filter((sentence, i) => i === 0 || !LOOP_COMMAND.test(sentence))
    .join(' ')
    .replace("give --key, or set git's user.signingkey", "set git's user.signingkey, and start the dashboard again")
    .replace(/\w+ \(--([a-z-]+)\)|--([a-z-]+)/g, (whole, named?: string, bare?: string) => {
      const label = labelOf(named ?? bare ?? '');
      return label ? `“${label}”` : whole;
    });
}
