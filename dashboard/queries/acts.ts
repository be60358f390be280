import { some } from '../../lib/common/text.js';
import { effectsOfActs } from '../../lib/ledger/acts.js';
import { exchangesOf } from '../../lib/ledger/drafts.js';
import type { Db } from '../../lib/ledger/ledger.js';
import { requestsOf } from '../../lib/ledger/requests.js';
import type { ActMeaning } from './views.js';

/** By the id of each accepted act: which of its command's meanings it had, and what it replied to. */
export async function meaningsOfActs(db: Db, loopId: string): Promise<Record<string, ActMeaning>> {
  const acts = await effectsOfActs(db, loopId);
  if (acts.length === 0) return {};
  const [requests, exchanges] = await Promise.all([requestsOf(db, loopId), exchangesOf(db, loopId)]);

  const meaningOf = ({ kind, note, target, transition }: (typeof acts)[number]): ActMeaning | null => {
    const guarded = (answer: 'allowed' | 'refused'): string => {
      const request = requests.find((one) => one.draft === target && one.answer === answer);
      return some(request?.guarded.map(({ path }) => path) ?? [], 10);
    };
    // The same words may answer two questions, so each exchange is used once.
    const said = (ending: 'asked' | 'gave-up'): string | undefined => {
      const at = exchanges.findIndex((one) => one.kind === ending && one.answer === note?.trim());
      return at === -1 ? undefined : exchanges.splice(at, 1)[0]?.said;
    };
    if (kind === 'allow') return { name: 'allow', paths: guarded('allowed') };
    if (kind === 'ship') return { name: 'ship', paths: guarded('allowed') && `That allowed ${guarded('allowed')}.` };
    switch (transition?.kind) {
      case 'refused':
        return { name: guarded('refused') ? 'refuse' : 'answer', paths: guarded('refused'), said: said('asked') };
      case 'resumed':
        return { name: 'resume', said: said('gave-up') };
      case 'revised':
        return { name: 'send-back' };
      case 'gate-retried':
        return { name: 'retry-gate' };
      case 'judges-retried':
        return { name: 'retry-judges' };
      default:
        return null;
    }
  };
  return Object.fromEntries(acts.flatMap((act) => [meaningOf(act) ?? []].flat().map((meaning) => [act.id, meaning])));
}
