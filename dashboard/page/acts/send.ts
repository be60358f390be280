import { useEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../../../lib/common/errors.js';
import type { Outcome } from '../../queries/views.js';
import { ErrorReply, parse, refreshAll, request } from '../api.js';
import type { Tone } from '../words.js';
import type { Field, Offer } from './offer.js';

// Sends an act, and follows it until it is known what became of it.

/** It is `lost` while the dashboard cannot be reached to say. */
export type Sent = Omit<Outcome, 'state'> & { state: Outcome['state'] | 'lost' };

const ASK_AGAIN_MS = 400;

export function isUnderWay({ state }: Sent): boolean {
  return state === 'sending' || state === 'queued' || state === 'lost';
}

/** The acts that a dialog has sent, by their paths. It stops asking after them when the dialog closes. */
export function useSending(): { sent: Record<string, Sent>; send: (offer: Offer, values: object) => Promise<Sent> } {
  const [sent, setSent] = useState<Record<string, Sent>>({});
  const isClosed = useRef(false);
  useEffect(() => () => void (isClosed.current = true), []);

  const send = async ({ path, target, conditions }: Offer, values: object): Promise<Sent> => {
    const report = (one: Sent): void => setSent((all) => ({ ...all, [path]: one }));
    const key = crypto.randomUUID();
    report({ state: 'sending' });
    const body = JSON.stringify({ ...target, ...conditions, ...values });
    let now: Sent = await request(`/api${path}?key=${key}`, { method: 'POST', body }).then(
      parse<Outcome>,
      (error: unknown) => (error instanceof ErrorReply ? { state: 'invalid', text: error.message } : lost(error)),
    );
    while (isUnderWay(now) && !isClosed.current) {
      report(now);
      await new Promise((resolve) => setTimeout(resolve, ASK_AGAIN_MS));
      now = await request(`/api/outcomes/${key}`, {}).then(parse<Outcome>, lost);
    }
    report(now);
    refreshAll();
    return now;
  };
  return { sent, send };
}

function lost(error: unknown): Sent {
  return { state: 'lost', text: messageOf(error) };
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
