import type { Exchange, WriteRequest } from '../agent.js';
import { frame, lines, paragraphs, section } from './prompt.js';

/** What owners have said to the writer. */
export function ownerSection({ exchanges, note, refused = [] }: WriteRequest): string | null {
  const text = paragraphs(
    ...exchanges.map(exchange),
    note !== null &&
      paragraphs(
        'A person who owns the bar has added this to the task. Do what it asks, and keep what passes.',
        frame('note', note),
      ),
    refused.length > 0 &&
      paragraphs(
        'The owner refused your changes to these guarded paths, and they were taken out:',
        frame('refused', lines(refused)),
      ),
  );
  return text === '' ? null : section("An owner's note", text);
}

function exchange({ kind, said, answer }: Exchange): string {
  const lead = kind === 'asked' ? 'You asked:' : 'You gave up, saying:';
  return paragraphs(lead, frame('said', said), 'An owner answered:', frame('answer', answer));
}
