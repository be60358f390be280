const SUBJECT_CHARS = 72;

/** Words that say only that the writer has stopped. */
const SAYS_NOTHING =
  /^(all |it is |it's |i am |i'm |the |task |work |is )*(done|fixed|finished|completed?|ok(ay)?|summary|ready)\b[^a-z]*$/i;

export interface Headed {
  subject: string;
  body: string;
}

/** Parts a text into a commit's subject and body, where it opens with a line or a sentence that will do as one. */
export function headed(text: string): Headed | null {
  const [first, rest] = opening(text.trim());
  const subject = plain(first);
  if (SAYS_NOTHING.test(subject)) return rest === '' ? null : headed(rest);
  const fits = subject.length <= SUBJECT_CHARS && /\p{L}/u.test(subject) && !subject.endsWith(':');
  return fits ? { subject, body: rest } : null;
}

/** A subject for any text. Of a long sentence it takes the first clause, or else whole words. */
export function subjectOf(text: string): string {
  const sentence = plain(opening(text.trim())[0]).replace(/:$/, '');
  const letters = Array.from(sentence);
  if (letters.length <= SUBJECT_CHARS) return sentence;
  const start = letters.slice(0, SUBJECT_CHARS).join('');
  const clause = /^(.{20,}?)(?:[,;:] | [-–—(]| (?:so|because|which|when|where|while|and|but) )/u.exec(start)?.[1];
  return clause ?? `${start.replace(/\s+\S*$|.$/u, '')}…`;
}

/** The first line if it is short and stands alone, or else the first sentence; and what follows it. */
function opening(text: string): [string, string] {
  const [line = '', next] = text.split('\n', 2);
  const standsAlone = next?.trim() === '' && line.length <= SUBJECT_CHARS;
  const sentence = /^.*?(?<!\b(?:e\.g|i\.e|vs|etc))[.!?](?= +[\p{Lu}`])/u.exec(line)?.[0];
  const first = standsAlone ? line : (sentence ?? line);
  return [first, text.slice(first.length).trim()];
}

function plain(line: string): string {
  const unmarked = line.replace(/^\s*(#+|[-*>]) +/, '').replaceAll('**', '');
  const unlabelled = unmarked.replace(/^(subject|summary): +/i, '');
  return unlabelled.trim().replace(/(?<!\.)\.$/, '');
}
