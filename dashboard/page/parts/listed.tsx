import type { JSX } from 'preact';
import type { Tone } from '../words.js';
import { SentenceList } from './text.js';

/** A notice with a list, of which nothing is cut. With nothing to list it is left out, unless it is shown `always`. */
export function Listed(props: { tone: Tone; title?: string; texts: string[]; always?: boolean }): JSX.Element | null {
  const { tone, title, texts, always } = props;
  if (texts.length === 0 && !always) return null;
  return (
    <div class={`notice listed ${tone}`}>
      {title && <b>{title}</b>}
      {texts.length > 0 && <SentenceList texts={texts} />}
    </div>
  );
}
